import pytest

from tests.support.classic_policies import judge, outcome
from tests.support.samples import denying, parsed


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
        ("1", "NotEquals", "one", False),
        ("1", "NotEquals", "", True),
        ("a", "NotEqual", 1, True),
        ("2Gi", "GreaterThan", "2G", True),
        ("1.10.0", "GreaterThanOrEquals", "1.9.0", True),
        ("59", "LessThan", "1h", True),
        (2, "LessThanOrEquals", "2", True),
        ("a", "LessThan", "b", False),
        (5, "LessThan", "1e999", False),
        (5, "LessThan", "inf", True),
        ("2h", "DurationGreaterThan", 3600, True),
        (60, "DurationGreaterThanOrEquals", "1m", True),
        ("1s", "DurationLessThan", "soon", False),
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
        ("a", "NotIn", "b", False),
    ],
)
def test_operators(key, operator, value, holds):
    rule = {"validate": denying("{{request.object.spec.key}}", operator, value)}
    assert outcome(rule, {"key": key}) == ("fail" if holds else "pass")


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
