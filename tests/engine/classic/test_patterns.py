import pytest
from hypothesis import given, settings, strategies as st

from backscan.engine.classic.patterns import mismatches
from tests.support.classic_policies import judge, outcome
from tests.support.samples import parsed

LABELS = {"team/owner": "ads", "team/user": "web", "audited": "true", "tier": "2"}


def rule(pattern, **validate):
    return {"validate": {"pattern": {"spec": parsed(pattern)}} | validate}


@pytest.mark.parametrize(
    ("pattern", "fits", "misfits"),
    [
        pytest.param("shop/*:1.?", ["shop/cart:1.4"], ["shop/cart:1.40", None], id="wildcards"),
        pytest.param("?*", ["x", 0, False], ["", None, {}], id="not-empty"),
        pytest.param("!*:latest", ["a:1"], ["a:latest", None], id="negation"),
        pytest.param("a | b* & !bad", ["a", "be"], ["bad", "c"], id="or-binds-looser-than-and"),
        pytest.param("<=1Gi", ["1024Mi", 5, None], ["2G", "big"], id="quantities"),
        pytest.param(">90s", ["2m", "1h"], ["1m30s", 100], id="durations"),
        pytest.param("-5-5", [-5, "5", 0.5], [6], id="range"),
        pytest.param("1Ki!-1Mi", [1, "2Mi"], ["1Ki", "1Mi"], id="outside-a-range"),
        pytest.param(">abc", [">abc"], ["abd"], id="text-has-no-order"),
        pytest.param("false", [False, "false"], [True, 0], id="quoted-boolean"),
        pytest.param(True, [True], ["true", 1], id="boolean"),
        pytest.param(1, [1, 1.0, "1"], [True, "1.0"], id="integer"),
        pytest.param(None, [None, "", 0, False], ["x", {}], id="null"),
        pytest.param("a*", [["ab", "ac"], []], [["ab", "b"], [{}]], id="each-of-a-list"),
    ],
)
def test_leaves(pattern, fits, misfits):
    assert [each for each in fits + misfits if not mismatches(pattern, each)] == fits


@pytest.mark.parametrize(
    ("pattern", "spec", "expected"),
    [
        pytest.param("{=(a): 1}", "{}", "pass", id="equality-absent"),
        pytest.param("{=(a): 1}", "{a: 2}", "fail", id="equality-present"),
        pytest.param("{X(a): null}", "{a: null}", "fail", id="negation-present"),
        pytest.param("{X(a): null}", "{b: 1}", "pass", id="negation-absent"),
        pytest.param("{(a): 1, b: 1}", "{a: 1, b: 2}", "fail", id="condition-met"),
        pytest.param("{(a): 1, b: 1}", "{b: 2}", "skip", id="condition-absent"),
        pytest.param("{(a): 1, (b): 1, c: 1}", "{a: 1, b: 2}", "skip", id="conditions-all-count"),
        pytest.param("{<(a): 1, b: 1}", "{a: 2}", "skip", id="global-unmet"),
        pytest.param("{<(a): 1, b: 1}", "{}", "fail", id="global-absent"),
        pytest.param("{=(a): {(x): 1}}", "{a: {x: 2}}", "skip", id="deep-condition-alone"),
        pytest.param("{=(a): {(x): 1}, =(b): 1}", "{a: {x: 2}}", "pass", id="deep-condition"),
        pytest.param("{=(a): {<(x): 1}, =(b): 1}", "{a: {x: 2}}", "skip", id="deep-global"),
        pytest.param("{l: [{(a): 1, b: 1}]}", "{l: [{a: 2}, {a: 1, b: 1}]}", "pass", id="some"),
        pytest.param("{l: [{(a): 1, b: 1}]}", "{l: [{a: 2}, {a: 3}]}", "skip", id="none-applies"),
        pytest.param("{^(l): [{a: 1}]}", "{l: [{a: 2}, {a: 1}]}", "pass", id="exists"),
        pytest.param("{^(l): [{a: 1}, {a: 3}]}", "{l: [{a: 1}]}", "fail", id="each-must-exist"),
        pytest.param("{^(l): [{a: 1}], b: 1}", "{}", "error", id="failure-beside-missing-anchor"),
        pytest.param(
            "{^(l): [{m: [{=(a): 1, n: {(x): 1}}]}]}",
            "{l: [{m: [{a: 2, n: {}}]}]}",
            "fail",
            id="anchor-past-the-first-violation",
        ),
        pytest.param(
            "{^(l): [{(x): 1, =(m): {(x): 1}}]}",
            "{l: [{m: {x: 1}}]}",
            "fail",
            id="anchor-past-an-unmet-condition",
        ),
        pytest.param("{l: [{a: 1}]}", "{l: {a: 1}}", "fail", id="not-a-list"),
        pytest.param("{l: [[1], [2]]}", "{l: [[1], [2]]}", "pass", id="lists-by-position"),
        pytest.param("{l: [[1], [2]]}", "{l: [[1]]}", "error", id="too-few-lists"),
        pytest.param("{a: $(<=./../b), b: 5}", "{a: 6, b: 5}", "fail", id="reference"),
        pytest.param("{a: $(/spec/b), =(b): x*}", "{a: xy}", "pass", id="absolute-reference"),
        pytest.param("{a: $(./../c)}", "{a: 1}", "error", id="reference-to-nothing"),
        pytest.param("{'{{request.namespace}}': 1}", "{shop: 1}", "pass", id="variable-in-key"),
        pytest.param("{a: '{{request.object.x}}'}", "{a: 1}", "error", id="unknown-variable"),
    ],
)
def test_anchors_and_structure(pattern, spec, expected):
    assert outcome(rule(pattern), spec) == expected


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"team/*": "?*"}, "pass"),
        ({"team/*": "a*"}, "fail"),
        ({"=(team/*)": "w*"}, "fail"),
        ({"=(other/*)": "x"}, "pass"),
        ({"other/*": "?*"}, "fail"),
        ({"X(team/*)": "null"}, "fail"),
        ({"X(team/*)": None}, "fail"),
        ({"team/o*": "x", "team/owner": "ads"}, "fail"),
        ({"(team/*)": "web", "audited": "no"}, "fail"),
        ({"<(team/*)": "web", "audited": "no"}, "fail"),
        ({"(team/*)": "x", "audited": "no"}, "skip"),
        ({"audited": True, "tier": 2}, "pass"),
        ({"audited": False}, "fail"),
        ({"tier": 3}, "fail"),
        ({"tier": "{{ `3` }}"}, "fail"),
    ],
)
def test_label_patterns(labels, expected):
    validate = {"pattern": {"metadata": {"labels": labels}}}
    assert outcome({"validate": validate}, labels=LABELS) == expected


