import io
import json

import pytest

from backscan.reports.comparison import compare
from backscan.reports.comparison_writers import write_comparison_json, write_comparison_table
from tests.support.written_reports import judgement, report

OLD = [
    report("a", judgement("seccomp", "fail", "unset", rule="strict"), judgement("gone", "fail")),
    report("b", judgement("seccomp", "pass")),
]
NEW = [
    report("b", judgement("seccomp", "pass")),
    report("a", judgement("seccomp", "pass", "success"), judgement("added", "fail")),
]


def text_of(writer, comparison, *shortfalls):
    out = io.BytesIO()
    writer(comparison, out, shortfalls)
    return out.getvalue().decode()


@pytest.mark.parametrize(
    ("old", "new", "disagree"),
    [
        pytest.param(["fail"], ["pass"], True, id="now-passes"),
        pytest.param(["pass"], ["error"], True, id="now-errs"),
        pytest.param(["fail"], ["error"], True, id="another-finding"),
        pytest.param(["fail"], [], True, id="no-longer-matched"),
        pytest.param([], ["warn"], True, id="newly-matched"),
        pytest.param(["pass", "fail", "skip"], ["fail"], False, id="rules-fold-to-the-gravest"),
        pytest.param(["skip"], ["pass"], False, id="neither-objects"),
        pytest.param(["pass"], [], False, id="a-pass-and-silence"),
    ],
)
def test_what_counts_as_a_disagreement(old, new, disagree):
    sides = (
        [report("a", *(judgement("p", each) for each in side)), report("b", judgement("p", "pass"))]
        for side in (old, new)
    )
    comparison = compare(*sides)
    assert len(comparison.disagreements) == disagree


def test_json_matches_objects_in_any_order_and_lists_unpaired_policies():
    assert json.loads(
        text_of(write_comparison_json, compare(iter(OLD), iter(NEW)), "no nodes")
    ) == {
        "gaps": ["no nodes"],
        "dropped": ["gone: the new set has no policy of this name"],
        "notes": [],
        "objects": 2,
        "planDifferences": [],
        "rules": [],
        "policies": {"shared": ["seccomp"], "onlyOld": ["gone"], "onlyNew": ["added"]},
        "disagreements": [
            {
                "policy": "seccomp",
                "resource": {"apiVersion": "v1", "kind": "Pod", "namespace": "shop", "name": "a"},
                "old": {"rule": "strict", "result": "fail", "message": "unset"},
                "new": {"rule": "", "result": "pass", "message": "success"},
            }
        ],
    }


def test_the_table():
    assert text_of(write_comparison_table, compare(OLD, NEW)).splitlines() == [
        "seccomp  old: fail, new: pass  (1 object)",
        "  - Pod shop/a  unset",
        "",
        "Dropped: gone: the new set has no policy of this name",
        "Only in the new set: added",
        "With 1 policy in common, the sets disagree on 1 of 2 objects.",
    ]


def test_the_table_never_claims_an_agreement_that_was_not_seen():
    assert "Nothing was compared" in text_of(write_comparison_table, compare(OLD, []))
    assert "INCOMPLETE" in text_of(write_comparison_table, compare(OLD, OLD), "no nodes")
