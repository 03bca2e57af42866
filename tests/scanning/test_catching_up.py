"""Catch-ups against a real API server, with their steps put in chosen orders."""

import base64
import json
from collections import Counter

import pytest

from backscan.cluster.catalog import ResourceType
from backscan.cluster.live import watching
from backscan.cluster.live.cluster import LiveCluster
from backscan.errors import ListingExpiredError
from backscan_tasks.pipeline.steps import StepName
from backscan_tasks.runs.lifecycle import fail_run
from backscan_worker.metrics import FleetMetrics
from scripts.servers.control_plane import rule
from scripts.servers.proxy import ALWAYS, answer, stall
from tests.support.catching_up import by_hand
from tests.support.samples import config_map, deployment, owned, pod, require_label, resource

CONFIG_MAPS = ResourceType("", "v1", "ConfigMap", "configmaps", namespaced=True)
LISTING = r"\?limit="
EXPIRED = {"type": "ERROR", "object": {"kind": "Status", "code": 410}}


@pytest.fixture
def hand(local, proxy, monkeypatch):
    with by_hand(local, proxy.kubeconfig, monkeypatch) as made:
        yield made


def label(plane, kind, namespace, name, **labels):
    plane.patch("v1", kind, namespace, name, {"metadata": {"labels": labels}})


def start(hand, plane, namespace, *names):
    """Failing ConfigMaps, scanned."""
    for name in names:
        plane.create(config_map(name, namespace))
    hand.site.write("policies/all.yaml", require_label(kind="ConfigMap", namespace=namespace))
    return hand.scan()


def assert_tally_is_true(site):
    latest = "SELECT run FROM v_tallies ORDER BY finished_at DESC LIMIT 1"
    tally = site.rows(f'SELECT result, "count" FROM v_tallies WHERE run = ({latest})')
    assert +Counter(dict(tally)) == Counter(site.column("SELECT result FROM v_results"))


def test_changes_are_reflected_with_no_listing_and_no_trail_of_runs(
    on_each_database, control_plane, namespace, proxy, monkeypatch
):
    site, plane = on_each_database, control_plane
    with by_hand(site, proxy.kubeconfig, monkeypatch) as hand:
        scan = start(hand, plane, namespace, "fixed", "deleted", "again", "untouched")
        scanned, listings = hand.state(), len(proxy.seen("GET", LISTING))

        assert hand.catch_up() == 0
        assert site.column("SELECT id FROM v_runs") == [scan]
        quiet = hand.state().refreshed_at

        plane.create(config_map("new", namespace))
        label(plane, "ConfigMap", namespace, "fixed", team="a")
        for name in ("deleted", "again"):
            plane.delete("v1", "ConfigMap", namespace, name)
        uid = plane.create(config_map("again", namespace))["metadata"]["uid"]
        hand.catch_up()

        assert hand.failing() == ["again", "new", "untouched"]
        ended = site.rows("SELECT name, resolution FROM v_findings WHERE resolved_at IS NOT NULL")
        assert dict(ended) == {"fixed": "fixed", "deleted": "deleted"}
        assert site.column("SELECT uid FROM v_policy_reports WHERE name = 'again'") == [uid]
        assert_tally_is_true(site)

        label(plane, "ConfigMap", namespace, "new", team="a")
        last = hand.catch_up()

        assert_tally_is_true(site)
        runs = site.rows("SELECT id, started_by, status FROM v_runs ORDER BY id")
        assert runs == [(scan, "task", "complete"), (last, "change", "complete")]
        assert len(proxy.seen("GET", LISTING)) == listings
        state = hand.state()
        assert state[:7] == scanned[:7]
        assert state.refreshed_at > quiet
        assert state.refresh_problem == ""


def test_an_older_scan_yields_only_the_objects_that_a_catch_up_names(
    hand, control_plane, namespace
):
    plane = control_plane
    start(hand, plane, namespace, "fixed", "deleted", "untouched")
    hand.site.write("policies/more.yaml", require_label("tier", "ConfigMap", namespace))
    older = hand.perform(hand.open_scan(), StepName.SURVEY, StepName.LIST)
    label(plane, "ConfigMap", namespace, "fixed", team="a", tier="b")
    plane.delete("v1", "ConfigMap", namespace, "deleted")

    hand.catch_up()
    hand.perform(older)

    assert hand.failing() == ["untouched", "untouched"]
    assert hand.state().status == "complete"
    assert_tally_is_true(hand.site)


