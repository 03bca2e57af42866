import pytest

from backscan.errors import PolicyError
from tests.support.cel_policies import answer, outcomes, validating_policy
from tests.support.evaluation import compiled, scan, validation_of
from tests.support.samples import (
    cel_conditions,
    config_map,
    namespace_object,
    pod,
    resource,
    resource_rule,
)

BROKEN = "object.missing == 1"
NO_KEY = "failed to load context: no such key: missing"
STOCK = "CEL expression validation failed at index 0"


@pytest.mark.parametrize("version", ["v1alpha1", "v1beta1", "v1"])
def test_every_served_version_runs(version):
    policy = validating_policy("true") | {"apiVersion": f"policies.kyverno.io/{version}"}
    assert answer(policy) == ("pass", "success")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        pytest.param({}, STOCK, id="stock"),
        pytest.param({"message": "no"}, "no", id="fixed"),
        pytest.param({"message": "no", "messageExpression": "object.kind"}, "Pod", id="computed"),
        pytest.param({"message": "no", "messageExpression": "''"}, STOCK, id="computed-empty"),
        pytest.param(
            {"message": "no", "messageExpression": "object.missing"},
            "failed to evaluate message expression: no such key: missing",
            id="computed-broken",
        ),
    ],
)
def test_message_of_a_failure(fields, message):
    assert answer(validating_policy({"expression": "false"} | fields)) == ("fail", message)


def test_the_first_validation_that_is_not_true_decides():
    validations = [{"expression": each} for each in ("true", "false", BROKEN)]
    assert answer(validating_policy(validations=validations))[1].endswith("at index 1")


@pytest.mark.parametrize("failure_policy", ["Fail", "Ignore"])
def test_a_broken_validation_is_an_error(failure_policy):
    assert answer(validating_policy(BROKEN, failurePolicy=failure_policy)) == ("error", NO_KEY)


@pytest.mark.parametrize("expression", ["object.kind", "1", "null", "nobody == 1"])
def test_what_is_not_a_bool_never_passes(expression):
    assert answer(validating_policy(expression))[0] == "error"


@pytest.mark.parametrize(
    ("expressions", "failure_policy", "outcome"),
    [
        pytest.param(["true", "true"], "Fail", "fail", id="all-true"),
        pytest.param(["true", "false"], "Fail", "skip", id="one-false"),
        pytest.param([BROKEN, "false"], "Fail", "skip", id="false-beats-broken"),
        pytest.param([BROKEN, "true"], "Fail", "error", id="broken"),
        pytest.param([BROKEN, "true"], "Ignore", "skip", id="broken-but-ignored"),
        pytest.param([BROKEN, "objekt.a"], "Ignore", "error", id="unknown-name-is-not-ignored"),
        pytest.param(["http.get('https://a.example').ok"], "Ignore", "error", id="forbidden-call"),
    ],
)
def test_match_conditions(expressions, failure_policy, outcome):
    fields = {"matchConditions": cel_conditions(*expressions), "failurePolicy": failure_policy}
    assert answer(validating_policy(**fields))[0] == outcome


def test_variables_see_each_other_and_run_only_when_read():
    variables = [
        {"name": "unused", "expression": BROKEN},
        {"name": "name", "expression": "object.metadata.name"},
        {"name": "loud", "expression": "variables.name + '!'"},
    ]
    assert answer(validating_policy("variables.loud == 'cart!'", variables=variables))[0] == "pass"


def test_a_variable_that_policies_share_belongs_to_one_object_and_one_expression():
    def counting(name, second):
        text = f"object.spec.containers + object.spec.?{second}.orValue([])"
        variables = [{"name": "all", "expression": text}]
        policy = validating_policy("size(variables.all) == 1", variables=variables)
        return policy | {"metadata": {"name": name}}

    policies = [counting("a", "initContainers"), counting("b", "ephemeralContainers")]
    policies.append(counting("c", "initContainers"))
    found = scan(policies, pod("one", spec={"initContainers": [{"name": "setup"}]}), pod("two"))
    failed = {(r["policy"], r["resource"]["name"]) for r in found if r["result"] != "pass"}
    assert failed == {("a", "one"), ("c", "one")}


