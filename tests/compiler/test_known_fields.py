import pytest

from backscan.errors import PolicyError
from tests.support import classic_policies
from tests.support.cel_policies import binding, cel_exception, native_policy, validating_policy
from tests.support.evaluation import compiled, validation_of

DENY = "validate: {deny: {}}"
RULE = "spec.rules[0]"


def classic(rule=DENY, **spec):
    document = classic_policies.policy(rule)
    return document | {"spec": document["spec"] | spec}


def refusal(document):
    with pytest.raises(PolicyError) as raised:
        compiled(document)
    return raised.value


@pytest.mark.parametrize(
    ("document", "path", "nearest"),
    [
        (
            validating_policy(evaluation={"backgroud": {}}),
            "spec.evaluation.backgroud",
            "background",
        ),
        (
            validating_policy({"expression": "true", "MessageExpression": "''"}, namespace="shop"),
            "spec.validations[0].MessageExpression",
            "messageExpression",
        ),
        (
            validating_policy() | {"metadata": {"name": "a", "lables": {}}},
            "metadata.lables",
            "labels",
        ),
        (validating_policy() | {"specs": {}}, "specs", "spec"),
        (
            validating_policy() | {"kind": "MutatingPolicy", "spec": {"mutation": []}},
            "spec.mutation",
            "mutations",
        ),
        (native_policy(paramKind={"kinds": "A"}), "spec.paramKind.kinds", "kind"),
        (
            binding("b", paramRef={"name": "a", "namespce": "b"}),
            "spec.paramRef.namespce",
            "namespace",
        ),
        (cel_exception("e", expireAt="2020"), "spec.expireAt", "expiresAt"),
        (classic(backgroud=False), "spec.backgroud", "background"),
        (
            classic("validate: {deny: {conditions: {alll: []}}}"),
            f"{RULE}.validate.deny.conditions.alll",
            "all",
        ),
        (
            classic("validate: {foreach: [{list: a, foreach: [{list: b, deny: {}, contxt: []}]}]}"),
            f"{RULE}.validate.foreach[0].foreach[0].contxt",
            "context",
        ),
    ],
)
def test_a_misspelt_field_is_refused_with_its_path_and_the_nearest_name(document, path, nearest):
    error = refusal(document)
    assert (error.field, error.remedy) == (path, f"did you mean {nearest}?")


def test_a_field_like_no_other_gets_the_list():
    assert refusal(validating_policy(autogen={"zzz": 1})).remedy.startswith("use one of podControl")


@pytest.mark.parametrize(
    ("rule", "path"),
    [
        ("validate: {pattern: {a: b}, anyPattern: [{c: d}]}", "validate.anyPattern"),
        (f"{{{DENY}, celPreconditions: [{{name: a, expression: 'false'}}]}}", "celPreconditions"),
        (f"{{{DENY}, exclude: {{any: [{{roles: [a]}}], all: [{{roles: [b]}}]}}}}", "exclude.all"),
    ],
)
def test_a_field_that_another_would_hide_is_refused(rule, path):
    assert refusal(classic(rule)).field == f"{RULE}.{path}"


def test_what_a_server_adds_is_admitted():
    rule = "{skipBackgroundRequests: true, validate: {allowExistingViolations: true, deny: {}}}"
    document = classic(rule, admission=True, emitWarning=False, validationFailureAction="Audit")
    document["spec"]["rules"][0]["match"]["resources"] = {}
    document["metadata"] |= {"uid": "1", "generation": 2, "managedFields": [{"manager": "helm"}]}
    document["status"] = {"conditions": [], "rulecount": {"validate": 1}}
    assert validation_of(document).kinds[0].text == "Pod"
