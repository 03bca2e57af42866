import pytest

from backscan.engine.classic.autogen import CONTROLLERS_ANNOTATION, rules_of
from tests.support.classic_policies import policy, saying, subject
from tests.support.evaluation import scan, validation_of
from tests.support.samples import parsed

TEMPLATE = parsed("""
template:
  metadata: {labels: {app: inner}}
  spec: {hostPID: true, containers: [{name: app, image: nginx}]}
""")
DEPLOYMENT = subject("Deployment", TEMPLATE, "apps/v1")
CRON_JOB = subject("CronJob", {"jobTemplate": {"spec": TEMPLATE}}, "batch/v1")
ROLLOUT = subject("Rollout", TEMPLATE, "rollouts.example/v1")
SERVICE = subject("Service")


def messages(document):
    results = scan(document, DEPLOYMENT, CRON_JOB, ROLLOUT, SERVICE)
    return {(each["resource"]["kind"], each["rule"]): each["message"] for each in results}


def test_patterns_move_under_the_template():
    assert messages(policy("validate: {pattern: {spec: {hostPID: false}}}")) == {
        ("Deployment", "autogen-check"): "validation error: rule autogen-check "
        "failed at path /spec/template/spec/hostPID/",
        ("CronJob", "autogen-cronjob-check"): "validation error: rule autogen-cronjob-check "
        "failed at path /spec/jobTemplate/spec/template/spec/hostPID/",
    }


def test_variables_read_the_template_but_the_namespace_is_the_controllers():
    message = (
        "{{request.object.metadata.labels.app}} {{request.object.spec.hostPID}} "
        "{{request.object.metadata.namespace}} {{images.containers.app.name}}"
    )
    assert set(messages(policy(saying(message))).values()) == {"inner true shop nginx"}


def test_cel_and_its_preconditions_are_rewritten():
    rule = """
    celPreconditions: [{name: app, expression: "object.metadata.labels.app == 'inner'"}]
    validate: {cel: {expressions: [{expression: '!object.spec.hostPID', message: Shared}]}}
    """
    assert list(messages(policy(rule)).values()) == ["Shared", "Shared"]


@pytest.mark.parametrize(
    ("controllers", "kinds"),
    [("none", set()), ("CronJob", {"CronJob"}), ("Rollout,Deployment", {"Rollout", "Deployment"})],
)
def test_the_annotation_chooses_the_controllers(controllers, kinds):
    document = policy(saying("No"), metadata={"annotations": {CONTROLLERS_ANNOTATION: controllers}})
    assert {kind for kind, _ in messages(document)} == kinds


def test_a_copy_does_not_repeat_results_for_other_kinds():
    match = parsed("any: [resources: {kinds: [Pod]}, resources: {kinds: [Service]}]")
    found = messages(policy(saying("No", match=match)))
    assert [rule for kind, rule in found if kind == "Service"] == ["check"]


@pytest.mark.parametrize(
    "other",
    [
        "match: {resources: {kinds: [Pod, Service]}}",
        "match: {resources: {kinds: [Service], names: [web]}}",
        "exclude: {resources: {selector: {matchLabels: {a: b}}}}",
        "generate: {kind: ConfigMap}",
        "mutate: {patchesJson6902: '[]'}",
    ],
)
def test_one_unsuitable_rule_stops_it_for_the_whole_policy(other):
    document = policy(saying("No"), saying("No", name="other") | parsed(other))
    assert not any(rule.generated for rule in rules_of(document))


def test_the_status_lists_the_copies_and_their_kinds_are_marked():
    compiled = validation_of(policy(saying("No", name="x" * 60)))
    assert [rule["name"] for rule in compiled.autogen["rules"]] == [
        "autogen-" + "x" * 55,
        "autogen-cronjob-" + "x" * 47,
    ]
    assert [kind.text for kind in compiled.kinds if not kind.generated] == ["Pod"]
    assert len(compiled.kinds) == 8


def test_patches_move_too_unless_they_are_for_other_objects():
    patch = {"patchStrategicMerge": {"spec": {"hostPID": False}}}
    looping = {"mutate": {"foreach": [{"list": "request.object.spec.containers"} | patch]}}
    assert rules_of(policy(looping))[1].field.value["mutate"]["foreach"] == [
        {
            "list": "request.object.spec.template.spec.containers",
            "patchStrategicMerge": {"spec": {"template": {"spec": {"hostPID": False}}}},
        }
    ]
    assert len(rules_of(policy({"mutate": patch | {"targets": [{"kind": "Service"}]}}))) == 1


@pytest.mark.parametrize(
    ("rule", "for_pod"),
    [
        ("{preconditions: {any: []}, validate: {deny: {}}}", "skip"),
        ("validate: {deny: {conditions: {any: []}}}", "pass"),
        ("validate: {foreach: [{list: request.object, deny: {conditions: {any: []}}}]}", "pass"),
    ],
)
def test_a_copy_loses_an_empty_any(rule, for_pod):
    results = scan(policy(rule), subject(), DEPLOYMENT, CRON_JOB)
    outcomes = {each["resource"]["kind"]: each["result"] for each in results}
    assert outcomes == {"Pod": for_pod, "Deployment": "fail", "CronJob": "fail"}


@pytest.mark.parametrize(
    "validate",
    [
        "pattern: {metadata: {namespace: '!shop'}}",
        "anyPattern: [{metadata: {namespace: lab, labels: {app: inner}}}]",
        "pattern: {(metadata): {namespace: shop}, spec: {hostPID: false}}",
        "pattern: {metadata: {(namespace): shop, =(labels): {app: outer}}}",
        "cel: {expressions: [{expression: object.metadata.?namespace.orValue('') != 'shop'}]}",
        """cel: {expressions: [{expression: 'object.metadata["namespace"] != "shop"'}]}""",
        "deny: {conditions: [{operator: Equals, value: shop,"
        """ key: '{{ request.object.metadata."namespace" }}'}]}""",
    ],
)
def test_the_namespace_stays_the_controllers_own_however_it_is_written(validate):
    elsewhere = subject("Deployment", TEMPLATE, "apps/v1", namespace="lab")
    results = scan(policy({"validate": parsed(validate)}), DEPLOYMENT, elsewhere)
    failed = [each["resource"]["namespace"] for each in results if each["result"] == "fail"]
    assert failed == ["shop"]
