"""The status controller and installed policies, on a real API server."""

import yaml

from tests.support.control_plane import rule
from tests.support.samples import (
    classic,
    config_map,
    definition,
    deployment,
    exception,
    patch_existing,
    pod,
    require_label,
)


def access_condition(fleet, name):
    conditions = fleet.stored_policy(name)["status"]["conditions"]
    return next(each for each in conditions if each["type"] == "RBACPermissionsGranted")


def test_a_policy_turns_not_ready_and_back_as_rbac_changes(fleet, control_plane, namespace):
    control_plane.create(pod("cart", namespace))
    control_plane.create(config_map("settings", namespace))
    account = control_plane.account(rule("list", "pods configmaps"))
    fleet.configure(account.kubeconfig)
    rules = [
        require_label(kind=kind, namespace=namespace)["spec"]["rules"][0]
        for kind in ("Pod", "ConfigMap")
    ]
    both = classic("both", rules[0], rules[1] | {"name": "maps"})
    fleet.run("policy", "apply", fleet.write("a.yaml", both, require_label(namespace=namespace)))
    granted = fleet.stored_policy("both")
    assert granted["status"]["ready"] is True
    fleet.start_worker()

    assert fleet.call("backscan.scan").status == "complete"
    assert fleet.stored_policy("both") == granted

    account.grant(rule("list", "pods"))
    control_plane.create(pod("search", namespace))
    denied = fleet.call("backscan.scan")
    assert denied.status == "partial"
    assert "policy both is not ready: backscan may not list configmaps" in fleet.gaps(denied.id)
    assert set(fleet.rows("SELECT name, ready FROM v_policies")) == {
        ("both", False),
        ("require-team", True),
    }
    refusal = access_condition(fleet, "both")
    assert refusal["message"] == "on prod, backscan may not list configmaps"
    open_findings = "SELECT name FROM v_findings WHERE policy = 'both' AND resolved_at IS NULL"
    assert set(fleet.column(open_findings)) == {"cart", "search", "settings"}
    jobs = fleet.rows("SELECT name, status FROM jobs WHERE run_id = :id", id=denied.id)
    assert set(jobs) == {("both", "partial"), ("require-team", "complete")}
    assert fleet.column("SELECT status FROM v_clusters") == ["partial"]

    account.grant(rule("list", "pods configmaps"))
    assert fleet.call("backscan.scan").status == "complete"
    assert fleet.stored_policy("both")["status"]["ready"] is True
    assert (
        fleet.stored_policy("both")["status"]["conditions"][0] == granted["status"]["conditions"][0]
    )


def test_patching_is_asked_for_only_under_remediation_apply(local, control_plane, namespace):
    reader = control_plane.account(rule("get list", "namespaces configmaps"))
    policy = local.write("a.yaml", patch_existing("owner", namespace, {"data": {"a": "b"}}))
    local.configure(reader.kubeconfig)
    local.run("policy", "apply", policy)
    assert access_condition(local, "owner")["status"] == "True"

    local.configure(remediation="apply")
    local.run("policy", "apply", policy)
    assert (
        access_condition(local, "owner")["message"] == "on prod, backscan may not patch configmaps"
    )


def test_a_cluster_that_cannot_be_asked_leaves_the_condition_unknown(local):
    local.configure(local.folder / "missing.kubeconfig")
    done = local.run("policy", "apply", local.write("a.yaml", require_label()))
    assert done.status == 0
    assert "permissions on prod were not checked" in done.stderr
    assert access_condition(local, "require-team")["status"] == "Unknown"
    assert local.column("SELECT ready FROM v_policies") == [False]


def test_a_kind_that_is_not_served_is_only_a_warning(local, control_plane):
    policy = local.write("a.yaml", require_label(kind="Gizmo"))
    local.configure(control_plane.kubeconfig)
    local.run("policy", "apply", policy)
    assert local.column("SELECT ready FROM v_policies") == [True]

    done = local.run("scan", "--cluster", "--kubeconfig", control_plane.kubeconfig, "-o", "json")
    assert (done.status, done.json["run"]["status"]) == (0, "complete")
    assert "names Gizmo, which this cluster does not serve" in done.stderr


def test_installed_policies_run_on_their_own_cluster_only(fleet, control_plane, namespace):
    control_plane.apply(definition("kyverno.io/v1", "ClusterPolicy", "clusterpolicies", "Cluster"))
    control_plane.apply(definition("kyverno.io/v2", "PolicyException", "policyexceptions"))
    control_plane.create(require_label(namespace=namespace, name=namespace))
    waiver = exception(namespace, "cart")
    waiver["metadata"]["namespace"] = namespace
    control_plane.create(waiver)
    control_plane.create(pod("cart", namespace))
    path = str(control_plane.kubeconfig)
    asking = {"name": "asking", "kubeconfig": path, "installed_policies": True}
    fleet.configure(clusters=[asking, {"name": "other", "kubeconfig": path}])
    fleet.start_worker()
    results = "SELECT cluster, result FROM v_results"

    assert fleet.call("backscan.scan_policy", policy=namespace).cluster == "asking"
    assert fleet.rows(results) == [("asking", "fail")]
    fleet.configure(exception_namespaces=[namespace])
    fleet.call("backscan.scan", cluster="asking")
    assert fleet.rows(results) == [("asking", "skip")]

    control_plane.delete("kyverno.io/v1", "ClusterPolicy", "", namespace)
    fleet.call("backscan.scan", cluster="asking")
    assert fleet.rows(results) == fleet.rows("SELECT * FROM v_policies") == []


def test_configured_health_checks_run_with_the_schedule(fleet, control_plane, namespace):
    control_plane.create(deployment("cart", namespace))
    control_plane.create(config_map("settings", namespace))
    checks = [{"apiVersion": "v1", "kind": "ConfigMap", "current": "has(data.mode)"}]
    fleet.write("policies/health.yaml", yaml.dump(checks))
    fleet.configure(schedule="@yearly")
    fleet.start_scheduler()
    fleet.start_worker()
    health = "SELECT name, status FROM v_health WHERE namespace = :namespace"

    assert fleet.await_run(1).status == "complete"
    assert set(fleet.rows(health, namespace=namespace)) == {
        ("cart", "InProgress"),
        ("settings", "Current"),
    }

    control_plane.delete("apps/v1", "Deployment", namespace, "cart")
    fleet.call("backscan.scan")
    assert fleet.rows(health, namespace=namespace) == [("settings", "Current")]
