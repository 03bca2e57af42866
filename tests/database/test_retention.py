"""`backscan prune`, on both databases."""

import pytest
from sqlmodel import SQLModel

from backscan_models.db import bulk
from backscan_models.db.connection import Database
from backscan_models.retention import unused_rows
from scripts.servers.installation import days_ago
from tests.support.samples import (
    OWNER,
    config_map,
    namespace_object,
    patch_existing,
    pod,
    require_label,
)

RESULTS = "SELECT cluster, policy, name, result, message FROM v_results ORDER BY 1, 2, 3"
OF_CLUSTERS = SQLModel.metadata.tables.keys() - {"folder_state"}
RUNS = "SELECT id FROM runs ORDER BY id"
SHARED = ("verdict_sets", "set_members", "verdicts", "revisions", "bundles")


@pytest.fixture
def site(on_each_database, monkeypatch):
    monkeypatch.setattr(bulk, "BATCH", 2)
    on_each_database.configure(keep_runs_days=30, keep_findings_days=60)
    return on_each_database


def scan(site, *objects, name="shop", policy=None):
    done = site.run_on(list(objects), [policy or require_label()], "--name", name)
    assert done.status in (0, 1), done.stderr
    return done


def plan(site):
    objects = [namespace_object("shop"), config_map("a")]
    policies = [patch_existing("add-owner", "shop", OWNER)]
    return site.run_on(objects, policies, "--name", "shop", "-o", "json", command="plan").json[
        "plan"
    ]


def age(site, days):
    site.rows("UPDATE runs SET started_at = :then, finished_at = :then", then=days_ago(days))
    site.rows("UPDATE findings SET first_seen = :then", then=days_ago(days))
    site.rows("UPDATE findings SET resolved_at = :then WHERE resolution <> ''", then=days_ago(days))


def prune(site, *arguments):
    done = site.run("prune", "-o", "json", *arguments)
    return {name: count for name, count in done.json["removed"].items() if count}


def counts(site, tables):
    return {table: site.column(f"SELECT count(*) FROM {table}")[0] for table in tables}


def test_runs_and_ended_findings_go_at_their_own_ages_and_results_stay(site):
    scan(site, pod("open"), pod("fixed"), pod("deleted"))
    scan(site, pod("open"), pod("fixed", team="a"))
    scan(site, pod("other"), name="lab")
    results = site.rows(RESULTS)

    age(site, 29)
    assert prune(site) == {}
    age(site, 31)
    assert prune(site) == {"runs": 1}
    assert site.column(RUNS) == [2, 3]
    age(site, 61)
    assert prune(site) == {"findings": 2, "objects": 1}

    assert site.rows(RESULTS) == results
    assert sorted(site.column("SELECT name FROM v_findings")) == ["open", "other"]
    assert prune(site) == {}


def test_only_what_an_edited_policy_left_behind_goes(site):
    for label in ("tier", "zone", "team"):
        scan(site, pod("a", team="x"), pod("b"), policy=require_label(label, name="labels"))
    results = site.rows(RESULTS)
    age(site, 100)

    assert prune(site).keys() >= {"sets", "verdicts", "revisions", "bundles"}
    assert counts(site, SHARED) == dict(zip(SHARED, (2, 1, 2, 1, 1), strict=True))
    assert site.rows(RESULTS) == results
    scan(site, pod("a", team="x"), pod("b"), policy=require_label("tier", name="labels"))
    assert [row.result for row in site.rows(RESULTS)] == ["fail", "fail"]


def test_a_revision_that_says_nothing_of_an_object_stays_while_a_set_names_it(site):
    elsewhere = require_label(namespace="elsewhere")
    scan(site, pod("a"), policy=elsewhere)
    assert counts(site, ["revisions", "verdicts"]) == {"revisions": 1, "verdicts": 0}
    assert prune(site) == {}
    assert scan(site, pod("a"), policy=elsewhere).status == 0


def test_a_row_that_a_scan_links_to_after_the_search_stays(site, monkeypatch):
    scan(site, pod("a", team="x"))
    scan(site, pod("a"))
    batches = bulk.batches

    def after_a_scan(keys):
        monkeypatch.setattr(bulk, "batches", batches)
        scan(site, pod("a", team="x"))
        return batches(keys)

    monkeypatch.setattr(bulk, "batches", after_a_scan)
    database = Database(site.database_url)
    unused_rows.remove_unused_rows(database)
    database.close()
    assert site.column("SELECT result FROM v_results") == ["pass"]


