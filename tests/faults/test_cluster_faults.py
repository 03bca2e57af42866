"""The API server misbehaves, under a worker and under a command."""

import json
import sys
from functools import partial
from typing import NamedTuple

import pytest

from backscan.cluster.live.calls import TimeLimits
from backscan.objects import ref_of
from scripts.servers.control_plane import rule
from scripts.servers.processes import free_port, wait_until
from scripts.servers.proxy import ALWAYS, answer, drop, stall
from tests.support.disturbance import DISCOVERY, LOOK_UP, MID_LIST, PagingProxy
from tests.support.samples import dead_api_service, pod, require_label
from tests.support.shop import SHOP, views

READ_ALL = rule("get list")
EXIT_STATUS = {"complete": 1, "partial": 3, "failed": 2}


class Ending(NamedTuple):
    status: str
    gaps: str
    views: dict


@pytest.fixture(params=["worker", "command"])
def scan(request, running, proxy):
    """Scans the proxy's cluster with the stored policies."""

    def run(kubeconfig=proxy.kubeconfig):
        running.configure(clusters=[proxy.settings(kubeconfig)])
        if request.param == "worker":
            ended = running.call("backscan.scan")
        else:
            options = ("--kubeconfig", kubeconfig, "--name", proxy.name)
            done = running.run("scan", "--cluster", *options)
            ended = running.rows("SELECT * FROM v_runs ORDER BY id DESC")[0]
            assert done.status == EXIT_STATUS[ended.status], done.stderr
            shown = " ".join((done.stdout + done.stderr).split())
            assert all(gap in shown for gap in running.gaps(ended.id))
        return Ending(ended.status, "\n".join(running.gaps(ended.id)), views(running, proxy.name))

    return run


@pytest.fixture
def impatient(monkeypatch):
    """For commands only, which run in this process."""
    monkeypatch.setattr(
        "backscan.cluster.live.cluster.TimeLimits", partial(TimeLimits, silence=2, attempts=2)
    )


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(answer(429, headers={"Retry-After": "0"}), id="throttled"),
        pytest.param(answer(500), id="server-error"),
        pytest.param(answer(410), id="expired-listing"),
        pytest.param(drop, id="dropped-connection"),
    ],
)
def test_a_passing_fault_in_mid_list_changes_nothing(scan, proxy, undisturbed, fault):
    proxy.on("GET", MID_LIST, fault, times=2, after=1)

    assert scan() == ("complete", "", undisturbed)
    assert len(proxy.seen("GET", r"/pods\?")) >= 5


@pytest.mark.parametrize(
    ("point", "fault", "reason"),
    [
        (MID_LIST, answer(503, headers={"Retry-After": "600"}), "could not list pods: cannot"),
        (MID_LIST, answer(410), "the listing expired before its last page"),
        (LOOK_UP, answer(429, headers={"Retry-After": "600"}), "some pods were not judged"),
    ],
    ids=["unavailable", "always-expired", "look-up"],
)
def test_a_lasting_fault_resolves_nothing(scan, proxy, undisturbed, point, fault, reason):
    scan()
    proxy.on("GET", point, fault, times=ALWAYS)
    proxy.requests.clear()
    ending = scan()

    assert (ending.status, ending.views) == ("partial", undisturbed)
    assert reason in ending.gaps
    assert len(proxy.seen("GET", LOOK_UP)) <= 1


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("scan", ["command"], indirect=True)
def test_a_stall_is_timed_out(scan, proxy, undisturbed):
    proxy.on("GET", MID_LIST, stall)
    assert scan() == ("complete", "", undisturbed)

    proxy.on("GET", MID_LIST, stall, times=ALWAYS)
    ending = scan()
    assert (ending.status, ending.views) == ("partial", undisturbed)
    assert "timed out waiting for the answer" in ending.gaps


@pytest.mark.parametrize("scan", ["worker"], indirect=True)
def test_the_server_goes_away_in_mid_run(scan, proxy, undisturbed):
    scan()
    proxy.on("GET", r"/configmaps\?", lambda exchange: (proxy.close(), exchange.hang_up()))
    ending = scan()

    assert (ending.status, ending.views) == ("partial", undisturbed)
    assert "the remaining kinds were not listed" in ending.gaps


def test_a_token_that_expires_in_mid_list(scan, proxy, control_plane, undisturbed, tmp_path):
    token = tmp_path / "token"
    token.write_text(control_plane.token)
    kubeconfig = control_plane.write_kubeconfig({"tokenFile": str(token)}, server=proxy.url)

    def expire(exchange, successor):
        exchange.asked.headers["Authorization"] = "Bearer expired-token"
        token.write_text(successor)

    proxy.on("GET", MID_LIST, partial(expire, successor=control_plane.token))
    assert scan(kubeconfig) == ("complete", "", undisturbed)

    proxy.on("GET", MID_LIST, partial(expire, successor="expired-token"))
    ending = scan(kubeconfig)
    assert (ending.status, ending.views) == ("partial", undisturbed)
    assert "the server rejected the credentials" in ending.gaps
    assert "expired-token" not in ending.gaps


def test_a_failing_plugin_fails_the_run_and_sends_nothing(scan, proxy, control_plane, undisturbed):
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": sys.executable,
        "args": ["-c", "raise SystemExit('please log in')"],
        "interactiveMode": "Never",
    }
    scan()
    proxy.requests.clear()
    ending = scan(control_plane.write_kubeconfig({"exec": plugin}, server=proxy.url))

    assert (ending.status, ending.views, proxy.requests) == ("failed", undisturbed, [])
    assert "exited with status 1: please log in" in ending.gaps


