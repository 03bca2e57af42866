"""`backscan doctor`, against real servers."""

import threading

import pytest
import yaml

from scripts.servers.control_plane import rule
from scripts.servers.processes import LOOPBACK, free_port
from tests.support.samples import classic, patch_existing, require_label

PASSWORD = "unmistakable"


def examine(site):
    done = site.run("doctor", "-o", "json")
    checks = done.json["checks"]
    has_failed = any(each["status"] == "failed" for each in checks)
    assert (done.status, done.json["ok"]) == (int(has_failed), not has_failed)
    assert all(each["remedy"] for each in checks if each["status"] in ("failed", "warning"))
    assert PASSWORD not in done.stdout + done.stderr
    return checks


def statuses(checks):
    return {f"{e['check']} {e['cluster']}".strip(): e["status"] for e in reversed(checks)}


def test_nothing_is_wrong_for_someone_who_only_scans_files(local):
    assert statuses(examine(local)) == {
        "settings": "ok",
        "database": "ok",
        "broker": "skipped",
        "policies": "skipped",
        "cluster": "skipped",
    }


def test_settings_that_name_no_cluster_are_a_warning(local):
    local.environment["BACKSCAN_CONFIG"] = str(local.write("emptied.yaml"))
    assert statuses(examine(local))["settings"] == "warning"


def test_without_configured_clusters_kubectls_is_checked_but_never_a_fault(local, control_plane):
    local.run("policy", "apply", local.write("p.yaml", require_label()))
    local.environment["KUBECONFIG"] = str(control_plane.start().account().kubeconfig)
    checks = examine(local)
    assert (statuses(checks)["cluster test"], statuses(checks)["rbac test"]) == ("ok", "warning")
    assert "backscan may not list pods" in [each["message"] for each in checks]


def test_a_fleet_is_sound_once_a_worker_has_scanned(fleet):
    fleet.write("policies/p.yaml", require_label())
    before = statuses(examine(fleet))
    assert (before["workers"], before["scans prod"]) == ("failed", "warning")
    assert fleet.rows("SELECT * FROM v_policies") == []

    fleet.start_worker()
    fleet.call("backscan.scan")
    names = ["settings", "database", "broker", "workers", "policies"]
    names += ["cluster prod", "rbac prod", "scans prod"]
    assert statuses(examine(fleet)) == dict.fromkeys(names, "ok")


def test_every_fault_is_reported_without_credentials(local, control_plane):
    nowhere = f"{LOOPBACK}:{free_port()}"
    kubeconfigs = {
        "down": control_plane.start().write_kubeconfig(
            {"token": PASSWORD}, server=f"https://{nowhere}"
        ),
        "locked": control_plane.write_kubeconfig({"token": PASSWORD}),
        "lost": "no-such-file",
        "up": control_plane.kubeconfig,
    }
    clusters = [{"name": name, "kubeconfig": str(path)} for name, path in kubeconfigs.items()]
    local.configure(clusters=clusters, policies=["policies", "no-such-folder"])
    local.write("policies/broken.yaml", classic("broken", {"name": "no-match", "validate": 5}))
    local.write("policies/typo.yaml", require_label(kind="Podd"))
    local.environment["BACKSCAN_DATABASE_URL"] = f"postgresql://me:{PASSWORD}@{nowhere}/scans"
    local.environment["BACKSCAN_BROKER_URL"] = f"redis://:{PASSWORD}@{nowhere}/0"

    checks = examine(local)
    failed = ["database", "broker", "policies", "cluster down", "cluster locked", "cluster lost"]
    assert statuses(checks) == dict.fromkeys(failed, "failed") | {
        "settings": "ok",
        "workers": "skipped",
        "cluster up": "ok",
        "rbac up": "ok",
        "kinds up": "warning",
    }
    folder, policy = (each["message"] for each in checks if each["check"] == "policies")
    assert ("no-such-folder" in folder, "broken.yaml" in policy) == (True, True)


@pytest.mark.parametrize(
    ("setting", "value", "check"),
    [
        ("BACKSCAN_CONFIG", "no-such-file.yaml", "settings"),
        ("BACKSCAN_DATABASE_URL", f"mysql://me:{PASSWORD}@{LOOPBACK}/scans", "database"),
        ("BACKSCAN_BROKER_URL", f"amqp://me:{PASSWORD}@{LOOPBACK}", "broker"),
    ],
)
def test_a_bad_setting_fails_only_its_own_check(local, setting, value, check):
    local.environment[setting] = value
    found = statuses(examine(local))
    assert found.keys() >= {"settings", "database", "broker"}
    assert [name for name, status in found.items() if status == "failed"] == [check]


def test_pasting_the_printed_rules_mends_rbac(local, control_plane, namespace):
    account = control_plane.account()
    local.configure(account.kubeconfig, remediation="apply")
    local.write("policies/p.yaml", patch_existing("mode", namespace, {"data": {"mode": "strict"}}))
    local.run("policy", "apply", local.write("p.yaml", require_label(kind="Deployment")))

    table = local.run("doctor")
    rules = yaml.safe_load("\n".join(e for e in table.stdout.splitlines() if e.startswith("  ")))
    assert table.status == 1
    assert rules == [
        rule("get list patch", "configmaps", ""),
        rule("list", "namespaces", ""),
        rule("list", "deployments", "apps"),
        rule("get", "namespaces", ""),
    ]
    account.grant(*rules)
    assert [e["status"] for e in examine(local) if e["check"] == "rbac"] == ["ok"]


def test_a_namespaced_policy_needs_only_a_role(local, control_plane, namespace):
    local.configure(control_plane.account(rule("get", "namespaces")).kubeconfig)
    policy = require_label() | {"kind": "Policy"}
    policy["metadata"]["namespace"] = namespace
    local.write("policies/p.yaml", policy)
    (check,) = (each for each in examine(local) if each["check"] == "rbac")
    assert (check["namespace"], check["rules"]) == (namespace, [rule("list", "pods", "")])


def test_clusters_are_checked_at_the_same_time(local, proxy):
    together = threading.Barrier(3, timeout=25)
    proxy.on("GET", "^/version", lambda *_: together.wait() and None, times=3)
    local.configure(clusters=[{"name": n, "kubeconfig": str(proxy.kubeconfig)} for n in "abc"])
    found = statuses(examine(local))
    assert [found[f"cluster {name}"] for name in "abc"] == ["ok"] * 3
    assert not together.broken
