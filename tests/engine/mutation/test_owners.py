"""A retrofit changes an owner, not what the owner makes."""

import pytest

from tests.support.mutating import classic, manifest, mutating, plan
from tests.support.samples import deployment, owned, pod, resource

WEB = deployment("web")
TEMPLATE = {"spec": WEB["spec"]}
ON_PODS = "mutate: {patchStrategicMerge: {spec: {hostname: h}}}"
LABEL = "mutate: {patchStrategicMerge: {metadata: {labels: {a: b}}}}"
REPLICAS = owned(
    resource("apps/v1", "ReplicaSet", "web-5d", "shop", **TEMPLATE), "Deployment", "web"
)
REPLICA = owned(pod("web-5d-x", **{"pod-template-hash": "5d"}), "ReplicaSet", "web-5d")
NIGHTLY = [
    manifest("CronJob", "shop/night", {"spec": {"jobTemplate": TEMPLATE}}),
    owned(
        resource("batch/v1", "Job", "night-1", "shop", **TEMPLATE), "CronJob", "night", "batch/v1"
    ),
    owned(pod("night-1-x"), "Job", "night-1", "batch/v1"),
]


def changed(policy, objects):
    return [each.resource.name for each in plan(policy, objects, retrofit=True).changes]


def matching(rule, **resources):
    return classic(f"{{{rule}, match: {{resources: {resources}}}}}")


@pytest.mark.parametrize(
    "policy",
    [
        classic(ON_PODS, kind="Pod"),
        mutating("Object{spec: Object.spec{hostname: 'h'}}", on="pods", existing=False),
    ],
    ids=["classic", "cel"],
)
@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        pytest.param([WEB, REPLICAS, REPLICA, pod("bare")], ["bare", "web"], id="deployment"),
        pytest.param([WEB, REPLICA], ["web"], id="replica-set-not-given"),
        pytest.param([REPLICA], ["web-5d-x"], id="no-owner-given"),
        pytest.param(NIGHTLY, ["night"], id="cron-job"),
    ],
)
def test_only_the_topmost_owner_changes(policy, objects, expected):
    assert changed(policy, objects) == expected


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ({"kinds": ["Deployment", "Pod"]}, ["web"]),
        ({"kinds": ["Deployment", "Pod"], "names": ["web-5d-*"]}, ["web-5d-x"]),
        ({"kinds": ["ReplicaSet"]}, ["web-5d"]),
    ],
)
def test_an_object_changes_where_the_rule_does_not_select_its_owner(resources, expected):
    assert changed(matching(LABEL, **resources), [WEB, REPLICAS, REPLICA]) == expected


def test_an_owned_replica_sets_template_is_never_changed():
    rule = "mutate: {patchStrategicMerge: {spec: {template: {spec: {hostname: h}}}}}"
    planned = plan(classic(rule, kind="ReplicaSet"), [WEB, REPLICAS], retrofit=True)
    [result] = planned.results
    assert (planned.changes, result.verdict.outcome) == ((), "error")
    assert "match Deployment shop/web instead" in result.verdict.message
