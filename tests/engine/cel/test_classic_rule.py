import pytest

from tests.support import classic_policies
from tests.support.cel_policies import answer
from tests.support.samples import cel_conditions, config_map, pod

BROKEN = "object.missing == 1"
RUNAWAY = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].all(x, " * 8 + "x >= 0" + ")" * 8
CONFIG_MAPS = {"apiVersion": "v1", "kind": "ConfigMap"}


def policy(expression, *, preconditions=(), message="", **cel):
    rule = {
        "celPreconditions": cel_conditions(*preconditions),
        "validate": {
            "message": message,
            "cel": {"expressions": [{"expression": expression}]} | cel,
        },
    }
    return classic_policies.policy(rule)


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        pytest.param(policy("true"), ("pass", "Validation rule 'check' passed."), id="pass"),
        pytest.param(policy("false"), ("fail", "failed expression: false"), id="stock-message"),
        pytest.param(policy("false", message="no"), ("fail", "no"), id="the-rules-message"),
        pytest.param(
            policy("false", preconditions=["false"]),
            ("skip", "cel preconditions not met"),
            id="preconditions",
        ),
        pytest.param(
            policy(BROKEN),
            ("fail", f"expression '{BROKEN}' resulted in error: no such key: missing"),
            id="a-missing-field-fails",
        ),
    ],
)
def test_verdicts(document, expected):
    assert answer(document) == expected


def test_preconditions_see_variables():
    variables = [{"name": "wanted", "expression": "object.kind == 'Pod'"}]
    document = policy("variables.wanted", preconditions=["variables.wanted"], variables=variables)
    assert answer(document)[0] == "pass"


@pytest.mark.parametrize("expression", [RUNAWAY, "objekt.kind == 'Pod'"])
def test_what_cannot_be_decided_is_an_error_and_not_the_objects_fault(expression):
    assert answer(policy(expression))[0] == "error"


@pytest.mark.parametrize(
    ("ref", "outcome"),
    [
        pytest.param({"name": "open"}, "pass", id="named"),
        pytest.param({"selector": {}}, "fail", id="every-one-must-pass"),
        pytest.param({"name": "gone", "parameterNotFoundAction": "Allow"}, "error", id="no-name"),
        pytest.param({"selector": {"matchLabels": {"a": "b"}}}, "pass", id="none-selected"),
        pytest.param(
            {"selector": {"matchLabels": {"a": "b"}}, "parameterNotFoundAction": "Deny"},
            "error",
            id="none-selected-but-required",
        ),
    ],
)
def test_params(ref, outcome):
    document = policy("params.data.door == 'open'", paramKind=CONFIG_MAPS, paramRef=ref)
    objects = [
        pod(),
        config_map("open", data={"door": "open"}),
        config_map("shut", data={"door": "shut"}),
    ]
    assert answer(document, objects=objects)[0] == outcome


def test_a_parameter_that_skips_does_not_hide_one_that_fails():
    document = policy(
        "false",
        preconditions=["params.metadata.name == 'b'"],
        paramKind=CONFIG_MAPS,
        paramRef={"selector": {}},
    )
    assert answer(document, objects=[pod(), config_map("a"), config_map("b")])[0] == "fail"
