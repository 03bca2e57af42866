import csv
import io
import json
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings, strategies as st

from backscan.files.yaml_text import parse_yaml
from backscan.reports.formats import Format
from backscan.reports.sharing import REMEMBERED
from backscan.results import Outcome, Result
from tests.support.written_reports import judgement, report, written

EVERY_OUTCOME = tuple(judgement(f"p-{each}", each, f"said {each}", rule="r") for each in Outcome)
CLEAN = report("cart", judgement("probes", "pass"))


def rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("format", Format)
@pytest.mark.parametrize("reports", [[], [CLEAN]], ids=["empty", "clean"])
def test_an_incomplete_scan_never_looks_clean(format, reports):
    assert "no secrets" in written(format, reports, status="partial", gaps=("no secrets",))
    assert "the run is failed" in written(format, reports, status="failed")
    assert "incomplete" not in written(format, reports).lower()


@settings(max_examples=60)
@given(st.text(min_size=1), st.text(min_size=1))
def test_any_text_leaves_every_format_well_formed(name, message):
    reports = [report(name, judgement(name, "fail", message))]
    assert json.loads(written("json", reports))["results"][0]["message"] == message
    assert parse_yaml(written("policyreport", reports))[0]["results"][0]["message"] == message
    assert len(json.loads(written("sarif", reports))["runs"][0]["results"]) == 1
    assert len(ElementTree.fromstring(written("junit", reports)).findall(".//failure")) == 1
    assert [row["result"] for row in rows(written("csv", reports))] == ["fail"]
    assert written("table", reports).replace("\n", "").isprintable()


def test_json_has_every_result_and_their_totals():
    shared = report("a", *EVERY_OUTCOME)
    reports = [report("unmatched"), shared, report("b")._replace(judgements=shared.judgements)]
    reports.append(report("c", judgement("p", "fail", severity="low", properties=(("k", "v"),))))
    assert json.loads(written("json", reports, notes=("left out: x",))) == {
        "run": {"id": 7, "status": "complete", "cluster": "prod"},
        "gaps": [],
        "notes": ["left out: x"],
        "results": [
            Result(*j, each.resource).to_json() for each in reports for j in each.judgements
        ],
        "summary": {"pass": 2, "fail": 3, "warn": 2, "error": 2, "skip": 2},
    }


def test_json_without_results():
    document = json.loads(written("json", []))
    assert document["results"] == []
    assert document["summary"] == dict.fromkeys(Outcome, 0)


def test_short_lived_judgements_are_never_taken_for_each_other():
    names = [str(number) for number in range(3 * REMEMBERED)]
    reports = (report(name, judgement("p", "fail", name)) for name in names)
    assert [each["message"] for each in json.loads(written("json", reports))["results"]] == names


def test_sarif_has_findings_with_their_file_and_line():
    reports = [report("cart", *EVERY_OUTCOME)]
    document = json.loads(written("sarif", reports, origin=lambda _ref: ("my app/pod.yaml", 12)))
    (run,) = document["runs"]
    assert document["version"] == "2.1.0"
    levels = {each["ruleId"]: each["level"] for each in run["results"]}
    assert levels == {"p-fail/r": "error", "p-warn/r": "warning", "p-error/r": "error"}
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == list(levels)
    assert run["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20app/pod.yaml"},
        "region": {"startLine": 12},
    }
    assert run["invocations"][0]["executionSuccessful"]


def test_sarif_from_a_cluster_names_the_object_and_makes_no_links():
    reports = [report("cart", judgement("p", "fail", "[see](https://example.com)"))]
    (run,) = json.loads(written("sarif", reports, status="partial"))["runs"]
    (result,) = run["results"]
    place = result["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "clusters/prod/Pod/shop/cart"
    assert result["message"]["text"] == "Pod shop/cart: [see] (https://example.com)"
    assert not run["invocations"][0]["executionSuccessful"]


def test_junit_has_a_suite_per_object_and_a_case_per_rule():
    (suite,) = ElementTree.fromstring(written("junit", [report("cart", *EVERY_OUTCOME)]))
    counts = {"tests": "5", "failures": "1", "errors": "1", "skipped": "1"}
    assert suite.attrib == {"name": "Pod shop/cart"} | counts
    assert {case.get("name"): [child.tag for child in case] for case in suite} == {
        "p-pass/r": [],
        "p-fail/r": ["failure"],
        "p-warn/r": ["system-out"],
        "p-error/r": ["error"],
        "p-skip/r": ["skipped"],
    }


def test_csv_has_a_row_per_result():
    reports = [report("cart", judgement("p", "fail", 'a, "b"\nc', rule="r", severity="high"))]
    (row,) = rows(written("csv", reports))
    assert row == {
        "cluster": "prod",
        "apiVersion": "v1",
        "kind": "Pod",
        "namespace": "shop",
        "name": "cart",
        "policy": "p",
        "rule": "r",
        "result": "fail",
        "severity": "high",
        "category": "Safety",
        "message": 'a, "b"\nc',
        "policyKind": "ClusterPolicy",
        "waiver": "",
        "scannedAt": "2030-01-31T00:00:00Z",
        "firstSeen": "",
    }


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", "  =1", "\uff1d1"])
def test_no_csv_cell_is_a_formula(text):
    (row,) = rows(written("csv", [report(text, judgement("p", "fail", text))]))
    assert row["name"] == row["message"] == f"'{text}"