@pytest.mark.parametrize(
    "expression",
    [
        "oldObject == {}",
        "request.operation == 'CREATE' && !request.dryRun && request.userInfo == {}",
        "request.kind.kind == 'Pod' && request.resource.resource == 'pods'",
        "request.namespace == 'shop' && request.name == 'cart' && !has(request.subResource)",
        "namespaceObject.metadata.labels.stage == 'prod'",
        "exceptions.allowedImages == [] && exceptions.allowedValues == []",
        "resource.Get('v1', 'configmaps', 'shop', 'caps').data.most == '3'",
        "resource.get('v1', 'configmaps', 'shop', 'caps').data.most == '3'",
        "size(resource.list(resource.toGVR('v1', 'ConfigMap'), 'shop').items) == 1",
    ],
)
def test_what_a_scan_binds(expression):
    objects = [
        pod(),
        namespace_object("shop", stage="prod"),
        config_map("caps", data={"most": "3"}),
    ]
    assert answer(validating_policy(expression), objects=objects) == ("pass", "success")


def test_a_cluster_scoped_object_has_no_namespace():
    policy = validating_policy(
        "namespaceObject == null && !has(request.namespace)",
        matchConstraints={"resourceRules": [resource_rule("nodes")]},
    )
    assert answer(policy, objects=[resource("v1", "Node", "n1")])[0] == "pass"


def test_audit_annotations_become_the_properties_of_a_failure():
    annotations = [
        {"key": "who", "valueExpression": "object.metadata.name"},
        {"key": "blank", "valueExpression": "''"},
    ]
    policy = validating_policy("object.metadata.name == 'good'", auditAnnotations=annotations)
    found = scan(policy, pod("bad"), pod("good"))
    assert [each.get("properties") for each in found] == [{"who": "bad"}, None]


def test_a_broken_audit_annotation_is_an_error():
    annotations = [{"key": "who", "valueExpression": "object.missing"}]
    outcome, message = answer(validating_policy(auditAnnotations=annotations))
    assert outcome == "error"
    assert "auditAnnotation 'who'" in message


def test_a_namespaced_policy_judges_only_its_own_namespace():
    objects = [pod("in", "shop"), pod("out", "lab")]
    assert outcomes([validating_policy(namespace="shop")], objects) == {"in": "fail"}


def test_a_namespaced_policy_reads_only_its_own_namespace():
    expression = "resource.Get('v1', 'configmaps', 'lab', 'caps') != null"
    policy = validating_policy(expression, namespace="shop")
    assert answer(policy, objects=[pod(), config_map("caps", "lab")])[0] == "error"


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        (validating_policy(evaluation={"background": {"enabled": False}}), "background"),
        (validating_policy(evaluation={"mode": "JSON"}), "JSON"),
        (validating_policy(matchConstraints=None), "matchConstraints"),
    ],
)
def test_a_scan_says_what_it_leaves_out(policy, reason):
    assert reason in validation_of(policy).left_out[0].reason
    assert scan(policy, pod()) == []


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"validations": [{"expression": "1 +"}]}, "spec.validations[0].expression"),
        ({"validations": [{"message": "no"}]}, "spec.validations[0].expression"),
        ({"validations": "true"}, "spec.validations"),
        ({"validation": []}, "spec.validation"),
        ({"variables": [{"expression": "1"}]}, "spec.variables[0].name"),
        ({"evaluation": {"mode": "kubernetes"}}, "spec.evaluation.mode"),
        ({"failurePolicy": "ignore"}, "spec.failurePolicy"),
        ({"matchConditions": cel_conditions("(")}, "spec.matchConditions[0].expression"),
        (
            {"matchConstraints": {"resourceRules": [resource_rule("pods", operations=["create"])]}},
            "spec.matchConstraints.resourceRules[0].operations[0]",
        ),
    ],
)
def test_bad_structure_is_refused_with_its_path(fields, path):
    with pytest.raises(PolicyError) as raised:
        compiled(validating_policy(**fields))
    assert raised.value.field == path


def test_a_policy_is_evaluated_although_a_native_one_was_generated_from_it():
    assert answer(validating_policy() | {"status": {"generated": True}})[0] == "fail"


def test_an_unknown_name_loads_with_a_caution():
    (caution,) = validation_of(validating_policy("objekt.kind == 'Pod'")).cautions
    assert caution.field == "spec.validations[0].expression"
    assert "objekt" in caution.message


def test_the_plain_message_is_the_one_as_written():
    validation = {"expression": "false", "message": "no", "messageExpression": "object.kind"}
    assert validation_of(validating_policy(validation)).plain_messages == {"": "no"}