def test_old_plans_go_unless_something_still_depends_on_them(site):
    plain, unrecorded, fresh, canary, awaited, latest = (plan(site) for _ in range(6))
    age(site, 100)
    site.rows("UPDATE changes SET status = 'applying' WHERE plan_id = :id", id=unrecorded)
    site.rows(
        "UPDATE changes SET applied_at = :then WHERE plan_id = :id", id=fresh, then=days_ago(1)
    )
    site.rows("UPDATE plans SET canary = 'failed' WHERE id = :id", id=canary)
    site.rows(
        "UPDATE runs SET plan_id = :plan, finished_at = NULL WHERE id = :run",
        run=latest,
        plan=awaited,
    )

    assert prune(site) == {"runs": 1}
    kept = [unrecorded, fresh, canary, awaited, latest]
    assert site.column("SELECT plan FROM v_changes ORDER BY 1") == kept
    assert f"there is no run {plain}" in site.run("runs", plain).stderr


def test_a_running_run_keeps_its_chunks_and_the_runs_after_it(site):
    for _ in range(4):
        scan(site, pod("a"))
    age(site, 100)
    site.rows(
        "UPDATE runs SET status = 'running', finished_at = NULL, \"trigger\" = 'task' WHERE id = 2"
    )
    site.rows(
        "INSERT INTO chunks (listing_id, part, objects) SELECT id, 0, :page FROM listings", page=b""
    )

    assert prune(site) == {"runs": 1, "chunks": 2}
    assert site.column(RUNS) == [2, 3, 4]
    assert site.column("SELECT run_id FROM chunks JOIN listings l ON l.id = listing_id") == [2]
    refusal = site.run("prune", "--cluster", "shop", "--yes")
    assert (refusal.status, "run 2 on 'shop' is still running" in refusal.stderr) == (2, True)


def test_the_runs_that_coverage_and_counts_come_from_stay(site):
    for label in ("tier", "team", "team", "team"):
        scan(site, pod("a"), policy=require_label(label))
    site.rows("DELETE FROM tallies WHERE run_id = 4")
    age(site, 100)
    site.rows("UPDATE runs SET finished_at = :then WHERE id = 3", then=days_ago(99))

    assert prune(site)["runs"] == 1
    assert site.column(RUNS) == [1, 3, 4]


def test_forgetting_a_cluster_asks_first_and_leaves_no_trace_of_it(site):
    scan(site, pod("a"), pod("b", team="x"), name="lab", policy=require_label("zone"))
    before, results = counts(site, OF_CLUSTERS), site.rows(RESULTS)
    scan(site, pod("a"), pod("gone"), pod("b", team="x"))
    scan(site, pod("a"), pod("b", team="x"))
    site.run("health", "-r", "objects.yaml", "--name", "shop")
    plan(site)
    assert site.column("SELECT count(*) FROM v_health") == [2]

    declined = site.run("prune", "--cluster", "shop", stdin="\n")
    assert (declined.status, "Forget every run" in declined.stderr) == (2, True)
    assert len(site.column(RUNS)) == 5

    assert site.run("prune", "--cluster", "shop", stdin="y\n").status == 0
    assert (counts(site, OF_CLUSTERS), site.rows(RESULTS)) == (before, results)
    assert prune(site, "--cluster", "lab", "--yes")["runs"] == 1
    assert not any(counts(site, OF_CLUSTERS).values())


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("prod", "'prod' is still configured"), ("shpo", "'shpo'"), ("", "''")],
)
def test_a_configured_or_unknown_cluster_is_not_forgotten(local, name, complaint):
    local.configure(local.folder / "kubeconfig")
    scan(local, pod("a"), name="prod")
    done = local.run("prune", "--cluster", name, "--yes")
    assert (done.status, complaint in done.stderr) == (2, True)
    assert local.column(RUNS) == [1]


def test_the_scheduler_prunes(fleet):
    fleet.configure(clusters=[])
    scan(fleet, pod("a"))
    scan(fleet, pod("a"))
    age(fleet, 100)
    fleet.spawn("scheduler", ready='"pruned"')
    assert fleet.column(RUNS) == [2]
