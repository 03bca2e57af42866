"""Commands that are interrupted, or overtaken by a newer run."""

import signal

import pytest

from tests.support.disturbance import LOOK_UP, MID_LIST
from tests.support.samples import pod
from tests.support.shop import SHOP, shop_policies, views

RUNS = "SELECT status FROM v_runs ORDER BY id"


def command(installation, proxy):
    policies = installation.write("shop.yaml", *shop_policies())
    return "scan", policies, "--cluster", "--kubeconfig", proxy.kubeconfig


@pytest.mark.parametrize(
    ("how", "point", "status", "reason"),
    [
        (signal.SIGINT, MID_LIST, 130, "the command was interrupted"),
        (signal.SIGTERM, LOOK_UP, 130, "the command was interrupted"),
        (signal.SIGKILL, LOOK_UP, -signal.SIGKILL, "the command was killed before it finished"),
    ],
    ids=["SIGINT", "SIGTERM", "SIGKILL"],
)
def test_an_interrupted_run_is_failed(local, proxy, undisturbed, how, point, status, reason):
    scan, hold = command(local, proxy), proxy.hold(point)
    process = local.spawn(*scan)
    hold.await_arrival()
    process.popen.send_signal(how)

    assert process.popen.wait(60) == status
    assert "Traceback" not in local.logs()
    assert local.column(RUNS) == ["running" if how == signal.SIGKILL else "failed"]
    assert local.column("PRAGMA integrity_check") == ["ok"]
    assert local.run(*scan).status == 1
    assert (local.column(RUNS), local.gaps(1)) == (["failed", "complete"], [reason])
    assert views(local, "test") == undisturbed


@pytest.fixture
def change_the_shop(control_plane):
    """Calling it mends one Pod, deletes a second and creates a third."""
    for name in ("a-mended", "a-deleted"):
        control_plane.create(pod(name, SHOP))

    def change():
        control_plane.patch("v1", "Pod", SHOP, "a-mended", {"metadata": {"labels": {"team": "x"}}})
        control_plane.delete("v1", "Pod", SHOP, "a-deleted")
        control_plane.create(pod("a-created", SHOP))

    yield change
    for name in ("a-mended", "a-deleted", "a-created"):
        control_plane.delete("v1", "Pod", SHOP, name)


def team_results(found):
    return {row[6]: row[2] for row in found["v_results"] if row[0] == "require-team"}


def test_an_older_command_never_overwrites_a_newer_one(on_each_database, proxy, change_the_shop):
    installation, hold = on_each_database, proxy.hold(MID_LIST)
    older = installation.spawn(*command(installation, proxy))
    hold.await_arrival()
    change_the_shop()
    installation.run(*command(installation, proxy))
    newest = views(installation, "test")
    hold.release()

    assert older.popen.wait(60) == 1
    assert views(installation, "test") == newest
    results = team_results(newest)
    assert [results.get(f"a-{e}") for e in ("mended", "deleted", "created")] == [
        "pass",
        None,
        "fail",
    ]


def test_an_older_run_of_workers_never_overwrites_a_newer_one(running, proxy, change_the_shop):
    hold = proxy.hold(MID_LIST)
    older = running.send("backscan.scan").get(timeout=60)
    hold.await_arrival()
    change_the_shop()
    newer = running.call("backscan.scan")
    newest = views(running, proxy.name)
    hold.release()

    assert running.await_run(older).status == "complete"
    assert views(running, proxy.name) == newest
    assert team_results(newest)["a-mended"] == "pass"
    latest = "SELECT last_run FROM v_clusters WHERE cluster = :name"
    assert running.column(latest, name=proxy.name) == [newer.id]


def test_a_run_that_yielded_to_a_failed_one_is_not_complete(local, proxy):
    scan, listing, judging = command(local, proxy), proxy.hold(MID_LIST), proxy.hold(LOOK_UP)
    older = local.spawn(*scan)
    listing.await_arrival()
    newer = local.spawn(*scan)
    judging.await_arrival()
    newer.popen.send_signal(signal.SIGINT)
    newer.popen.wait(60)
    listing.release()

    assert older.popen.wait(60) == 3
    assert local.gaps(1) == ["run 2 overtook this one and then failed"]
