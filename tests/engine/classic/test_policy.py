import pytest

from backscan.errors import PolicyError
from tests.support.classic_policies import judge, policy, saying, subject
from tests.support.evaluation import scan, validation_of
from tests.support.samples import denying, parsed

DENY = saying("No")


def test_apply_rules_one_stops_at_the_first_rule_that_decides():
    skipped = "{name: first, validate: {pattern: {spec: {(a): 1}}}}"
    document = policy(skipped, DENY, DENY | {"name": "last"}, applyRules="One")
    assert [each["rule"] for each in scan(document, subject())] == ["first", "check"]


def test_webhook_match_conditions_silence_the_policy():
    conditions = [{"name": "web", "expression": "object.metadata.name == 'web'"}]
    document = policy(DENY, webhookConfiguration={"matchConditions": conditions})
    results = scan(document, subject(), subject(name="db"))
    assert [each["resource"]["name"] for each in results] == ["web"]


@pytest.mark.parametrize(
    ("rule", "field"),
    [
        (DENY | {"precondition": {}}, "precondition"),
        (DENY | parsed("match: {resources: {kind: Pod}}"), "match.resources.kind"),
        (DENY | parsed("match: {resources: {names: [web]}}"), "match"),
        (DENY | parsed("match: {resources: {kinds: Pod}}"), "match.resources.kinds"),
        (DENY | parsed("context: [{name: x}]"), "context[0]"),
        ("validate: {patterns: {}}", "validate.patterns"),
        ("validate: {message: Only words}", "validate"),
        ("validate: {anyPattern: {spec: {}}}", "validate.anyPattern"),
        ("validate: {foreach: [{deny: {}}]}", "validate.foreach[0].list"),
        ("{preconditions: {anyOf: []}, mutate: {overlay: {a: 1}}}", "preconditions.anyOf"),
        ({"validate": denying(1, "Contains")}, "validate.deny.conditions.all[0].operator"),
        ({"validate": denying("{{ a..b }}")}, "validate.deny.conditions.all[0].key"),
    ],
)
def test_bad_structure_is_refused_with_its_path(rule, field):
    with pytest.raises(PolicyError) as refusal:
        validation_of(policy(rule))
    assert refusal.value.field == f"spec.rules[0].{field}"


def test_two_rules_cannot_share_a_name():
    with pytest.raises(PolicyError, match="earlier rule"):
        validation_of(policy(DENY, DENY))


@pytest.mark.parametrize(
    ("rule", "warning"),
    [
        (saying("{{ requets.object }}"), "'requets' is neither"),
        (saying("{{ lenght(request) }}"), "lenght"),
        (DENY | parsed("match: {resources: {kinds: [apps/Deployment]}}"), "subresource"),
        ("validate: {foreach: [{list: '{{request.object.l}}', deny: {}}]}", "remove the braces"),
        ("validate: {pattern: {spec: {containers: [{a: 1}, {b: 1}]}}}", "first element only"),
        ("validate: {deny: {conditions: {anyOf: []}}}", "under any or all"),
        (DENY | parsed("preconditions: {all: [], message: Hi}"), "under any or all"),
    ],
)
def test_foreseeable_trouble_is_one_caution(rule, warning):
    (caution,) = validation_of(policy(rule)).cautions
    assert warning in caution.message


def test_messages_are_kept_as_written_for_results_about_secrets():
    document = policy(saying("Has {{request.object.data.key}}"), kinds=["Secret"])
    assert validation_of(document).plain_messages == {"check": "Has {{request.object.data.key}}"}
    (result,) = scan(document, subject("Secret") | {"data": {"key": "c2VjcmV0"}})
    assert result["message"] == "Has ***"


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ("{key: a, operator: Equals, value: b}", "fail"),
        ("{all: [{key: a, operator: Equals, value: b}], message: Hi}", "pass"),
        ("{Any: [{Key: a, Operator: Equals, Value: b}]}", "pass"),
    ],
)
def test_conditions_are_read_as_loosely_as_kyverno_reads_them(conditions, expected):
    assert judge({"validate": {"deny": {"conditions": parsed(conditions)}}})["result"] == expected


def test_a_policy_is_evaluated_though_kyverno_has_generated_a_native_one_from_it():
    document = policy(DENY) | {"status": {"validatingadmissionpolicy": {"generated": True}}}
    assert [each["result"] for each in scan(document, subject())] == ["fail"]
