import pytest

from backscan import api
from backscan.errors import PolicyError
from backscan.policies.ttl import TTL_LABEL, ttl_policy
from tests.support.evaluation import compiled, only_policy
from tests.support.generating import actions, cleanup, deleting, forbidding, planned
from tests.support.mutating import manifest, outcomes
from tests.support.samples import (
    OWNER,
    condition,
    config_map,
    deployment,
    exception,
    namespace_object,
    owned,
    patch_existing,
    pod,
    require_label,
)

MAPS = "kinds: [ConfigMap]"
PREVIEW = {"matchLabels": {"preview": "yes"}}
NAMESPACES = [namespace_object("shop"), namespace_object("pr-7", preview="yes")]


def deleted(*arguments, **options):
    found = actions(planned(*arguments, **options))
    assert set(found.values()) <= {"delete"}
    return set(found)


@pytest.mark.parametrize(
    "policy",
    [
        cleanup(MAPS, conditions=condition("{{ target.data.state }}", "NotEquals", "busy")),
        deleting("object.data.state != 'busy'"),
    ],
)
def test_an_error_spares_its_object(policy):
    maps = [config_map(each, data={"state": each}) for each in ("done", "busy")]
    going = manifest("ConfigMap", "shop/going", "data: {state: x}", deletionTimestamp="now")
    plan = planned(policy, [*maps, going, config_map("odd")])
    assert actions(plan) == {"shop/done": "delete"}
    assert outcomes(plan) == {"shop/done": "pass", "shop/busy": "skip", "shop/odd": "error"}


def test_every_selector_and_exclusion_counts():
    excluding = {"any": [{"resources": {"namespaceSelector": PREVIEW}}]}
    assert deleted(cleanup("kinds: [Namespace]", exclude=excluding), NAMESPACES) == {"shop"}
    maps = [config_map("a"), config_map("b"), config_map("a", "pr-7")]
    exclusion = "excludeResourceRules: [{apiVersions: [v2], resourceNames: [a]}]"
    assert deleted(deleting(constraints=exclusion), maps) == {"shop/b"}
    spared = exception("tidy", "a", kind="ConfigMap")
    assert deleted([cleanup(MAPS), spared], maps) == {"shop/b"}
    in_previews = deleting("true", on="*", constraints={"namespaceSelector": PREVIEW})
    volume = manifest("PersistentVolume", "disk")
    assert deleted(in_previews, [*NAMESPACES, *maps, volume]) == {"pr-7", "pr-7/a"}


@pytest.mark.parametrize(
    "policy",
    [cleanup("kinds: ['*']", namespace="shop"), deleting("true", on="*", namespace="shop")],
)
def test_a_namespaced_policy_stays_in_its_namespace(policy):
    assert deleted(policy, [*NAMESPACES, config_map("a"), config_map("a", "pr-7")]) == {"shop/a"}


def test_what_cannot_return_is_held_and_named():
    cluster = [
        *NAMESPACES,
        *(deployment("cart"), deployment("idle"), config_map("plain", "pr-7")),
        owned(manifest("ReplicaSet", "shop/cart-1"), "Deployment", "cart"),
        owned(pod("cart-1-x"), "ReplicaSet", "cart-1"),
    ]
    policy = cleanup("kinds: [Deployment, Namespace, ConfigMap]")
    reasons = {e.resource.name: e.holds.get("no-undo") for e in planned(policy, cluster).changes}
    assert (reasons["idle"], reasons["plain"]) == (None, None)
    assert reasons["cart"] == "it takes with it: 1 Pod, 1 ReplicaSet"
    assert reasons["pr-7"] == "what is in it cannot return; it takes with it: 1 ConfigMap"
    unsure = planned(cleanup("kinds: [Deployment]"), forbidding("Pod", [deployment("idle")]))
    assert "could not be listed: pods" in unsure.changes[0].holds["no-undo"]


def test_a_deletion_displaces_a_patch_and_the_gentlest_propagation_holds():
    policies = [
        cleanup(MAPS, deletionPropagationPolicy="Foreground"),
        cleanup(MAPS, name="gentle", deletionPropagationPolicy="Orphan"),
        patch_existing("label", "shop", OWNER),
    ]
    (change,) = planned(policies, [NAMESPACES[0], config_map("a")]).changes
    assert (change.action, change.propagation, len(change.causes)) == ("delete", "Orphan", 2)


def test_the_ttl_label():
    values = {"aged": "1d", "young": "9999w", "past": "2020-01-01", "bad": "soon"}
    maps = [
        manifest("ConfigMap", f"shop/{name}", labels={TTL_LABEL: value}, **created)
        for created in [{"creationTimestamp": "2020-01-01T00:00:00Z"}]
        for name, value in values.items()
    ]
    maps += [config_map("plain"), config_map("undated", **{TTL_LABEL: "1s"})]
    assert outcomes(planned(ttl_policy(), maps)) == {
        **{"shop/aged": "pass", "shop/past": "pass", "shop/young": "skip"},
        **{"shop/bad": "error", "shop/undated": "error"},
    }
    policies = api.Policies(compiled(require_label()))
    assert [len(api.plan(policies, maps, ttl=each)["changes"]) for each in (False, True)] == [0, 2]


@pytest.mark.parametrize(
    ("document", "field"),
    [
        (cleanup(MAPS, schedule="often"), "spec.schedule"),
        (cleanup(MAPS, condition={}), "spec.condition"),
        (cleanup(MAPS, conditions={"key": "a"}), "spec.conditions.key"),
        (cleanup(MAPS, exclude={"any": [{"roles": ["a"]}]}), "spec.exclude"),
        (cleanup(MAPS, deletionPropagationPolicy="orphan"), "spec.deletionPropagationPolicy"),
        (cleanup("namespaces: [shop]"), "spec.match"),
        (deleting(constraints="resourceRules: []"), "spec.matchConstraints.resourceRules"),
        (deleting(on="*"), "spec.matchConstraints.resourceRules[0].resources"),
    ],
)
def test_what_could_delete_too_much_is_refused(document, field):
    with pytest.raises(PolicyError) as refusal:
        only_policy(document)
    assert refusal.value.field == field
