"""Runs the whole stack on loopback, against a small seeded cluster, until Ctrl-C."""

import os
import shlex
import shutil
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import yaml

from scripts.servers.binaries import NoBuildsError, find_binaries
from scripts.servers.control_plane import ControlPlane
from scripts.servers.installation import Installation
from scripts.servers.monitoring import Endpoint
from scripts.servers.paths import EXAMPLES
from scripts.servers.processes import LOOPBACK
from scripts.servers.stores import PostgresServer, RedisServer

PROGRAMS = Path(sys.executable).parent
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
WORKERS = 2
REFRESH = 5

WELCOME = """
Dashboard: http://{address}

Create a Pod that breaks the policies, and see it among the findings {refresh} seconds later:
  {kubectl} run intruder --image=nginx --privileged

Ask for another scan:
  BACKSCAN_BROKER_URL={broker} {celery} -A backscan_worker call backscan.scan

Point backscan, celery and kubectl in another shell at the playground:
  . {variables}

Policies, which you can edit, and logs are in {folder}
Ctrl-C stops everything and deletes that folder."""


def main() -> None:
    for each in STOP_SIGNALS:
        signal.signal(each, interrupt)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        try:
            binaries = find_binaries()
        except (NoBuildsError, FileNotFoundError) as error:
            sys.exit(str(error))
        # The user's own settings, such as a dashboard token or a port, are for another stack.
        for name in [
            name for name in os.environ if name.startswith(("BACKSCAN_", "CELERY_", "PG"))
        ]:
            del os.environ[name]
        installation = start_servers(stack, binaries)
        address = start_backscan(installation)
        welcome(installation, address, binaries)
        watch(installation)
    print("\nStopped.")


def interrupt(*_: object) -> None:
    """Once only, so that a second Ctrl-C cannot cut the cleaning up short."""
    for each in STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt


def start_servers(stack: ExitStack, binaries: Path) -> Installation:
    print("Starting etcd, kube-apiserver, PostgreSQL and Redis", flush=True)
    cluster = stack.enter_context(ControlPlane(binaries))
    postgres = stack.enter_context(PostgresServer(binaries))
    redis = stack.enter_context(RedisServer(binaries))
    for path in sorted(EXAMPLES.glob("manifests/*.yaml")):
        for resource in yaml.safe_load_all(path.read_text()):
            cluster.create(resource)

    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="backscan-playground-")))
    shutil.copytree(EXAMPLES / "policies", folder / "policies")
    installation = stack.enter_context(Installation(folder, postgres.new_database(), redis.url))
    # Commands record under the context's name, so they and the workers share one cluster.
    kubeconfig = str(cluster.write_kubeconfig({"token": cluster.token}, context="playground"))
    installation.environment["KUBECONFIG"] = kubeconfig
    clusters = [{"name": "playground", "kubeconfig": kubeconfig}]
    installation.configure(clusters=clusters, schedule="*/5 * * * *", refresh_seconds=REFRESH)
    return installation


def start_backscan(installation: Installation) -> str:
    """Returns the dashboard's address, once the first scan has ended."""
    print(f"Starting a scheduler, {WORKERS} workers and the dashboard", flush=True)
    endpoint = Endpoint()
    dashboard = installation.spawn("dashboard", "--host", LOOPBACK, "--port", endpoint.port)
    for _ in range(WORKERS):
        installation.spawn("worker", "--concurrency", 1)
    installation.start_scheduler()
    dashboard.wait_until(lambda: endpoint.get("/healthz"))
    installation.await_run(1)
    return endpoint.address


def welcome(installation: Installation, address: str, binaries: Path) -> None:
    exports = [f"export {name}={shlex.quote(v)}" for name, v in installation.environment.items()]
    exports.append(f'export PATH={shlex.quote(str(PROGRAMS))}:"$PATH":{shlex.quote(str(binaries))}')
    variables = installation.folder / "env"
    variables.write_text("\n".join(exports) + "\n")
    text = WELCOME.format(
        address=address,
        refresh=f"about {REFRESH}",
        kubectl=shlex.join(
            [str(binaries / "kubectl"), "--kubeconfig", installation.environment["KUBECONFIG"]]
        ),
        broker=installation.environment["BACKSCAN_BROKER_URL"],
        celery=shlex.quote(str(PROGRAMS / "celery")),
        variables=shlex.quote(str(variables)),
        folder=installation.folder,
    )
    print(text, flush=True)


def watch(installation: Installation) -> None:
    """The rest go on when one process ends, which is worth trying with a worker."""
    running = list(installation.processes)
    while True:
        time.sleep(1)
        for process in [each for each in running if each.popen.poll() is not None]:
            running.remove(process)
            print(f"{process.log.stem} has ended: see {process.log}", flush=True)


if __name__ == "__main__":
    main()
