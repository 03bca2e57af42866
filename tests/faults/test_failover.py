"""Redis changes its master under a running worker."""

import pytest
from celery import Celery
from redis import Redis

from backscan_worker.broker import BrokerError, Queue
from backscan_worker.dashboard.sessions import Sessions
from scripts.servers.processes import LOOPBACK, free_port
from scripts.servers.stores import RedisServer
from tests.support.sentinel import PASSWORD, SENTINEL_PASSWORD, sentinel_group

BROKER = "BACKSCAN_BROKER_URL"


def service_checks(installation):
    checks = installation.run("doctor", "-o", "json").json["checks"]
    return [each["status"] for each in checks if each["check"] in ("broker", "workers")]


def test_a_worker_outlives_a_read_only_spell_and_ignores_celerys_variables(shop, binaries):
    with RedisServer(binaries) as server, Redis.from_url(server.url) as redis:
        shop.environment[BROKER] = server.url
        for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
            shop.environment[f"CELERY_{name}"] = f"redis://{LOOPBACK}:{free_port()}/0"
        worker = shop.start_worker()

        redis.replicaof(LOOPBACK, free_port())
        worker.wait_until(lambda: "read only replica" in shop.logs())
        with pytest.raises(BrokerError, match="read only replica"):
            Queue(server.url).depth()
        redis.replicaof("NO", "ONE")

        assert shop.call("backscan.scan").status == "complete"
        assert service_checks(shop) == ["ok", "ok"]
        assert worker.popen.poll() is None


def test_everything_follows_sentinel_to_the_new_master(shop, binaries):
    with sentinel_group(binaries) as (url, fail_over):
        shop.environment[BROKER] = url
        worker = shop.start_worker()
        sessions = Sessions(b"key", url)
        cookie = sessions.begin(b"token")

        fail_over()

        with Celery(set_as_current=False, changes=Queue(url).celery_settings) as client:
            run_id = client.send_task("backscan.scan").get(timeout=60)
        assert shop.await_run(run_id).status == "complete"
        assert sessions.token_of(cookie, [b"token"]) == b"token"
        assert Sessions(b"key", url).token_of(cookie, [b"token"]) == b"token"
        assert service_checks(shop) == ["ok", "ok"]
        assert worker.popen.poll() is None

        shop.environment[BROKER] = url.partition("&")[0]
        refused = shop.run("doctor")
        assert "Sentinel" in refused.stdout
        for secret in (PASSWORD, SENTINEL_PASSWORD):
            assert secret[:3] not in refused.stdout + shop.logs()