@pytest.fixture
def dead_api(control_plane):
    group = "metrics.k8s.io"
    accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"

    def discovery():
        return json.dumps(control_plane.request("GET", "/apis", accept=accept))

    service = control_plane.create(dead_api_service(group))
    wait_until(lambda: '"Stale"' in discovery(), "the dead API to show")
    yield group
    control_plane.delete(*ref_of(service))
    wait_until(lambda: '"Stale"' not in discovery(), "the dead API to go")


def test_a_dead_aggregated_api_is_a_gap_only_for_policies_that_may_select_from_it(
    scan, running, undisturbed, dead_api
):
    assert scan() == ("complete", "", undisturbed)

    path = running.write("policies/more.yaml", require_label("tier", f"{dead_api}/*/*"))
    try:
        ending = scan()
    finally:
        path.unlink()
    assert (ending.status, ending.views) == ("partial", undisturbed)
    assert ending.gaps.startswith(f"policy require-tier: the API group {dead_api} does not answer")


def test_a_comparison_is_incomplete_while_an_api_is_dead(local, control_plane, dead_api):
    policy = local.write("policy.yaml", require_label(), require_label("tier", "PodMetrics"))
    source = ("--cluster", "--kubeconfig", control_plane.kubeconfig)

    done = local.run("compare", policy, "--with", policy, *source)

    assert done.status == 3
    assert f"{dead_api} does not answer" in done.stdout


def test_a_forbidden_kind_keeps_its_findings(scan, proxy, control_plane, undisturbed):
    account = control_plane.account(READ_ALL)
    control_plane.create(pod("short-lived", SHOP))
    try:
        before = scan(proxy.kubeconfig_for(account))
    finally:
        control_plane.delete("v1", "Pod", SHOP, "short-lived")

    account.grant(rule("get list", "configmaps namespaces"))
    ending = scan(proxy.kubeconfig_for(account))
    assert (ending.status, ending.views) == ("partial", before.views)
    assert "forbidden to list pods" in ending.gaps

    account.grant(READ_ALL)
    assert scan(proxy.kubeconfig_for(account)).views["v_results"] == undisturbed["v_results"]


def test_a_forbidden_look_up_is_an_error_and_never_a_pass(scan, proxy, control_plane):
    ending = scan(proxy.kubeconfig_for(control_plane.account(rule("list"))))

    assert ending.status == "partial"
    assert "forbidden to get configmaps" in ending.gaps
    assert {row[2] for row in ending.views["v_results"] if row[0] == "obey-limits"} == {"error"}


@pytest.mark.parametrize("point", [DISCOVERY, MID_LIST], ids=["survey", "listing"])
def test_a_stalled_cluster_and_a_dead_one_hold_up_no_other(
    running, proxy, control_plane, undisturbed, point
):
    nowhere = control_plane.write_kubeconfig({}, server=f"https://127.0.0.1:{free_port()}")
    with PagingProxy(control_plane) as slow:
        hold = slow.hold(point, ALWAYS)
        dead = {"name": "dead", "kubeconfig": str(nowhere)}
        running.configure(clusters=[slow.settings(), dead, proxy.settings()])
        stalled, down, healthy = running.send("backscan.scan").get(timeout=60)

        assert running.await_run(healthy).status == "complete"
        assert views(running, proxy.name) == undisturbed
        hold.await_arrival()
        assert running.column("SELECT status FROM v_runs WHERE id = :id", id=stalled) == ["running"]
        hold.release()
        assert running.await_run(stalled).status == "complete"
        assert views(running, slow.name) == undisturbed
    assert running.await_run(down).status == "failed"
    assert "cannot connect" in running.gaps(down)[0]


def test_a_failing_look_up_costs_only_the_policy_that_asked(scan, running, proxy, undisturbed):
    proxy.on("GET", LOOK_UP, answer(503, headers={"Retry-After": "600"}), times=ALWAYS)

    ending = scan()

    others = [row for row in undisturbed["v_results"] if row[0] != "obey-limits"]
    assert (ending.status, ending.views["v_results"]) == ("partial", others)
    query = "SELECT policy FROM v_jobs WHERE cluster = :name AND status <> 'complete'"
    assert running.column(query, name=proxy.name) == ["obey-limits"]


def test_a_job_ends_when_its_own_kinds_are_done(running, proxy):
    hold = proxy.hold(MID_LIST)
    run = running.send("backscan.scan").get(timeout=60)
    hold.await_arrival()

    ended = "SELECT policy, status FROM v_jobs WHERE run = :run AND status <> 'running'"
    assert running.rows(ended, run=run) == [("require-owner", "complete")]
    for wrong in ({"policy": "no-such"}, {"policy": "pin-images", "cluster": "elsewhere"}):
        with pytest.raises(Exception, match="has no scan job"):
            running.send("backscan.scan_policy", run=run, **wrong).get(timeout=60)
    hold.release()
    assert running.await_run(run).status == "complete"


@pytest.mark.parametrize(
    ("point", "count"), [(DISCOVERY, 10), (LOOK_UP, 6)], ids=["survey", "look-up"]
)
def test_many_stalled_clusters_hold_up_no_other(running, proxy, control_plane, point, count):
    with PagingProxy(control_plane) as slow:
        hold = slow.hold(point, ALWAYS)
        stalled = [slow.settings(name=f"{slow.name}-{number}") for number in range(count)]
        running.configure(clusters=[*stalled, proxy.settings()])
        *others, healthy = running.send("backscan.scan").get(timeout=60)

        assert running.await_run(healthy).status == "complete"
        waiting = running.column("SELECT id FROM v_runs WHERE status = 'running'")
        assert sorted(waiting) == others
        hold.release()
        assert {running.await_run(each).status for each in others} == {"complete"}