def test_no_event_is_lost_between_runs_that_overlap_or_fail(hand, control_plane, namespace):
    plane, database = control_plane, hand.runtime.database
    start(hand, plane, namespace, "a")
    older = hand.open_scan()
    label(plane, "ConfigMap", namespace, "a", team="x")
    hand.catch_up()
    label(plane, "ConfigMap", namespace, "a", team=None)
    # It lists the later state, and yields all the same.
    hand.perform(older)
    refreshed_at = hand.state().refreshed_at

    fail_run(database, hand.follower.catch_up(), "its worker died")

    state = hand.state()
    assert (state.status, state.refreshed_at) == ("complete", refreshed_at)
    assert state.refresh_problem == "its worker died"

    overtaken = hand.follower.catch_up()
    newer = hand.perform(hand.open_scan(), StepName.SURVEY, StepName.LIST)
    hand.perform(overtaken)
    fail_run(database, newer, "its worker died")
    assert hand.failing() == []

    hand.catch_up()
    assert hand.failing() == ["a"]


def test_a_kind_is_listed_again_when_its_events_are_gone(hand, control_plane, namespace, proxy):
    start(hand, control_plane, namespace, "old")
    control_plane.delete("v1", "ConfigMap", namespace, "old")
    control_plane.create(config_map("new", namespace))
    proxy.on("GET", r"/configmaps\?watch", answer(200, EXPIRED), times=2)

    hand.catch_up()
    assert hand.failing() == ["new"]

    assert hand.catch_up() == 0
    assert "no watch of configmaps has worked" in hand.state().refresh_problem
    assert hand.catch_up() == 0
    assert hand.state().refresh_problem == ""
    assert len(proxy.seen("GET", "/configmaps" + LISTING)) == 2


def test_a_relabelled_namespace_has_its_objects_judged_again(hand, control_plane, namespace, proxy):
    policy = require_label(kind="ConfigMap")
    selector = {"matchLabels": {"audit": namespace}}
    policy["spec"]["rules"][0]["match"]["any"][0]["resources"]["namespaceSelector"] = selector
    hand.site.write("policies/all.yaml", policy)
    control_plane.create(config_map("a", namespace))
    hand.scan()

    label(control_plane, "Namespace", "", namespace, audit=namespace)
    hand.catch_up()
    assert hand.failing() == ["a"]

    control_plane.patch("v1", "Namespace", "", namespace, {"metadata": {"annotations": {"a": "b"}}})
    assert hand.catch_up() == 0
    assert len(proxy.seen("GET", f"/{namespace}/configmaps{LISTING}")) == 1


def test_secrets_health_and_workloads_follow_too(hand, control_plane, namespace):
    site, plane = hand.site, control_plane
    check = {"apiVersion": "v1", "kind": "ConfigMap", "current": "data.mode == 'ready'"}
    kinds = ("Secret", "Pod", "Deployment")
    policies = [require_label(e.lower(), e, namespace) for e in kinds]
    site.write("policies/all.yaml", *policies)
    site.write("policies/health.yaml", {"healthCheckExprs": [check]})
    plane.create(config_map("gone", namespace))
    plane.create(owned(deployment("inner", namespace), "Widget", "outer", "example.com/v1"))
    hand.scan()
    data = {"password": base64.b64encode(b"hunter2").decode()}
    plane.create(resource("v1", "Secret", "login", namespace, data=data))
    plane.create(config_map("new", namespace, {"mode": "ready"}))
    plane.create(owned(pod("cart", namespace), "Deployment", "inner"))
    plane.delete("v1", "ConfigMap", namespace, "gone")

    run = hand.perform(hand.follower.catch_up(), StepName.SURVEY, StepName.LIST)
    chunked = site.column("SELECT kind FROM listings l JOIN chunks c ON c.listing_id = l.id")
    hand.perform(run)

    assert sorted(chunked) == ["ConfigMap", "Pod"]
    assert hand.failing() == ["cart", "inner", "login"]
    assert site.column("SELECT workload_name FROM v_results WHERE name = 'cart'") == ["outer"]
    health = "SELECT name, status FROM v_health WHERE namespace = :n AND kind = 'ConfigMap'"
    assert site.rows(health, n=namespace) == [("new", "Current")]


