import pytest
from hypothesis import given, settings, strategies as st

from backscan.engine.classic.conditions import compile_conditions
from backscan.engine.classic.scope import request_scope
from backscan.errors import EvaluationError
from backscan.fields import Field
from tests.support.classic_policies import judge, outcome
from tests.support.samples import condition, denying, parsed


@pytest.mark.parametrize(
    ("key", "operator", "value", "holds"),
    [
        ("shop/cart", "Equals", "shop/*", True),
        ("shop/*", "Equals", "shop/cart", False),
        ("1Gi", "Equals", "1024Mi", True),
        ("1h", "Equal", 3600, True),
        (1, "Equals", "1.0", True),
        (True, "Equals", 1, False),
        ({"a": ["x"]}, "Equals", {"a": ["x"]}, True),
        (None, "Equals", None, False),
        (None, "NotEquals", "x", False),
        ("1", "NotEquals", "one", True),
        ("256Mi", "NotEquals", "auto", True),
        ("1Gi", "NotEquals", "*Gi", False),
        ("80", "Equals", "8*", True),
        ("M", "Equals", "k", False),
        ("a", "NotEquals", ["a"], True),
        ("1", "NotEquals", "", True),
        ("a", "NotEqual", 1, True),
        ("2Gi", "GreaterThan", "2G", True),
        ("1.10.0", "GreaterThanOrEquals", "1.9.0", True),
        ("59", "LessThan", "1h", True),
        (2, "LessThanOrEquals", "2", True),
        ("1h", "GreaterThan", "59", True),
        (30, "LessThan", "1m", True),
        (2048, "GreaterThan", "1Ki", True),
        ("", "LessThan", 5, False),
        (None, "GreaterThan", "word", False),
        ("1h", "DurationLessThan", "", False),
        (5, "LessThan", "inf", True),
        ("2h", "DurationGreaterThan", 3600, True),
        (60, "DurationGreaterThanOrEquals", "1m", True),
        (1, "DurationLessThanOrEquals", 2, True),
        ("a", "AnyIn", ["b", "a*"], True),
        ("a*", "AnyIn", ["ab"], True),
        (80, "AnyIn", [80], True),
        ("a", "AnyIn", '["a", "b"]', True),
        (["a", "b"], "AllIn", ["a"], False),
        ([], "AllIn", ["a"], True),
        ([80, 443], "AllIn", "1-1024", True),
        (["a", "b"], "AnyNotIn", ["a"], True),
        ([80, 8080], "AnyNotIn", "1-1024", True),
        (["a", "b"], "AllNotIn", ["a"], False),
        (["a"], "AllNotIn", "b", True),
        (None, "AnyNotIn", ["a"], False),
        ("a", "AnyNotIn", None, False),
        ("a", "In", ["a*"], True),
        (["ab"], "In", ["a*"], False),
        (["a", "b"], "NotIn", ["a"], True),
        ("a", "NotIn", "b", True),
        ("a", "NotIn", "", False),
        (["a"], "NotIn", "a", False),
        ([80], "NotIn", [443], True),
        (80, "AnyNotIn", 443, True),
        (80, "AllNotIn", "443", True),
        ([80], "AllIn", 80, True),
        (80, "AnyIn", "[80, 443]", True),
        ("ab", "AnyIn", '["a*"]', True),
        (2000000, "AnyIn", [2000000], True),
        (2000000, "AnyIn", ["2000000"], True),
        (["http", 80], "AnyIn", "1-1024", True),
        ([{"a": 1}], "AnyIn", [{"a": 1}], True),
        (["*"], "AnyIn", ["delete"], True),
        (["*"], "AnyNotIn", ["get", "list"], True),
        (["g?t"], "AllNotIn", ["get"], True),
        ("*", "NotIn", ["get"], True),
        (["*"], "AnyNotIn", ["*"], False),
        (["get"], "AnyNotIn", ["g*"], False),
    ],
)
def test_operators(key, operator, value, holds):
    rule = {"validate": denying("{{request.object.spec.key}}", operator, value)}
    assert outcome(rule, {"key": key}) == ("fail" if holds else "pass")


@pytest.mark.parametrize(
    ("key", "operator", "value"),
    [
        ("forever", "GreaterThan", 30),
        ("NaN", "GreaterThan", 30),
        ("a", "LessThan", "b"),
        (True, "LessThanOrEquals", 1),
        ([1], "GreaterThanOrEquals", 0),
        ("1h", "LessThan", "1Gi"),
        ("1d", "DurationGreaterThan", "1h"),
        ({"a": "b"}, "AnyIn", ["a"]),
        ("a", "AllNotIn", {"a": "b"}),
        ([["get", "delete"]], "AnyIn", ["delete"]),
        (["http", 80], "AnyNotIn", "1-1024"),
        ("a", "AnyIn", '["a", "b"'),
    ],
)
def test_operands_that_cannot_be_compared_are_an_error(key, operator, value):
    result = judge(
        {"validate": denying("{{request.object.spec.key}}", operator, value)}, {"key": key}
    )
    assert result["result"] == "error"
    assert f"{{{{request.object.spec.key}}}} {operator} " in result["message"]


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("team-*", "pass"),
        ("{{request.object.spec.prefix}}-*", "pass"),
        ("{{request.object.spec.stars[*] | [0]}}", "fail"),
        (["team-*", "{{request.object.spec.stars[0]}}"], "fail"),
    ],
)
def test_under_not_in_only_the_authors_wildcards_count_in_a_key(key, expected):
    rule = {"validate": denying(key, "AnyNotIn", ["team-a"])}
    assert outcome(rule, {"prefix": "team", "stars": ["*"]}) == expected


