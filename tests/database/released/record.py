"""Makes the files beside it, by running the released commit's code on real servers:

    python -m tests.database.released.record

For each database there is a dump, and a JSON file of the cluster's objects at the end, the rows of
the views and the answers of commands. Paths and the host name are replaced with made-up ones.
"""

import json
import os
import re
import socket
import sqlite3
import subprocess
import tempfile
import threading
from contextlib import closing

import yaml
import zstandard

from scripts.servers.binaries import find_binaries
from scripts.servers.control_plane import ControlPlane
from scripts.servers.installation import COMMAND, Installation
from scripts.servers.paths import EXAMPLES, REPOSITORY
from scripts.servers.proxy import FaultProxy
from scripts.servers.stores import PostgresServer, RedisServer
from tests.support.released import FOLDER, HOME, KUBECONFIG, NAMESPACE, VIEWS, view_rows
from tests.support.samples import config_map, patch_existing

COMMIT = "653a501"
KINDS = (("apps/v1", "Deployment"), ("apps/v1", "DaemonSet"), ("batch/v1", "CronJob"))
ZSTANDARD_IN_HEX = re.compile(r"(?<=X'|\\x)28b52ffd[0-9a-f]+", re.IGNORECASE)


def main():
    binaries = find_binaries()
    with (
        tempfile.TemporaryDirectory() as code,
        PostgresServer(binaries) as postgres,
        RedisServer(binaries) as redis,
    ):
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=REPOSITORY)
        subprocess.run(["tar", "-x", "-C", code], input=archive, check=True)
        packages = os.pathsep.join(f"{code}/{each}" for each in ("", "models", "tasks", "worker"))
        for name, url in (("sqlite", ""), ("postgresql", postgres.new_database())):
            with (
                tempfile.TemporaryDirectory() as folder,
                ControlPlane(binaries) as cluster,
                FaultProxy(cluster) as proxy,
                Installation(folder, url, redis.new_database()) as site,
            ):
                kubeconfig = cluster.write_kubeconfig(
                    {"token": cluster.token}, server=proxy.url, context="prod"
                )
                site.environment |= {"PYTHONPATH": packages, "KUBECONFIG": str(kubeconfig)}
                site.configure(kubeconfig, schedule="@yearly")
                record = use(site, cluster, proxy)
                made_up = {str(kubeconfig): KUBECONFIG, folder: HOME}
                made_up[socket.gethostname() + ":"] = "localhost:"
                sql = dump_postgres(binaries, url) if url else dump_sqlite(site.database_url)
                (FOLDER / f"{name}.sql").write_text(disguised(sql, made_up))
                (FOLDER / f"{name}.json").write_text(disguised(as_json(record), made_up))


def use(site, cluster, proxy):
    def run(*arguments):
        command = [*COMMAND, *map(str, arguments)]
        options = {"env": os.environ | site.environment, "cwd": site.folder}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode in (0, 1), done
        return done.stdout

    def plan(name, patch):
        site.write("plan.yaml", patch_existing(name, NAMESPACE, patch, "ConfigMap", "v1"))
        return json.loads(run("plan", "plan.yaml", "--cluster", "-o", "json"))["plan"]

    seed(site, cluster)
    worker = site.start_worker()
    scheduler = site.start_scheduler()
    site.await_rows("SELECT 1 FROM v_changes, v_tallies")
    scheduler.stop()
    site.await_rows("SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM v_runs WHERE status = 'running')")
    [first_scan] = site.column("SELECT min(id) FROM v_runs WHERE action = 'scan'")
    [waiting] = site.column("SELECT DISTINCT plan FROM v_changes")
    run("scan", "policies", "-r", "manifests.yaml", "--name", "manifests")
    label = {"metadata": {"labels": {"team": "discovery"}}}
    cluster.patch("apps/v1", "Deployment", NAMESPACE, "search", label)
    cluster.delete("batch/v1", "CronJob", NAMESPACE, "invoices")
    second_scan = json.loads(run("scan", "--cluster", "-o", "json"))["run"]["id"]
    run("health", "--cluster")
    undone = plan("set-tier", {"metadata": {"labels": {"tier": "gold"}}})
    run("apply", undone, "--yes")
    run("undo", undone, "--yes")
    applied = plan("set-mode", {"metadata": {"labels": {"owner": "shop"}}, "data": {"mode": "new"}})
    run("apply", applied, "--yes")
    unfinished = interrupt_a_scan(site, proxy, worker)

    questions = [
        "report --cluster prod",
        "report --cluster manifests --result fail",
        "runs",
        f"runs {second_scan}",
        f"diff {first_scan} {second_scan}",
        "policy list",
    ]
    kinds = (*KINDS, ("v1", "ConfigMap"))
    objects = [
        {"apiVersion": version, "kind": kind} | each
        for version, kind in kinds
        for each in cluster.list(version, kind, NAMESPACE)
    ]
    for each in objects:
        del each["metadata"]["managedFields"], each["metadata"]["resourceVersion"]
    return {
        "identity": cluster.get("v1", "Namespace", "", "kube-system")["metadata"]["uid"],
        "runs": {"applied": applied, "waiting": waiting, "unfinished": unfinished},
        "objects": objects,
        "answers": {each: json.loads(run(*each.split(), "-o", "json")) for each in questions},
        "views": {view: view_rows(site, view) for view in VIEWS},
    }