def test_without_the_watch_verb_it_keeps_to_the_schedule(hand, control_plane, namespace, proxy):
    account = control_plane.account(rule("get list"))
    hand.site.configure(proxy.kubeconfig_for(account))
    start(hand, control_plane, namespace)
    control_plane.create(config_map("new", namespace))

    assert hand.catch_up() == 0

    state = hand.state()
    assert (state.status, state.refreshed_at) == ("complete", None)
    assert state.refresh_problem.startswith("backscan may not watch configmaps, namespaces")
    assert len(proxy.seen("GET", "/configmaps" + LISTING)) == 1
    metrics = {each.name: each.samples for each in FleetMetrics(hand.runtime).collect()}
    assert metrics["backscan_cluster_refresh_failing"][0].value == 1

    checks = hand.site.run("doctor", "-o", "json").json["checks"]
    rbac, freshness = (e for e in checks if e["status"] == "warning" and e["cluster"])
    assert freshness["message"] == state.refresh_problem
    assert rbac["rules"] == [rule("watch", "configmaps namespaces", "")]
    account.grant(*rbac["rules"])
    hand.catch_up()
    assert (hand.failing(), hand.state().refresh_problem) == (["new"], "")


def test_another_cluster_under_the_name_changes_nothing(hand, control_plane, namespace):
    start(hand, control_plane, namespace)
    hand.site.rows("UPDATE clusters SET uid = 'another'")
    control_plane.create(config_map("new", namespace))

    assert hand.catch_up() == 0
    assert "another cluster" in hand.state().refresh_problem

    assert hand.site.run("rebind", "prod").status == 0
    hand.catch_up()
    assert hand.failing() == ["new"]


def test_a_lasting_gap_is_retried_and_then_shown(hand, control_plane, namespace, proxy):
    policy = require_label(kind="ConfigMap", namespace=namespace)
    look_up = {"name": "other", "configMap": {"name": "other", "namespace": namespace}}
    checked = policy["spec"]["rules"][0]
    checked["context"] = [look_up]
    checked["validate"]["pattern"]["metadata"]["labels"]["team"] = "{{ other.data.mode }}"
    hand.site.write("policies/all.yaml", policy)
    hand.scan()
    control_plane.create(config_map("other", namespace))
    proxy.on("GET", "/configmaps/other", answer(403), times=ALWAYS)

    states = [(hand.catch_up(), hand.state().status)[1] for _ in range(3)]

    assert states == ["complete", "complete", "partial"]
    assert hand.catch_up() == 0


def test_a_watch_follows_bookmarks_and_backlogs_within_its_size(
    control_plane, namespace, proxy, monkeypatch
):
    monkeypatch.setattr(watching, "WATCH_SECONDS", 1)
    control_plane.create(config_map("first", namespace))
    versions = []
    with LiveCluster(proxy.kubeconfig) as cluster:
        list(cluster.pages(CONFIG_MAPS, namespace, on_version=versions.append))
        control_plane.create(config_map("here", namespace))
        metadata = {"name": "first", "namespace": namespace, "resourceVersion": versions[0]}
        event = json.dumps({"type": "DELETED", "object": {"metadata": metadata}}) + "\n"
        proxy.on("GET", "watch=", answer(200, 500 * event.encode()))

        changes = cluster.changes_since(CONFIG_MAPS, namespace, versions[0])

        listed = next(cluster.pages(CONFIG_MAPS, namespace))[1]
        assert changes.objects == {(namespace, "first"): [], (namespace, "here"): [listed]}

        bookmark = {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "77"}}}
        proxy.on("GET", "watch=", answer(200, bookmark))
        assert cluster.changes_since(CONFIG_MAPS, namespace, "7") == watching.Changes("77")

        monkeypatch.setattr(watching, "MOST_BYTES", 100)
        with pytest.raises(ListingExpiredError):
            cluster.changes_since(CONFIG_MAPS, namespace, versions[0])
        assert cluster.get(CONFIG_MAPS, namespace, "here")


def test_a_scheduler_and_a_worker_keep_up_beside_a_silent_cluster(
    fleet, control_plane, namespace, proxy
):
    clusters = [
        {"name": "silent", "kubeconfig": str(proxy.kubeconfig)},
        {"name": "prod", "kubeconfig": str(control_plane.kubeconfig)},
    ]
    fleet.configure(clusters=clusters, refresh_seconds=1)
    fleet.write("policies/all.yaml", require_label(kind="ConfigMap", namespace=namespace))
    proxy.on("GET", "watch=", stall, times=ALWAYS)
    fleet.start_worker()
    fleet.start_scheduler()
    fleet.await_run(1), fleet.await_run(2)

    control_plane.create(config_map("new", namespace))

    found = "SELECT cluster FROM v_findings WHERE name = 'new'"
    assert fleet.await_rows(found) == [("prod",)]
    fresh = fleet.await_rows("SELECT cluster FROM v_clusters WHERE refreshed_at IS NOT NULL")
    assert fresh == [("prod",)]
