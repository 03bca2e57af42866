"""Redis and PostgreSQL go away in the middle of a run."""

import pytest

import backscan_tasks
from scripts.servers.stores import PostgresServer, RedisServer
from tests.support.disturbance import LOOK_UP, MID_LIST, age_work
from tests.support.shop import views


@pytest.fixture(scope="module")
def redis_server(binaries):
    with RedisServer(binaries) as server:
        yield server


@pytest.fixture(scope="module")
def postgres_server(binaries):
    with PostgresServer(binaries) as server:
        yield server


def test_redis_restarts_empty(shop, proxy, redis_server, undisturbed):
    hold = proxy.hold(LOOK_UP)
    shop.start_scheduler()
    shop.start_worker()
    hold.await_arrival()
    redis_server.stop()
    shop.await_log("cannot use the broker")
    hold.release()
    redis_server.start()

    assert shop.await_run(1).status == "complete"
    assert views(shop, "prod") == undisturbed
    assert shop.call("backscan.scan").status == "complete"
    assert [each.popen.poll() for each in shop.processes] == [None, None]


def test_postgresql_crashes_and_a_request_waits_for_it(shop, proxy, postgres_server, undisturbed):
    hold = proxy.hold(MID_LIST)
    shop.start_scheduler()
    shop.start_worker()
    hold.await_arrival()
    postgres_server.stop()
    hold.release()
    shop.await_log("step failed and will be tried again")
    request = shop.send("backscan.scan", namespace="default")
    shop.await_log("request will be tried again")
    postgres_server.start()
    age_work(shop)

    assert shop.await_run(1).status == "complete"
    assert shop.await_run(request.get(timeout=60)).status == "complete"
    assert views(shop, "prod") == undisturbed
    assert [each.popen.poll() for each in shop.processes] == [None, None]


def test_a_recorded_request_outlives_redis(shop, redis_server, undisturbed, monkeypatch):
    monkeypatch.setenv("BACKSCAN_DATABASE_URL", shop.database_url)
    asked = backscan_tasks.request("scan", cluster="prod")
    with pytest.raises(TimeoutError):
        asked.wait(0)
    redis_server.stop()
    redis_server.start()
    shop.start_worker()

    assert [(run["status"], run["gaps"]) for run in asked.wait(120)] == [("complete", [])]
    assert len(asked.results()) == len(undisturbed["v_results"])

    done = shop.run("request", "scan", "--policy", "pin-images", "--wait", "-o", "json")
    assert (done.status, done.json["summary"]["fail"], done.json["summary"]["pass"]) == (1, 4, 8)
    refused = shop.run("request", "--policy", "no-such", "--wait")
    assert (refused.status, "no policy named 'no-such'" in refused.stderr) == (2, True)
