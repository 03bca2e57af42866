"""Two Redis servers and a Sentinel, all with passwords."""

from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import quote

import redis

from scripts.servers.processes import LOOPBACK, Process, Server, free_port, wait_until

PASSWORD, SENTINEL_PASSWORD = "zqx;j@kw", "wkj&x,qz"


class ConfiguredRedis(Server):
    def __init__(self, binaries, program, password, *lines):
        super().__init__(binaries)
        self._program = program
        self._lines = [f"bind {LOOPBACK}", f"port {self.port}", f"dir {self.folder}", *lines]
        self._lines.append(f"requirepass {password}")
        self.client = redis.Redis(LOOPBACK, self.port, password=password, retry=None)

    def launch(self):
        (self.folder / "redis.conf").write_text("\n".join(self._lines) + "\n")
        command = [self.binaries / self._program, self.folder / "redis.conf"]
        return Process(command, self.folder / "redis.log")

    def is_ready(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()


@contextmanager
def sentinel_group(binaries):
    """Gives the broker's URL, whose first Sentinel is down, and a function that fails over."""
    common = ('save ""', f"masterauth {PASSWORD}", "repl-diskless-sync-delay 0")
    with ExitStack() as stack:

        def start(*arguments):
            return stack.enter_context(ConfiguredRedis(binaries, *arguments))

        first = start("redis-server", PASSWORD, *common)
        second = start("redis-server", PASSWORD, *common, f"replicaof {LOOPBACK} {first.port}")
        wait_until(lambda: second.client.info()["master_link_status"] == "up", "replication")
        watch = f"sentinel monitor jobs {LOOPBACK} {first.port} 1"
        sentinel = start(
            "redis-sentinel", SENTINEL_PASSWORD, watch, f"sentinel auth-pass jobs {PASSWORD}"
        )

        def fail_over():
            def is_accepted():
                with suppress(redis.ResponseError):
                    return sentinel.client.execute_command("SENTINEL", "FAILOVER", "jobs")

            def is_promoted():
                # Sentinel closes the connections of the replica that it promotes.
                with suppress(redis.ConnectionError):
                    return second.client.info()["role"] == "master"

            first.client.wait(1, 5000)
            wait_until(is_accepted, "Sentinel to find the replica")
            wait_until(is_promoted, "the failover")
            first.stop()
            wait_until(
                lambda: sentinel.client.sentinel_master("jobs")["port"] == second.port, "the switch"
            )

        hosts = f"{LOOPBACK}:{free_port()},{LOOPBACK}:{sentinel.port}"
        options = f"master_name=jobs&sentinel_password={quote(SENTINEL_PASSWORD)}"
        yield f"sentinel://:{quote(PASSWORD)}@{hosts}/3?{options}", fail_over