@pytest.mark.parametrize(
    ("cpu", "operator", "value", "holds"),
    [
        (2, "GreaterThan", "500m", True),
        ("250m", "GreaterThan", 1, False),
        (0.5, "Equals", "500m", True),
        ("2", "Equals", 2, True),
        (2, "NotEquals", "2000m", False),
    ],
)
def test_a_cpu_limit_is_a_quantity_quoted_or_not(cpu, operator, value, holds):
    key = "{{request.object.spec.containers[0].resources.limits.cpu}}"
    spec = {"containers": [{"resources": {"limits": {"cpu": cpu}}}]}
    assert outcome({"validate": denying(key, operator, value)}, spec) == (
        "fail" if holds else "pass"
    )


def test_unquoted_quantities_add_up_with_quoted_ones_and_the_object_is_not_changed():
    spec = {"containers": [{"resources": {"limits": {"cpu": each}}} for each in (1, "500m")]}
    total = "{{sum(request.object.spec.containers[].resources.limits.cpu)}}"
    assert outcome({"validate": denying(total, "Equals", "1500m")}, spec) == "fail"
    assert spec["containers"][0]["resources"]["limits"]["cpu"] == 1


def decided(key, operator, value):
    """None for an error."""
    holds = compile_conditions(
        Field(condition("{{request.object.k}}", operator, "{{request.object.v}}"))
    )
    try:
        return holds(request_scope({"k": key, "v": value}, "", None)).holds
    except EvaluationError:
        return None


SCALARS = st.sampled_from(
    [0, 1, 1.5, 3600, 2000000, True, "0", "1", "1.0", "1k", "500m", "1Gi", "1h", "1.2.3", "a", "M"]
)
OPERANDS = (
    SCALARS
    | st.lists(SCALARS | st.just(["a"]), max_size=3)
    | st.sampled_from(["1-10", "1m-1h", '["a", "1"]', "[1]", {"a": 1}])
)


@pytest.mark.parametrize(
    ("operator", "opposite"),
    [
        ("Equals", "NotEquals"),
        ("GreaterThan", "LessThanOrEquals"),
        ("LessThan", "GreaterThanOrEquals"),
        ("DurationGreaterThan", "DurationLessThanOrEquals"),
        ("AnyIn", "AllNotIn"),
        ("AllIn", "AnyNotIn"),
        ("In", "NotIn"),
    ],
)
@settings(max_examples=150)
@given(key=OPERANDS, value=OPERANDS)
def test_an_operator_and_its_opposite_disagree_or_both_err(operator, opposite, key, value):
    answers = {decided(key, operator, value), decided(key, opposite, value)}
    assert answers == {True, False} or (answers == {None} and operator != "Equals")


INCOMPARABLE = {"key": "word", "operator": "GreaterThan", "value": 1}
YES = {"key": 1, "operator": "Equals", "value": 1}
NO = {"key": 1, "operator": "Equals", "value": 2}
BROKEN = {"key": "{{request.object.nothing}}", "operator": "Equals", "value": 1}


@pytest.mark.parametrize(
    ("preconditions", "expected"),
    [
        pytest.param({"any": [NO, YES], "all": [YES]}, "fail", id="any-and-all"),
        pytest.param({"any": [YES], "all": [NO]}, "skip", id="both-must-hold"),
        pytest.param({"any": []}, "skip", id="empty-any"),
        pytest.param([YES, NO], "skip", id="bare-list"),
        pytest.param({"any": [YES, BROKEN]}, "fail", id="any-stops-early"),
        pytest.param({"all": [NO, BROKEN]}, "skip", id="all-stops-early"),
        pytest.param({"all": [BROKEN, NO]}, "error", id="error-before-the-decision"),
        pytest.param({"any": [INCOMPARABLE, YES]}, "fail", id="another-of-any-decides"),
        pytest.param({"all": [INCOMPARABLE, NO]}, "skip", id="another-of-all-decides"),
        pytest.param({"any": [NO], "all": [INCOMPARABLE]}, "skip", id="any-decides-for-all"),
        pytest.param({"any": [INCOMPARABLE, NO]}, "error", id="none-of-any-decides"),
        pytest.param({"any": [YES], "all": [INCOMPARABLE]}, "error", id="none-of-all-decides"),
        pytest.param(
            [{"key": "{{ request.operation || 'X' }}", "operator": "Equals", "value": "CREATE"}],
            "fail",
            id="a-scan-is-a-create",
        ),
    ],
)
def test_preconditions(preconditions, expected):
    assert outcome({"preconditions": preconditions, "validate": {"deny": {}}}) == expected


def test_messages_of_the_deciding_conditions_are_added():
    conditions = {
        "any": [NO | {"message": "unseen"}, YES | {"message": "in {{request.namespace}}"}]
    }
    result = judge({"validate": {"message": "Denied", "deny": {"conditions": conditions}}})
    assert result["message"] == "Denied; in shop"


def test_unmet_preconditions_say_which():
    rule = parsed("validate: {deny: {}}") | {"preconditions": {"all": [NO | {"message": "not 2"}]}}
    assert judge(rule)["message"] == "preconditions not met; not 2"
