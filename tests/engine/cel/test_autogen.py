import pytest

from tests.support.cel_policies import answer, outcomes, validating_policy
from tests.support.evaluation import validation_of
from tests.support.samples import pod, resource, resource_rule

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
        {"namespaceSelector": {"matchExpressions": [{"key": "x", "operator": "DoesNotExist"}]}},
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
    ],
)
def test_metadata_is_the_templates_except_for_the_namespace(controller, expression):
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
