"""What a scrape says of the fleet, on both databases."""

import re
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from prometheus_client import generate_latest
from sqlalchemy import Engine, event

from backscan_models.db.connection import Database
from backscan_tasks.pipeline.runtime import Runtime
from backscan_tasks.settings import ClusterSettings, Settings
from backscan_worker.broker import Queue
from backscan_worker.metrics import FleetMetrics
from scripts.servers.installation import LONG_AGO
from scripts.servers.monitoring import Endpoint, metric_values
from scripts.servers.processes import wait_until
from tests.support.samples import config_map, patch_existing, pod, require_label

LAST_COMPLETE = "cluster_last_complete_scan_timestamp_seconds"


@pytest.fixture
def scrape(database_url, broker_url):
    database = Database(database_url)
    deployment = Settings(clusters=(ClusterSettings("prod"),))
    runtime = Runtime(database, SimpleNamespace(depth=Queue(broker_url).depth), lambda: deployment)
    yield lambda: metric_values(generate_latest(FleetMetrics(runtime)).decode())
    database.close()


@pytest.fixture
def on_prod(on_each_database, control_plane, namespace):
    def run(command, *policies, kubeconfig=control_plane.kubeconfig):
        source = ("--cluster", "--kubeconfig", kubeconfig, "--name", "prod")
        return on_each_database.run(command, on_each_database.write("p.yaml", *policies), *source)

    return run


def condition(metrics):
    return [metrics[name, "prod"] for name in ("cluster_stale", "cluster_incomplete")]


def test_a_cluster_that_was_never_scanned_is_stale_and_incomplete(on_each_database, scrape):
    on_each_database.run_on([pod("a")], [require_label()])

    assert scrape() == {
        ("source_up", "database"): 1,
        ("source_up", "broker"): 1,
        ("cluster_stale", "prod"): 1,
        ("cluster_incomplete", "prod"): 1,
        (LAST_COMPLETE, "prod"): 0,
        ("cluster_last_refresh_timestamp_seconds", "prod"): 0,
        ("cluster_refresh_failing", "prod"): 0,
        ("oldest_running_run_seconds", "prod"): 0,
        ("owed_steps", "waiting"): 0,
        ("owed_steps", "leased"): 0,
        ("policies",): 0,
        ("policies_not_ready",): 0,
        ("policies_not_run",): 0,
        ("exceptions_ignored",): 0,
        ("queue_depth",): 0,
    }


def test_metrics_follow_complete_partial_and_overdue_scans(
    on_each_database, on_prod, scrape, control_plane, namespace
):
    for each in (pod("a", namespace, team="x"), pod("b", namespace), pod("c", namespace)):
        control_plane.create(each)
    policy = require_label(namespace=namespace, severity="high")
    before = datetime.now(UTC).timestamp()
    on_prod("scan", policy)

    complete = scrape()
    assert condition(complete) == [0, 0]
    assert complete[LAST_COMPLETE, "prod"] >= before
    assert complete["results", "prod", "fail", "high"] == 2
    assert complete["results", "prod", "pass", ""] == 1
    assert complete["last_run_duration_seconds", "scan", "prod"] > 0

    assert on_prod("scan", policy, kubeconfig=control_plane.account().kubeconfig).status == 3
    partial = scrape()
    assert condition(partial) == [0, 1]
    assert partial[LAST_COMPLETE, "prod"] == complete[LAST_COMPLETE, "prod"]
    assert [partial["runs", "scan", "prod", each] for each in ("complete", "partial")] == [1, 1]

    on_each_database.rows("UPDATE coverage SET stale_at = :then", then=LONG_AGO)
    on_each_database.rows("UPDATE runs SET finished_at = :then WHERE id = 1", then=LONG_AGO)
    on_each_database.rows(
        "UPDATE runs SET status = 'running', finished_at = NULL, started_at = :then WHERE id = 2",
        then=LONG_AGO,
    )
    overdue = scrape()
    assert condition(overdue) == [1, 1]
    assert [key[3] for key in overdue if key[0] == "runs"] == ["running"]
    assert overdue["oldest_running_run_seconds", "prod"] > 365 * 86_400


def test_a_change_that_is_planned_twice_counts_once(on_prod, scrape, control_plane, namespace):
    control_plane.create(config_map("settings", namespace))
    for _ in range(2):
        on_prod("plan", patch_existing("mode", namespace, {"data": {"mode": "strict"}}))
    assert scrape()["changes", "prod", "planned"] == 1


def test_owed_work_and_policies_that_are_not_ready_are_counted(fleet):
    fleet.write("policies/p.yaml", require_label(), require_label("tier"))
    fleet.environment["BACKSCAN_LISTEN"] = (endpoint := Endpoint()).address
    fleet.start_scheduler()

    wait_until(lambda: endpoint.metrics()["queue_depth",] >= 2, "a task for each policy")
    metrics = endpoint.metrics()
    assert (metrics["owed_steps", "waiting"], metrics["owed_steps", "leased"]) == (1, 0)
    assert (metrics["policies",], metrics["policies_not_ready",]) == (2, 2)
    assert metrics["runs", "scan", "prod", "running"] == 1


def test_a_scrape_reads_no_table_that_grows_with_the_cluster(on_prod, scrape):
    on_prod("scan", require_label())
    statements = []

    def note(_connection, _cursor, statement, *_):
        statements.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        scrape()
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    read = set(re.findall(r"(?:FROM|JOIN) (\w+)", " ".join(statements)))
    assert "tallies" in read
    assert not read & {"objects", "findings", "verdicts", "v_results", "v_findings"}