@pytest.mark.parametrize(("team", "expected"), [("ads", "fail"), ("web", "fail"), ("x", "skip")])
def test_a_wildcard_key_inside_a_condition_holds_if_any_fits(team, expected):
    pattern = {"(metadata)": {"labels": {"team/*": team}}, "spec": {"a": 1}}
    assert outcome({"validate": {"pattern": pattern}}, labels=LABELS) == expected


def test_message_names_the_first_violation_and_the_property_all():
    pattern = "{containers: [{image: '*:*'}], =(initContainers): [{image: '*:*', tty: '*'}]}"
    spec = """
    containers: [{name: app, image: a}, {name: log, image: 'b:1'}, {name: proxy, image: c}]
    initContainers: [{name: seed, image: 'd:1'}]
    """
    result = judge(rule(pattern, message="Pin {{request.object.metadata.name}}"), spec)
    assert result["message"] == (
        "validation error: Pin web. rule check failed at path /spec/initContainers/0/"
    )
    assert result["properties"]["violations"].split(", ") == [
        "/spec/initContainers/0/tty/ (container seed)",
        "/spec/containers/0/image/ (container app)",
        "/spec/containers/2/image/ (container proxy)",
    ]


@pytest.mark.parametrize(
    ("spec", "expected", "message"),
    [
        ("{t: w, b: 1}", "pass", "validation rule 'check' anyPattern[1] passed."),
        ("{t: x}", "fail", "validation error: No. rule check[0] failed at path /spec/a/"),
        ("{t: z}", "skip", "rule check[0] skipped: conditional anchor mismatch: resource value"),
    ],
)
def test_any_pattern(spec, expected, message):
    patterns = parsed("[{spec: {(t): x, a: 1}}, {spec: {(t): w, b: 1}}]")
    result = judge({"validate": {"message": "No", "anyPattern": patterns}}, spec)
    assert result["result"] == expected
    assert result["message"].startswith(message)


KEYS = st.sampled_from(["a", "b", "(a)", "=(b)", "X(a)", "^(b)", "<(a)"])
LEAVES = st.none() | st.booleans() | st.integers(-2, 2) | st.text("a1*?!|&<>=-. ", max_size=6)
TREES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3)
)


@settings(max_examples=150)
@given(TREES, TREES)
def test_any_mismatch_is_one_skip_or_only_violations_and_can_be_put_in_words(pattern, value):
    misses = mismatches(pattern, value)
    assert len(misses) == 1 or not any(miss.skips for miss in misses)
    assert all(miss.reason() for miss in misses)
