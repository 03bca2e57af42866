import pytest
from hypothesis import given, settings, strategies as st

from backscan.engine.cel.rewriting import moved_expression
from backscan.engine.pod_templates import TEMPLATE_PATHS
from tests.support.cel_policies import answer, outcomes, validating_policy
from tests.support.evaluation import validation_of
from tests.support.samples import namespace_object, pod, resource, resource_rule

NO_HOST_PID = "!object.spec.?hostPID.orValue(false)"
TEMPLATE = {"template": {"metadata": {"labels": {"app": "cart"}}, "spec": {"hostPID": True}}}
DEPLOYMENT = resource("apps/v1", "Deployment", "deployment", "shop", spec=TEMPLATE)
CRON_JOB = resource("batch/v1", "CronJob", "cron", "shop", spec={"jobTemplate": {"spec": TEMPLATE}})
OBJECTS = [
    pod("pod", spec={"hostPID": True}),
    DEPLOYMENT,
    CRON_JOB,
    resource("batch/v1", "Job", "job", "shop", spec=TEMPLATE),
    resource("v1", "ReplicationController", "controller", "shop", spec=TEMPLATE),
]


@pytest.mark.parametrize(
    ("controllers", "names"),
    [
        (None, ["pod", "deployment", "cron", "job"]),
        (["cronjobs", "widgets"], ["pod", "cron"]),
        ([], ["pod"]),
    ],
)
def test_a_pod_policy_covers_the_chosen_controllers(controllers, names):
    autogen = {"podControllers": {"controllers": controllers}}
    policy = validating_policy(NO_HOST_PID, autogen=autogen)
    assert outcomes([policy], OBJECTS) == dict.fromkeys(names, "fail")


@pytest.mark.parametrize(
    "narrowing",
    [
        {"resourceRules": [resource_rule("pods", "services")]},
        {"resourceRules": [resource_rule("pods", resourceNames=["pod"])]},
        {"excludeResourceRules": [resource_rule("services")]},
        {"objectSelector": {"matchExpressions": [{"key": "x", "operator": "DoesNotExist"}]}},
    ],
)
def test_any_other_match_turns_it_off(narrowing):
    constraints = {"resourceRules": [resource_rule("pods")]} | narrowing
    policy = validating_policy(NO_HOST_PID, matchConstraints=constraints)
    assert outcomes([policy], OBJECTS) == {"pod": "fail"}
    assert validation_of(policy).autogen == {}


@pytest.mark.parametrize("controller", [DEPLOYMENT, CRON_JOB], ids=["deployment", "cron-job"])
@pytest.mark.parametrize(
    "expression",
    [
        "object.metadata.labels.app == 'cart'",
        "object.metadata.namespace == 'shop'",
        "object.metadata.?namespace.orValue('') == 'shop'",
        "object.metadata['namespace'] == 'shop'",
        "object.metadata.name in ['deployment', 'cron']",
    ],
)
def test_metadata_is_the_templates_except_for_the_identity(controller, expression):
    assert answer(validating_policy(expression), objects=[controller])[0] == "pass"


def test_the_status_has_each_rewritten_spec_and_its_targets():
    autogen = {"podControllers": {"controllers": ["jobs", "cronjobs", "deployments"]}}
    validation = validation_of(validating_policy("has(object.spec.os)", autogen=autogen))
    defaults, cron_jobs = validation.autogen["configs"].values()
    assert [target["kind"] for target in defaults["targets"]] == ["Deployment", "Job"]
    assert defaults["spec"]["matchConstraints"]["resourceRules"] == [
        resource_rule("deployments", groups=["apps"]),
        resource_rule("jobs", groups=["batch"]),
    ]
    assert cron_jobs["spec"]["validations"] == [
        {"expression": "has(object.spec.jobTemplate.spec.template.spec.os)"}
    ]
    assert [kind.text for kind in validation.kinds if not kind.generated] == ["v1/pods"]


def test_a_namespace_selector_narrows_the_controllers_too():
    selector = {"matchLabels": {"stage": "live"}}
    constraints = {"resourceRules": [resource_rule("pods")], "namespaceSelector": selector}
    objects = [
        namespace_object("shop", stage="live"),
        namespace_object("lab"),
        DEPLOYMENT,
        resource("apps/v1", "Deployment", "probe", "lab", spec=TEMPLATE),
    ]
    policy = validating_policy(NO_HOST_PID, matchConstraints=constraints)
    assert outcomes([policy], objects) == {"deployment": "fail"}


