"""Workers and schedulers that are killed, stopped or doubled."""

import signal

import pytest

from scripts.servers.processes import wait_until
from scripts.servers.proxy import ALWAYS
from tests.support.disturbance import (
    DISCOVERY,
    LOOK_UP,
    MID_LIST,
    age_work,
    kill_children,
)
from tests.support.samples import require_label
from tests.support.shop import views


def repeat_leased_steps(fleet):
    """What a sweep does, without the wait for one."""
    age_work(fleet)
    for work in fleet.column("SELECT id FROM work WHERE leased_until IS NOT NULL"):
        fleet.send("backscan.internal.perform", work=work)


def test_a_killed_pool_child_loses_nothing(shop, proxy, undisturbed):
    worker, holds = shop.start_worker(), [proxy.hold(e) for e in (DISCOVERY, MID_LIST, LOOK_UP)]
    run = shop.send("backscan.scan").get(timeout=60)
    for hold in holds:
        hold.await_arrival()
        kill_children(worker)
        repeat_leased_steps(shop)

    assert shop.await_run(run).status == "complete"
    assert views(shop, "prod") == undisturbed
    assert shop.rows("SELECT id FROM chunks UNION SELECT id FROM work") == []
    assert "internal error" not in shop.logs()


def test_a_killed_worker_is_replaced_once_its_lease_runs_out(shop, proxy, undisturbed):
    worker, hold = shop.start_worker(), proxy.hold(MID_LIST)
    run = shop.send("backscan.scan").get(timeout=60)
    hold.await_arrival()
    worker.stop()
    shop.start_worker()

    assert shop.await_run(run).status == "complete"
    assert views(shop, "prod") == undisturbed


def test_a_step_that_keeps_killing_its_worker_is_given_up(shop, proxy):
    worker, hold = shop.start_worker(), proxy.hold(MID_LIST, ALWAYS)
    run = shop.send("backscan.scan").get(timeout=60)
    for attempt in range(1, 5):
        hold.await_arrival(attempt)
        kill_children(worker)
        repeat_leased_steps(shop)

    assert shop.await_run(run).status == "partial"
    assert shop.gaps(run) == [
        "could not list pods: the list step was given up after 4 attempts: its worker died"
    ]
    assert hold.arrivals == 4
    assert shop.column("SELECT DISTINCT kind FROM v_results") == ["ConfigMap"]


def test_a_request_outlives_its_process_but_not_for_ever(shop, proxy):
    shop.configure(clusters=[proxy.settings(installed_policies=True)])
    worker, hold = shop.start_worker(), proxy.hold(DISCOVERY, ALWAYS)
    request = shop.send("backscan.scan")
    for attempt in range(1, 5):
        hold.await_arrival(attempt)
        kill_children(worker)

    with pytest.raises(Exception, match="given up after 4 attempts"):
        request.get(timeout=60)


def test_an_attempt_that_lost_its_lease_writes_nothing(running, proxy, undisturbed):
    hold = proxy.hold(MID_LIST)
    run = running.send("backscan.scan").get(timeout=60)
    hold.await_arrival()
    repeat_leased_steps(running)
    assert running.await_run(run).status == "complete"

    hold.release()
    running.await_log("step left to another attempt")
    assert views(running, proxy.name) == undisturbed
    assert running.rows("SELECT id FROM chunks") == []


def test_messages_delivered_twice_do_their_work_once(running, proxy, undisturbed):
    hold = proxy.hold(MID_LIST)
    run = running.send("backscan.scan", task_id="twice").get(timeout=60)
    hold.await_arrival()
    (listing,) = running.column("SELECT id FROM work WHERE step = 'list'")
    for work in range(listing - 3, listing + 6):
        running.send("backscan.internal.perform", work=work)
    running.send("backscan.scan", task_id="twice")
    # One process takes its messages in order, so this one is answered after the repeats.
    running.send("backscan.scan_policy", policy="pin-images", run=run).get(timeout=60)
    hold.release()

    assert running.await_run(run).status == "complete"
    assert views(running, proxy.name) == undisturbed
    assert running.column("SELECT id FROM v_runs WHERE cluster = :name", name=proxy.name) == [run]
    assert len(proxy.seen("GET", r"/pods\?")) == 3


def test_sigterm_lets_the_worker_finish_its_steps(shop, proxy, undisturbed):
    shop.configure(clusters=[proxy.settings(name=name) for name in ("listing", "judging")])
    worker, holds, runs = shop.start_worker(), [], []
    for cluster, point in (("listing", MID_LIST), ("judging", LOOK_UP)):
        holds.append(proxy.hold(point))
        runs.append(shop.send("backscan.scan", cluster=cluster).get(timeout=60))
        holds[-1].await_arrival()
    begun = set(shop.column("SELECT id FROM work WHERE leased_until IS NOT NULL"))
    worker.popen.send_signal(signal.SIGTERM)
    shop.start_worker()
    assert worker.popen.poll() is None
    for hold in holds:
        hold.release()

    assert worker.popen.wait(60) == 0
    assert len(begun) == 2
    assert begun.isdisjoint(shop.column("SELECT id FROM work"))
    assert [shop.await_run(run).status for run in runs] == ["complete", "complete"]
    assert views(shop, "listing") == views(shop, "judging") == undisturbed


def test_two_schedulers_open_one_run_and_none_behind_a_slow_one(shop, proxy, undisturbed):
    hold = proxy.hold(MID_LIST)
    schedulers = [shop.spawn("scheduler") for _ in range(2)]
    shop.start_worker()
    hold.await_arrival()
    wait_until(lambda: shop.logs().count("scheduler ready") == 2, "both schedulers")

    # Every policy is due again. The new one's run shows that the schedulers have looked.
    shop.rows("UPDATE slots SET slot = slot - interval '3 years'")
    shop.write("policies/more.yaml", require_label("tier", "Service", "shop"))
    shop.await_run(2)
    assert shop.column("SELECT name FROM jobs WHERE run_id > 1") == ["require-tier"]

    hold.release()
    assert [shop.await_run(run).status for run in (1, 3)] == ["complete", "complete"]
    for scheduler in schedulers:
        scheduler.popen.send_signal(signal.SIGTERM)
    assert [scheduler.popen.wait(60) for scheduler in schedulers] == [0, 0]
    assert shop.column("SELECT count(*) FROM v_runs") == [3]
    assert views(shop, "prod") == undisturbed
