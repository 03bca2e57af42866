import pytest
from hypothesis import given, settings, strategies as st

from backscan.engine.classic.autogen import CONTROLLERS_ANNOTATION, rules_of
from tests.support.classic_policies import policy, saying, subject
from tests.support.evaluation import scan, validation_of
from tests.support.mutating import plan
from tests.support.samples import denying, parsed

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


def test_the_name_stays_the_controllers_own():
    assert set(messages(policy(saying("{{request.object.metadata.name}}"))).values()) == {"web"}


def test_quoting_object_keeps_a_path_on_the_controller():
    labelled = subject("Deployment", TEMPLATE, "apps/v1", labels={"app": "outer"})
    (result,) = scan(policy(saying('{{request."object".metadata.labels.app}}')), labelled)
    assert result["message"] == "outer"


def test_another_projects_kind_of_the_same_name_is_left_alone():
    foreign = subject("Job", TEMPLATE, "pipelines.example/v1")
    patching = policy("mutate: {patchStrategicMerge: {spec: {hostPID: false}}}")
    assert scan(policy(saying("No")), foreign) == []
    changes = plan(patching, [foreign, DEPLOYMENT], retrofit=True).changes
    assert [change.after["kind"] for change in changes] == ["Deployment"]


def test_a_patchs_condition_on_the_name_reads_the_controllers():
    patch = "mutate: {patchStrategicMerge: {metadata: {(name): w*}, spec: {hostPID: false}}}"
    other = subject("Deployment", TEMPLATE, "apps/v1", name="db")
    (change,) = plan(policy(patch), [other, DEPLOYMENT], retrofit=True).changes
    assert change.after["metadata"] == DEPLOYMENT["metadata"]
    assert change.after["spec"]["template"]["spec"]["hostPID"] is False


def test_a_block_about_other_kinds_does_not_exclude_cron_jobs():
    exclude = parsed(
        "any: [resources: {kinds: [Pod], namespaces: [lab]}, resources: {kinds: [Service]}]"
    )
    assert {kind for kind, _ in messages(policy(saying("No", exclude=exclude)))} == {
        "Deployment",
        "CronJob",
    }


def test_a_rule_about_a_subresource_gets_no_copies():
    on_exec = saying("No", name="exec", match={"resources": {"kinds": ["Pod/exec"]}})
    assert {rule for _, rule in messages(policy(saying("No"), on_exec))} == {
        "autogen-check",
        "autogen-cronjob-check",
    }


POD_CHECKS = [
    "pattern: {spec: {=(hostPID): false}}",
    "pattern: {metadata: {=(labels): {=(a*): inner}}}",
    "pattern: {metadata: {name: w*, labels: {app: '?*'}}}",
    "pattern: {metadata: {(name): w*}, spec: {hostPID: false}}",
    "pattern: {spec: {containers: [name: $(/spec/hostname)], =(hostname): app}}",
    "anyPattern: [{metadata: {name: db}}, {spec: {hostPID: true}}]",
    "deny: {conditions: {any: []}}",
    "foreach: [{list: request.object.spec.containers, pattern: {name: app}}]",
    "foreach: [{list: request.object, pattern: {spec: {=(hostPID): false}}}]",
    "foreach: [{list: 'request.object.spec.containers[].name', pattern: {spec: {hostPID: true}}}]",
    "foreach: [{list: '`[{}]`', elementScope: false, pattern: {spec: {=(hostPID): false}}}]",
    "podSecurity: {level: baseline}",
    "cel: {expressions: [expression: '!object.?spec.?hostPID.orValue(false)']}",
    """cel: {expressions: [expression: "object['spec'].containers[0].name == request.name"]}""",
    denying('{{ request.object."spec".hostPID || `false` }}'),
    denying("{{ request.object | spec.hostPID }}"),
    denying("{{ request.object.[spec.hostPID][0] }}"),
    denying("{{ request.object.{{ 'spec' }}.hostPID || `false` }}"),
    denying("{{ request.object.metadata | [name, labels.app] }}", "AllIn", ["web", "inner"]),
    denying("{{ keys(request.object.metadata) }}", "AnyIn", ["labels"]),
    denying("{{ request.object.spec.containers[0].resources.limits.cpu }}", "LessThan", "1500m"),
]
APP_ARMOR = {"container.apparmor.security.beta.kubernetes.io/app": "unconfined"}
POD_METADATA = st.fixed_dictionaries(
    {},
    optional={
        "labels": st.sampled_from([{"app": "inner"}, {"app": "inner", "area": "x"}]),
        "annotations": st.just(APP_ARMOR),
    },
)
CONTAINERS = st.builds(
    lambda name, cpu: [{"name": name, "image": "nginx", "resources": {"limits": {"cpu": cpu}}}],
    st.sampled_from(["app", "web"]),
    st.sampled_from([1, 2, "500m"]),
)
POD_SPECS = st.fixed_dictionaries({"containers": CONTAINERS}, optional={"hostPID": st.booleans()})


@pytest.mark.parametrize("validate", POD_CHECKS, ids=str)
@settings(max_examples=15)
@given(name=st.sampled_from(["web", "db"]), metadata=POD_METADATA, spec=POD_SPECS)
def test_a_pod_and_the_controllers_with_its_template_get_one_verdict(
    validate, name, metadata, spec
):
    template = {"template": {"spec": spec} | ({"metadata": metadata} if metadata else {})}
    own = {"name": name, "labels": {"app": "outer"}}
    results = scan(
        policy({"validate": parsed(validate)}),
        subject("Pod", spec, name=name, **metadata),
        subject("Deployment", template, "apps/v1", **own),
        subject("CronJob", {"jobTemplate": {"spec": template}}, "batch/v1", **own),
    )
    assert [each["result"] for each in results] in (["pass"] * 3, ["fail"] * 3, ["skip"] * 3)