def test_another_groups_job_is_no_controller():
    foreign = resource("example.com/v1", "Job", "job", "shop", spec=TEMPLATE)
    assert outcomes([validating_policy(NO_HOST_PID)], [foreign]) == {}


@pytest.mark.parametrize(
    "text",
    [
        "'object.spec' != namespaceObject.spec.x // object.spec",
        "params.object.spec.x && variables.object.spec.y",
        "[1].all(object, object.spec)",
        "object != null && oldObject == null && has(object.metadata)",
        "object.kind + object.metadata.name",
        "object.spec +",
    ],
)
def test_what_does_not_read_the_pod_is_not_reworded(text):
    assert moved_expression(text, TEMPLATE_PATHS["Job"]) == text


OBJECT = st.sampled_from(["object", "request.object", "(object)", "dyn(object)", "variables.whole"])
READINGS = st.sampled_from(
    [
        "@.spec.hostPID",
        "@.?spec.?hostPID.orValue(false)",
        "@['spec'][?'hostPID'].orValue(true)",
        "@ // the pod\n  .spec.containers.exists(c, c.name == 'main')",
        "has(@.spec.hostPID)",
        "'hostPID' in @.spec",
        "has(@.metadata)",
        "has(@.metadata.labels)",
        "'labels' in @.metadata",
        "@.metadata.labels.app == 'cart'",
        "@.metadata.?labels.?app.hasValue()",
        "@.?metadata.?annotations.hasValue()",
        "@.?metadata.orValue({}).?labels.?app.hasValue()",
        "@['metadata'].name == 'cart'",
        "@.metadata.namespace == 'shop'",
        "[@].all(o, has(o.spec.hostPID))",
        "cel.bind(object, @.metadata, object.name == 'cart' && has(object.labels))",
        "variables.meta.name == 'cart' && has(variables.meta.labels)",
        "oldObject.?spec.?hostPID.orValue(true)",
    ]
)
TERMS = st.builds(lambda reading, root: reading.replace("@", root), READINGS, OBJECT)
LABELS = st.fixed_dictionaries({}, optional={"app": st.sampled_from(["cart", "till"])})
TEMPLATES = st.fixed_dictionaries(
    {
        "spec": st.fixed_dictionaries(
            {"containers": st.just([{"name": "main"}])}, optional={"hostPID": st.booleans()}
        )
    },
    optional={
        "metadata": st.fixed_dictionaries({}, optional={"labels": LABELS, "annotations": LABELS})
    },
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(TERMS, min_size=1, max_size=2).map(" == ".join), TEMPLATES, st.booleans())
def test_a_pod_and_a_controller_with_its_template_get_one_verdict(text, template, is_cron_job):
    identity = {"name": "cart", "namespace": "shop"}
    metadata = template.get("metadata", {}) | identity
    alone = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
    spec = {"template": template}
    controller = DEPLOYMENT | {"spec": spec}
    if is_cron_job:
        controller = CRON_JOB | {"spec": {"jobTemplate": {"spec": spec}}}
    controller["metadata"] = identity | {"labels": {"app": "its-own"}}
    variables = [
        {"name": "whole", "expression": "object"},
        {"name": "meta", "expression": "object.metadata"},
    ]
    policy = validating_policy(text, variables=variables)
    configs = validation_of(policy).autogen["configs"]
    reworded = policy | {"spec": configs["cronjobs" if is_cron_job else "defaults"]["spec"]}
    expected = answer(policy, objects=[alone])
    assert answer(policy, objects=[controller]) == expected
    assert answer(reworded, objects=[controller]) == expected


@pytest.mark.parametrize(
    ("controller", "resources", "field"),
    [("Deployment", ["pods"], "controllers[0]"), ("jobs", ["pods", "services"], "controllers")],
)
def test_controllers_that_will_not_be_checked_draw_a_caution(controller, resources, field):
    policy = validating_policy(
        autogen={"podControllers": {"controllers": [controller]}},
        matchConstraints={"resourceRules": [resource_rule(*resources)]},
    )
    (caution,) = validation_of(policy).cautions
    assert caution.field == f"spec.autogen.podControllers.{field}"
