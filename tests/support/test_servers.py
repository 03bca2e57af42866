"""What other tests take for granted about the servers, and about their isolation."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import psycopg
import redis

from scripts.servers.control_plane import rule
from scripts.servers.processes import LOOPBACK, wait_until

ABANDON_A_SERVER = """
import os, sys
from scripts.servers.stores import RedisServer
print(RedisServer(sys.argv[1]).start().port, flush=True)
os.kill(os.getpid(), 9)
"""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def test_a_server_dies_with_its_killed_parent(binaries, tmp_path, pytestconfig):
    done = subprocess.run(
        [sys.executable, "-c", ABANDON_A_SERVER, binaries],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
    )
    assert wait_until(lambda: not is_listening(int(done.stdout)), "Redis to end")


def test_redis_restarts_empty(redis_server, broker_url):
    redis.Redis.from_url(broker_url).set("key", "value")
    redis_server.stop()
    redis_server.start()
    assert redis.Redis.from_url(broker_url).keys() == []


def test_postgresql_restarts_with_its_rows(postgres_server, postgres_url):
    with psycopg.connect(postgres_url) as connection:
        connection.execute("CREATE TABLE kept AS SELECT 7")
    postgres_server.stop()
    postgres_server.start()
    with psycopg.connect(postgres_url) as connection:
        assert connection.execute("TABLE kept").fetchall() == [(7,)]


def test_an_accounts_rules_hold_at_once(binaries, control_plane, proxy, namespace):
    account = control_plane.account(rule("list", "pods"))
    kubeconfig = proxy.kubeconfig_for(account)
    command = [binaries / "kubectl", "--kubeconfig", kubeconfig, "get", "pods", "-n", namespace]
    assert subprocess.run(command, capture_output=True).returncode == 0
    account.grant()
    assert b"Forbidden" in subprocess.run(command, capture_output=True).stderr
    assert len(proxy.seen("GET", "/pods")) == 2


def test_no_test_sees_the_users_cluster_or_settings(tmp_path_factory):
    assert Path.home().is_relative_to(tmp_path_factory.getbasetemp())
    assert not Path(os.environ["KUBECONFIG"]).exists()
    assert not {"KUBERNETES_SERVICE_HOST", "BACKSCAN_DATABASE_URL"} & set(os.environ)
