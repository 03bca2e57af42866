"""/healthz, /readyz and /metrics on real processes."""

import os
import signal
import socket

import pytest

from backscan.errors import InputError
from backscan_worker.probes import Pulse, serving
from scripts.servers.installation import Installation
from scripts.servers.monitoring import Endpoint
from scripts.servers.stores import PostgresServer, RedisServer

OK = (200, "ok\n")


def test_outages_end_readiness_and_show_in_metrics_but_leave_liveness(tmp_path, binaries):
    worker, scheduler = Endpoint(), Endpoint()
    with (
        PostgresServer(binaries) as postgres,
        RedisServer(binaries) as redis,
        Installation(tmp_path, postgres.url, redis.url) as fleet,
    ):
        fleet.configure(tmp_path / "no-kubeconfig")
        processes = [fleet.spawn("worker", "-c", 1, "--listen", worker.address)]
        fleet.environment["BACKSCAN_LISTEN"] = scheduler.address
        processes.append(fleet.start_scheduler())
        processes[0].wait_until(lambda: "worker ready" in fleet.logs())
        for each in (worker, scheduler):
            assert (each.get("/healthz"), each.get("/readyz?verbose")) == (OK, OK)
            assert each.get("/")[0] == 404
            assert each.metrics()["queue_depth",] == 0

        redis.stop()
        assert worker.get("/readyz") == (503, "the broker does not answer\n")
        metrics = worker.metrics()
        assert (metrics["source_up", "broker"], metrics["source_up", "database"]) == (0, 1)
        assert ("queue_depth",) not in metrics

        postgres.stop()
        for each in (worker, scheduler):
            assert each.get("/healthz") == OK
            assert "the database does not answer" in each.get("/readyz")[1]
            assert each.metrics() == {
                ("source_up", "database"): 0,
                ("source_up", "broker"): 0,
                ("cluster_stale", "prod"): 1,
                ("cluster_incomplete", "prod"): 1,
            }

        postgres.start()
        redis.start()
        for each in (worker, scheduler):
            each.wait_for("/readyz", OK)

        os.kill(processes[0].pid, signal.SIGKILL)
        worker.wait_for("/healthz", None)
        os.killpg(processes[1].pid, signal.SIGTERM)
        assert processes[1].popen.wait(120) == 0
        assert scheduler.get("/healthz") is None
        assert "Traceback" not in fleet.logs()


def test_liveness_follows_the_loop_of_the_parent():
    endpoint, pulse = Endpoint(), Pulse(patience_seconds=0)
    runtime = None
    with serving(endpoint.address, runtime, pulse):
        assert endpoint.get("/healthz") == (503, "the main loop has stalled\n")
        pulse.rest()
        assert endpoint.get("/healthz") == OK
        pulse.beat()
        assert endpoint.get("/healthz")[0] == 503
    assert endpoint.get("/healthz") is None


@pytest.mark.parametrize("address", ["9090", "127.0.0.1", "127.0.0.1:http", "127.0.0.1:70000"])
def test_a_malformed_address_is_refused(address):
    refusal = pytest.raises(InputError, match=r"--listen: .* is not an address; use HOST:PORT")
    with refusal, serving(address, None, Pulse(1)):
        pass


def test_an_address_in_use_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        refusal = pytest.raises(InputError, match=f"cannot listen on {address}")
        with refusal, serving(address, None, Pulse(1)):
            pass
