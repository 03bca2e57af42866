import pytest

from backscan.errors import PolicyError
from tests.support.cel_policies import answer, binding, native_policy, outcomes
from tests.support.evaluation import compiled, scan
from tests.support.samples import cel_conditions, config_map, pod

BROKEN = "object.missing == 1"
ALLOWED_NAME = native_policy(
    {
        "expression": "object.metadata.name == params.data.allowed",
        "messageExpression": "'against ' + params.metadata.name",
    },
    paramKind={"apiVersion": "v1", "kind": "ConfigMap"},
)
OBJECTS = [
    pod("cart"),
    config_map("lax", data={"allowed": "cart"}, set="x"),
    config_map("strict", data={"allowed": "nobody"}, set="x"),
    config_map("lax", "ops", {"allowed": "nobody"}),
]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        pytest.param({}, "failed expression: false", id="stock"),
        pytest.param({"message": " no\n"}, "no", id="trimmed"),
        pytest.param({"message": "no", "messageExpression": "object.kind"}, "Pod", id="computed"),
        pytest.param({"message": "no", "messageExpression": "''"}, "no", id="empty"),
        pytest.param({"message": "no", "messageExpression": r"'a\nb'"}, "no", id="two-lines"),
        pytest.param({"message": "no", "messageExpression": "object.x"}, "no", id="broken"),
        pytest.param({"message": "no", "messageExpression": repr("x" * 5121)}, "no", id="long"),
    ],
)
def test_message_of_a_failure(fields, message):
    assert answer(native_policy({"expression": "false"} | fields)) == ("fail", message)


def test_a_broken_expression_is_an_error_that_quotes_it():
    message = f"expression '{BROKEN}' resulted in error: no such key: missing"
    assert answer(native_policy(BROKEN)) == ("error", message)


def test_what_a_scan_binds():
    expression = "oldObject == null && params == null && namespaceObject.metadata.name == 'shop'"
    assert answer(native_policy(expression)) == ("pass", "")


@pytest.mark.parametrize(
    ("condition", "failure_policy", "outcome"),
    [("false", "Fail", "skip"), (BROKEN, "Fail", "error"), (BROKEN, "Ignore", "skip")],
)
def test_match_conditions(condition, failure_policy, outcome):
    policy = native_policy(matchConditions=cel_conditions(condition), failurePolicy=failure_policy)
    assert answer(policy)[0] == outcome


def test_a_binding_narrows_its_policy():
    web = binding("web", matchResources={"objectSelector": {"matchLabels": {"tier": "web"}}})
    objects = [pod("front", tier="web"), pod("back"), config_map("other")]
    assert outcomes([native_policy(), web], objects) == {"front": "fail"}


@pytest.mark.parametrize(
    ("ref", "expected"),
    [
        pytest.param({"name": "lax"}, ("pass", ""), id="in-the-objects-namespace"),
        pytest.param({"name": "lax", "namespace": "ops"}, ("fail", "against lax"), id="elsewhere"),
        pytest.param(
            {"selector": {"matchLabels": {"set": "x"}}}, ("fail", "against strict"), id="each"
        ),
        pytest.param(
            {"name": "gone", "parameterNotFoundAction": "Allow"}, ("pass", ""), id="allow"
        ),
        pytest.param(
            {"name": "gone", "parameterNotFoundAction": "Deny"},
            ("error", 'configmaps "gone" not found'),
            id="deny",
        ),
        pytest.param({"name": "gone"}, ("error", 'configmaps "gone" not found'), id="by-default"),
    ],
)
def test_params(ref, expected):
    assert answer(ALLOWED_NAME, binding("b", paramRef=ref), objects=OBJECTS) == expected


def test_a_parameter_kind_that_is_unknown_is_not_an_absent_parameter():
    policy = native_policy(paramKind={"apiVersion": "v1", "kind": "ConfigMpa"})
    ref = {"name": "lax", "parameterNotFoundAction": "Allow"}
    assert answer(policy, binding("b", paramRef=ref), objects=OBJECTS)[0] == "error"


def test_a_parameter_that_errs_does_not_hide_one_that_fails():
    objects = [pod(), config_map("a", data={"other": ""}), config_map("b", data={"allowed": "x"})]
    found = answer(ALLOWED_NAME, binding("b", paramRef={"selector": {}}), objects=objects)
    assert found == ("fail", "against b")


@pytest.mark.parametrize("names", [("lax", "strict"), ("strict", "lax")])
def test_a_binding_that_passes_does_not_hide_one_that_fails(names):
    bindings = [binding(f"{n}-{name}", paramRef={"name": name}) for n, name in enumerate(names)]
    (result,) = scan([ALLOWED_NAME, *bindings], *OBJECTS)
    assert result["result"] == "fail"
    assert result["properties"]["binding"].endswith("strict")


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"paramRef": {"name": "a", "selector": {}}}, "spec.paramRef"),
        ({"paramRef": {}}, "spec.paramRef"),
        ({"matchResources": {"objectSelecter": {}}}, "spec.matchResources.objectSelecter"),
        ({"policyName": ""}, "spec.policyName"),
    ],
)
def test_a_bad_binding_is_refused_with_its_path(fields, path):
    with pytest.raises(PolicyError) as raised:
        compiled(binding("b", **fields))
    assert raised.value.field == path


def test_without_constraints_it_judges_every_kind():
    judged = outcomes([native_policy(matchConstraints=None)], [pod(), config_map("limits")])
    assert judged == {"cart": "fail", "limits": "fail"}
