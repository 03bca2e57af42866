"""A finding ends only on evidence, and a name belongs to one cluster."""

import json
import uuid

import pytest

from scripts.servers.control_plane import ControlPlane
from scripts.servers.processes import wait_until
from scripts.servers.proxy import ALWAYS
from tests.support.samples import (
    OWNER,
    classic,
    config_map,
    definition,
    matching,
    namespace_object,
    patch_existing,
    pod,
    require_label,
    resource,
)

FINDINGS = "SELECT name, resolution FROM v_findings ORDER BY name"


def on(source):
    return "--cluster", "--kubeconfig", source.kubeconfig, "--name", "prod"


def hiding(group):
    """Answers discovery as a server does that has only just started."""

    def action(exchange):
        exchange.asked.headers["Accept-Encoding"] = "identity"
        exchange.asked.headers["Accept"] = exchange.asked.headers["Accept"].partition(",")[0]
        document = json.loads(exchange.ask_server().data)
        document["items"] = [e for e in document["items"] if e["metadata"].get("name") != group]
        exchange.reply(200, json.dumps(document).encode(), {"Content-Type": "application/json"})

    return action


@pytest.fixture
def gadgets(control_plane, namespace):
    """A group of its own with one Gadget, which is not ready and has no labels."""
    group = f"g{uuid.uuid4().hex[:8]}.example.com"
    crd = control_plane.apply(definition(f"{group}/v1", "Gadget", "gadgets"))
    stalled = {"conditions": [{"type": "Stalled", "status": "True"}]}
    control_plane.create(resource(f"{group}/v1", "Gadget", "one", namespace, status=stalled))
    yield group
    control_plane.delete(crd["apiVersion"], crd["kind"], "", crd["metadata"]["name"])


def test_a_kind_that_discovery_lacks_keeps_its_findings_until_its_crd_is_gone(
    local, control_plane, proxy, gadgets
):
    scan = "scan", local.write("a.yaml", require_label(kind=f"{gadgets}/v1/Gadget")), *on(proxy)
    assert local.run(*scan).status == 1

    proxy.on("GET", "^/apis$", hiding(gadgets), times=ALWAYS)
    assert (local.run(*scan).status, local.rows(FINDINGS)) == (3, [("one", None)])

    proxy.heal()
    control_plane.delete(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", "", f"gadgets.{gadgets}"
    )
    wait_until(lambda: local.run(*scan).status == 0, "the CRD to go")
    assert local.rows(FINDINGS) == [("one", "deleted")]


def test_installed_policies_outlive_a_discovery_without_them(
    fleet, control_plane, proxy, namespace
):
    control_plane.apply(definition("kyverno.io/v1", "ClusterPolicy", "clusterpolicies", "Cluster"))
    control_plane.create(require_label(namespace=namespace, name=namespace))
    control_plane.create(pod("cart", namespace))
    prod = {"name": "prod", "kubeconfig": str(proxy.kubeconfig), "installed_policies": True}
    fleet.configure(clusters=[prod])
    fleet.start_worker()
    try:
        assert fleet.call("backscan.scan").status == "complete"
        proxy.on("GET", "^/apis$", hiding("kyverno.io"), times=ALWAYS)
        assert fleet.call("backscan.scan").status == "partial"
    finally:
        control_plane.delete("kyverno.io/v1", "ClusterPolicy", "", namespace)
    assert fleet.rows(FINDINGS) == [("cart", None)]


def test_another_cluster_is_refused_under_a_name_until_it_is_rebound(
    local, control_plane, namespace, binaries
):
    control_plane.create(pod("cart", namespace))
    policy = local.write("a.yaml", require_label(namespace=namespace))
    local.run("scan", policy, *on(control_plane))

    with ControlPlane(binaries) as rebuilt:
        wait_until(lambda: rebuilt.get("v1", "Namespace", "", "kube-system"), "kube-system")
        refused = local.run("scan", policy, *on(rebuilt))
        assert (refused.status, "backscan rebind prod" in refused.stderr) == (2, True)
        assert local.rows(FINDINGS) == [("cart", None)]
        assert local.column("SELECT status FROM v_clusters") == ["complete"]

        assert local.run("rebind", "prod").status == 0
        assert local.run("scan", policy, *on(rebuilt)).status == 0
    assert local.rows(FINDINGS) == [("cart", "deleted")]


def test_a_plan_ends_only_the_findings_of_rules_that_it_ran(local):
    policy = patch_existing("tidy", "shop", OWNER)
    mutate = {"patchStrategicMerge": {"metadata": {"labels": {"tier": "web"}}}}
    policy["spec"]["rules"].append({"name": "tier", "match": matching("Pod"), "mutate": mutate})
    objects = [namespace_object(), config_map("settings"), pod("cart")]
    local.run_on(objects, [policy], "--retrofit", command="plan")

    objects[1] = config_map("settings", owner="platform")
    local.run_on(objects, [policy], command="plan")
    assert local.rows(FINDINGS) == [("cart", None), ("settings", "fixed")]

    local.run_on(objects[:2], [require_label()])
    assert local.rows(FINDINGS) == [("cart", "deleted"), ("settings", "fixed")]


def test_scheduled_health_keeps_up_what_a_command_found(fleet, control_plane, namespace, gadgets):
    fleet.write("policies/a.yaml", [{"apiVersion": "v1", "kind": "Secret", "current": "true"}])
    health = "SELECT status FROM v_health WHERE kind = 'Gadget' AND namespace = :namespace"
    fleet.run("health", *on(control_plane))
    fleet.start_worker()

    assert fleet.call("backscan.scan").status == "complete"
    assert fleet.column(health, namespace=namespace) == ["Failed"]

    checks = fleet.write("given.yaml", [{"apiVersion": f"{gadgets}/v1", "current": "true"}])
    fleet.run("health", checks, *on(control_plane))
    assert fleet.column(health, namespace=namespace) == ["Current"]


def test_each_rule_sees_the_api_version_that_it_names(local, control_plane, namespace):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "cart"}
    spec = {"scaleTargetRef": target, "maxReplicas": 3, "targetCPUUtilizationPercentage": 95}
    control_plane.create(
        resource("autoscaling/v1", "HorizontalPodAutoscaler", "cart", namespace, spec=spec)
    )
    rules = [
        {
            "name": name,
            "match": matching(kind, namespace),
            "validate": {"pattern": {"spec": wanted}},
        }
        for name, kind, wanted in [
            (
                "old",
                "autoscaling/v1/HorizontalPodAutoscaler",
                {"targetCPUUtilizationPercentage": "<90"},
            ),
            ("any", "HorizontalPodAutoscaler", {"metrics": [{"type": "Resource"}]}),
        ]
    ]

    local.run("scan", local.write("a.yaml", classic("scaling", *rules)), *on(control_plane))

    assert sorted(local.rows("SELECT rule, result FROM v_results")) == [
        ("any", "pass"),
        ("old", "fail"),
    ]
