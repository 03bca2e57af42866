"""`backscan report` and `backscan runs`, over two scanned clusters."""

import csv

import pytest

from scripts.servers.installation import LONG_AGO
from scripts.servers.proxy import ALWAYS, answer
from tests.support.samples import pod, require_label


@pytest.fixture
def history(on_each_database):
    policies = require_label(severity="high"), require_label("tier", severity="low")
    on_each_database.write("policies.yaml", *policies)
    on_each_database.write("prod.yaml", pod("cart", team="a"), pod("ledger", "bank", tier="b"))
    on_each_database.write("test.yaml", pod("sketch", team="a", tier="b"))
    for name in ("prod", "test"):
        on_each_database.run("scan", "policies.yaml", "-r", f"{name}.yaml", "--name", name)
    return on_each_database


def reported(history, *arguments):
    results = history.run("report", *arguments, "-o", "json").json["results"]
    return {(each["resource"]["name"], each["policy"]) for each in results}


def test_a_report_repeats_the_scan(history):
    scanned = history.run(
        "scan", "policies.yaml", "-r", "prod.yaml", "--name", "prod", "-o", "json"
    )
    report = history.run("report", "--cluster", "prod", "-o", "json")
    assert sorted(report.json["results"], key=str) == sorted(scanned.json["results"], key=str)
    assert (report.json["summary"], report.status) == (scanned.json["summary"], 1)


def test_filters_combine(history):
    assert reported(history, "--result", "fail") == {
        ("cart", "require-tier"),
        ("ledger", "require-team"),
    }
    assert reported(history, "--severity", "high", "-n", "bank") == {("ledger", "require-team")}
    assert reported(history, "--cluster", "test", "--policy", "require-tier") == {
        ("sketch", "require-tier")
    }
    assert history.run("report", "-n", "shop", "--fail-on", "high").status == 0
    assert "use prod, test" in history.run("report", "--cluster", "staging").stderr


def test_results_of_several_clusters_say_whose_they_are(history):
    results = history.run("report", "-o", "json").json["results"]
    places = {(each["resource"]["name"], each["properties"]["cluster"]) for each in results}
    assert places == {("cart", "prod"), ("ledger", "prod"), ("sketch", "test")}
    assert len(list(csv.DictReader(history.run("report", "-o", "csv").stdout.splitlines()))) == 6


def test_a_report_is_no_more_complete_or_fresh_than_its_scans(history):
    history.rows("UPDATE coverage SET stale_at = :then", then=LONG_AGO)
    assert "the results of test are stale" in history.run("report", "--cluster", "test").stdout
    history.rows("UPDATE coverage SET status = 'partial' WHERE policy = 'require-tier'")
    done = history.run("report", "--cluster", "test", "-o", "json")
    assert (done.status, done.json["run"]["status"]) == (3, "partial")


def test_runs_lists_them_and_shows_coverage(history):
    listed = history.run("runs", "-o", "json").json["runs"]
    assert [(each["id"], each["cluster"]) for each in listed] == [(2, "test"), (1, "prod")]
    assert len(history.run("runs", "--cluster", "prod").stdout.splitlines()) == 2
    kinds = history.run("runs", 1, "-o", "json").json["kinds"]
    assert [(each["resource"], each["objects"]) for each in kinds] == [("pods", 2)]
    assert "require-tier" in history.run("runs", 1).stdout


def test_a_failed_run_does_not_freshen_old_results(local, proxy):
    scan = "scan", local.write("policy.yaml", require_label()), "--cluster"
    local.environment["KUBECONFIG"] = str(proxy.kubeconfig)
    local.run(*scan)
    (before,) = local.rows("SELECT * FROM v_clusters")

    proxy.on("GET", "", answer(401), times=ALWAYS)
    assert local.run(*scan).status == 2

    (after,) = local.rows("SELECT * FROM v_clusters")
    assert after.status == "failed"
    assert (after.complete_at, after.stale_at) == (before.complete_at, before.stale_at)