def seed(site, cluster):
    """The examples, in one namespace that no other test uses."""

    def moved(path):
        text = re.sub(r"(namespaces?: \[?)(shop|monitoring)", rf"\1{NAMESPACE}", path.read_text())
        return text.replace("cost-centre", "budget")

    for path in EXAMPLES.glob("policies/*.yaml"):
        site.write(f"policies/{path.name}", moved(path))
    objects = [
        each
        for path in sorted(EXAMPLES.glob("manifests/*.yaml"))
        for each in yaml.safe_load_all(moved(path))
        if each["kind"] != "Namespace"
    ]
    for each in objects:
        each["metadata"].get("labels", {}).pop("app.kubernetes.io/managed-by", None)
    site.write("manifests.yaml", *objects)
    metadata = {"name": NAMESPACE, "labels": {"budget": "retail"}}
    cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    maps = [config_map(name, NAMESPACE) | {"data": {"mode": "old"}} for name in ("flags", "prices")]
    for each in (*objects, *maps):
        cluster.create(each)


def interrupt_a_scan(site, proxy, worker):
    reached, killed = threading.Event(), threading.Event()

    def hold(exchange):
        reached.set()
        killed.wait()
        exchange.hang_up()

    proxy.on("GET", "/deployments", hold)
    site.send("backscan.scan")
    worker.wait_until(reached.is_set)
    worker.stop()
    killed.set()
    [run] = site.column("SELECT id FROM v_runs WHERE status = 'running'")
    return run


def dump_sqlite(url):
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
        return "".join(re.sub(r" ?\n\t", " ", each) + "\n" for each in connection.iterdump())


def dump_postgres(binaries, url):
    command = [binaries / "pg_dump", "--inserts", "--no-owner", url]
    text = subprocess.check_output(command, text=True)
    text = re.sub(r"(?m)^(--( .*)?|SET .*|\\(un)?restrict .*|SELECT .*set_config.*)\n", "", text)
    return re.sub(r";\n\n+", ";\n", text).lstrip()


def disguised(text, made_up):
    def replaced(text):
        for real, other in made_up.items():
            text = text.replace(real, other)
        return text

    def repacked(match):
        content = zstandard.decompress(bytes.fromhex(match[0])).decode()
        return zstandard.compress(replaced(content).encode()).hex()

    return replaced(ZSTANDARD_IN_HEX.sub(repacked, text))


def as_json(record):
    """A line for each object, answer and view."""

    def section(value):
        if isinstance(value, dict):
            lines = [f"{json.dumps(key)}: {json.dumps(each)}" for key, each in value.items()]
            return "{\n  " + ",\n  ".join(lines) + "\n}"
        if isinstance(value, list):
            return "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n]"
        return json.dumps(value)

    return "{" + ",\n".join(f'"{key}": {section(each)}' for key, each in record.items()) + "}\n"


if __name__ == "__main__":
    main()
