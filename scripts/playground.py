"""Runs the whole stack on loopback, against a small seeded cluster, until Ctrl-C."""

import os
import secrets
import shlex
import shutil
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import yaml

from backscan_tasks.delivery.wording import body_of, title_of
from scripts.servers.binaries import NoBuildsError, find_binaries
from scripts.servers.control_plane import ControlPlane
from scripts.servers.installation import Installation
from scripts.servers.monitoring import Endpoint
from scripts.servers.paths import EXAMPLES
from scripts.servers.processes import LOOPBACK
from scripts.servers.receiver import Receiving
from scripts.servers.report_crds import install_report_crds
from scripts.servers.services import serving
from scripts.servers.stores import PostgresServer, RedisServer

PROGRAMS = Path(sys.executable).parent
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
WORKERS = 2
REFRESH = 5

WELCOME = """
Dashboard: http://{address}
The same behind tokens: http://{guarded}; the team checkout's token is {token}

Create a Pod that breaks the policies, and see it among the findings {refresh} seconds later:
  {kubectl} run intruder --image=nginx --privileged

Ask for another scan:
  BACKSCAN_BROKER_URL={broker} {celery} -A backscan_worker call backscan.scan

Point backscan, celery and kubectl in another shell at the playground:
  . {variables}

There, `kubectl get polr -A` shows the results as PolicyReports.

Notifications appear here. For one, run `kubectl label -n shop deployment cart team-`.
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
        receiver, token = stack.enter_context(serving(Receiving)), secrets.token_hex(12)
        address = start_backscan(installation, receiver.url)
        guarded = start_guarded_dashboard(installation, token)
        welcome(installation, binaries, address=address, guarded=guarded, token=token)
        watch(installation, receiver.requests)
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
    install_report_crds(cluster)
    for path in sorted(EXAMPLES.glob("manifests/*.yaml")):
        for resource in yaml.safe_load_all(path.read_text()):
            cluster.create(resource)

    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="backscan-playground-")))
    shutil.copytree(EXAMPLES / "policies", folder / "policies")
    installation = stack.enter_context(Installation(folder, postgres.new_database(), redis.url))
    # Commands record under the context's name, so they and the workers share one cluster.
    kubeconfig = str(cluster.write_kubeconfig({"token": cluster.token}, context="playground"))
    installation.environment["KUBECONFIG"] = kubeconfig
    clusters = [{"name": "playground", "kubeconfig": kubeconfig, "publish": "policyreport"}]
    installation.configure(clusters=clusters, schedule="*/5 * * * *", refresh_seconds=REFRESH)
    return installation


def start_backscan(installation: Installation, webhook: str) -> str:
    """Returns the dashboard's address, once the first scan has ended."""
    print(f"Starting a scheduler, {WORKERS} workers and the dashboard", flush=True)
    endpoint = Endpoint()
    installation.configure(
        owner_label="team",
        dashboard_url=f"http://{endpoint.address}",
        notify=[{"name": "terminal", "webhook": webhook}],
    )
    dashboard = installation.spawn("dashboard", "--host", LOOPBACK, "--port", endpoint.port)
    for _ in range(WORKERS):
        installation.spawn("worker", "--concurrency", 1)
    installation.start_scheduler()
    dashboard.wait_until(lambda: endpoint.get("/healthz"))
    installation.await_run(1)
    return endpoint.address


def start_guarded_dashboard(installation: Installation, token: str) -> str:
    """With settings of its own, since a limited token rules out a dashboard that is open to all."""
    endpoint, own = Endpoint(), installation.environment
    limited = [{"name": "checkout", "token": token, "owners": ["checkout"]}]
    settings = installation.write(
        "guarded.yaml", {"owner_label": "team", "dashboard_tokens": limited}
    )
    guard = {"BACKSCAN_CONFIG": str(settings), "BACKSCAN_DASHBOARD_TOKEN": secrets.token_hex()}
    installation.environment = own | guard
    dashboard = installation.spawn("dashboard", "--host", LOOPBACK, "--port", endpoint.port)
    installation.environment = own
    dashboard.wait_until(lambda: endpoint.get("/healthz"))
    return endpoint.address


def welcome(installation: Installation, binaries: Path, **dashboards: str) -> None:
    exports = [f"export {name}={shlex.quote(v)}" for name, v in installation.environment.items()]
    exports.append(f'export PATH={shlex.quote(str(PROGRAMS))}:"$PATH":{shlex.quote(str(binaries))}')
    variables = installation.folder / "env"
    variables.write_text("\n".join(exports) + "\n")
    text = WELCOME.format(
        **dashboards,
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


def watch(installation: Installation, received: list) -> None:
    """The rest go on when one process ends, which is worth trying with a worker."""
    running = list(installation.processes)
    while True:
        time.sleep(1)
        while received:
            message = received.pop(0).json
            print(f"\n{title_of(message)}\n{body_of(message, 4000)}", flush=True)
        for process in [each for each in running if each.popen.poll() is not None]:
            running.remove(process)
            print(f"{process.log.stem} has ended: see {process.log}", flush=True)


if __name__ == "__main__":
    main()
