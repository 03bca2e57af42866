"""Scheduler, Redis, workers, a real API server and PostgreSQL, together."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.samples import (
    NO_LATEST_TAG,
    OWNER,
    cel_policy,
    config_map,
    deployment,
    patch_existing,
    pod,
    require_label,
)

RESULTS = "SELECT policy, name, result FROM v_results WHERE namespace = :namespace"


@pytest.fixture
def shop(fleet, control_plane, namespace):
    control_plane.create(pod("cart", namespace, team="checkout"))
    control_plane.create(pod("legacy", namespace, image="shop/legacy:latest"))
    pinned = cel_policy("pin-images", NO_LATEST_TAG)
    fleet.write("policies/audit.yaml", require_label(), pinned)
    return {
        ("require-team", "cart", "pass"),
        ("require-team", "legacy", "fail"),
        ("pin-images", "cart", "pass"),
        ("pin-images", "legacy", "fail"),
    }


def test_celery_call_scans_the_cluster_into_the_views(fleet, shop, namespace):
    fleet.start_worker(2)
    call = [sys.executable, "-m", "celery", "-A", "backscan_worker", "call", "backscan.scan"]
    arguments = ["--kwargs", json.dumps({"cluster": "prod"})]
    subprocess.run([*call, *arguments], env=os.environ | fleet.environment, check=True)

    assert fleet.await_run(1).status == "complete"
    assert set(fleet.rows(RESULTS, namespace=namespace)) == shop
    counts = "SELECT name, pass, fail FROM v_policy_reports WHERE namespace = :namespace"
    assert set(fleet.rows(counts, namespace=namespace)) == {("cart", 2, 0), ("legacy", 0, 2)}
    assert fleet.rows("SELECT * FROM chunks") == []


def test_tasks_narrow_a_run_and_refuse_what_is_not_configured(fleet, shop, namespace):
    fleet.start_worker()

    assert fleet.call("backscan.scan_policy", policy="pin-images").status == "complete"
    assert {row.policy for row in fleet.rows(RESULTS, namespace=namespace)} == {"pin-images"}
    fleet.call("backscan.scan", policies=["require-team"], namespace=namespace)
    assert set(fleet.rows(RESULTS, namespace=namespace)) == shop

    for arguments, complaint in [
        ({"cluster": "/etc/kubeconfig"}, "no cluster named"),
        ({"policies": ["missing"]}, "no policy named 'missing'"),
        ({"namespace": 5}, "argument namespace"),
    ]:
        with pytest.raises(Exception, match=complaint):
            fleet.send("backscan.scan", **arguments).get(timeout=60)
    assert fleet.column("SELECT count(*) FROM v_runs") == [2]
    assert "Traceback" not in fleet.logs()


def test_the_scheduler_shares_listings_and_picks_up_new_files(fleet, shop, namespace, proxy):
    fleet.configure(proxy.kubeconfig, schedule="@yearly")
    fleet.start_scheduler()
    fleet.start_worker()

    assert fleet.await_run(1).status == "complete"
    assert set(fleet.rows(RESULTS, namespace=namespace)) == shop
    assert len(proxy.seen("GET", r"^/api/v1/pods\?limit=\d+$")) == 1

    fleet.write("policies/more.yaml", require_label("tier"))
    assert fleet.await_run(2).status == "complete"
    assert fleet.column("SELECT name FROM jobs WHERE run_id = 2") == ["require-tier"]
    assert len(fleet.rows(RESULTS, namespace=namespace)) == 6


def test_mutate_existing_plans_by_default_and_applies_when_told(fleet, control_plane, namespace):
    control_plane.create(config_map("settings", namespace))
    fleet.write("policies/owner.yaml", patch_existing("add-owner", namespace, OWNER))
    fleet.start_worker()

    def labels():
        return control_plane.get("v1", "ConfigMap", namespace, "settings")["metadata"].get("labels")

    planned = fleet.call("backscan.mutate_existing", policy="add-owner")
    assert (planned.status, labels()) == ("complete", None)
    assert fleet.rows("SELECT plan, status FROM v_changes") == [(planned.id, "planned")]
    assert fleet.rows(RESULTS, namespace=namespace) == [("add-owner", "settings", "fail")]

    fleet.configure(remediation="apply")
    applied = fleet.call("backscan.mutate_existing", policy="add-owner")
    assert (applied.status, labels()) == ("complete", {"owner": "platform"})
    (change,) = fleet.rows("SELECT * FROM v_changes WHERE plan = :id", id=applied.id)
    assert (change.status, change.cluster, change.name) == ("applied", "prod", "settings")
    assert change.applied_at is not None
    assert fleet.rows(RESULTS, namespace=namespace) == [("add-owner", "settings", "pass")]


def test_configured_health_checks_run_with_the_schedule(fleet, control_plane, namespace):
    control_plane.create(deployment("cart", namespace))
    control_plane.create(config_map("settings", namespace))
    checks = [{"apiVersion": "v1", "kind": "ConfigMap", "current": "has(data.mode)"}]
    fleet.write("policies/health.yaml", checks)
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
