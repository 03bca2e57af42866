"""The status controller, on a real API server."""

from scripts.servers.control_plane import rule
from tests.support.samples import (
    classic,
    config_map,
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
    assert local.rows("SELECT state, message FROM v_policies") == [
        ("not run", "not run on Gizmo, which no cluster serves")
    ]

    done = local.run("scan", "--cluster", "--kubeconfig", control_plane.kubeconfig, "-o", "json")
    assert (done.status, done.json["run"]["status"]) == (0, "complete")
    assert "names Gizmo, which this cluster does not serve" in done.stderr
