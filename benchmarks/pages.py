"""How long the dashboard's pages take where nearly everything fails."""

import json
import statistics
import time
from collections.abc import Iterator

import psycopg

from benchmarks.figures import Figure
from benchmarks.rig import REPLICAS, Rig
from benchmarks.timing import REPEATS, BenchmarkError
from benchmarks.workload import Json
from scripts.servers.installation import Installation
from scripts.servers.monitoring import Endpoint
from scripts.servers.stores import PostgresServer

_SEVERITIES = ("critical", "high", "medium", "low", "info")
_PAGES = ("/findings", "/policies", "/", "/findings?namespace=unit-7", "/findings?q=service-77")


def pages(rig: Rig) -> Iterator[Figure]:
    """Pods without a controller are the worst case, since each finding is then a problem."""
    with PostgresServer(rig.binaries) as postgres:
        for replicas in (2 * REPLICAS, 1):
            for name, url in (("SQLite", ""), ("PostgreSQL", postgres.new_database())):
                with Installation(rig.folder / f"pages-{name}-{replicas}", url) as site:
                    fill(site, rig.pods, replicas)
                    yield _figure(site, name)


def fill(site: Installation, pods: int, replicas: int) -> None:
    policies = site.write("policies.yaml", *map(_policy, _SEVERITIES))
    items = [_pod(number, replicas) for number in range(pods)]
    objects = site.write(
        "pods.json", json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    )
    if (done := site.run("scan", policies, "-r", objects)).status != 1:
        raise BenchmarkError(done.stderr)
    if site.database_url.startswith("postgresql"):
        # As the server would by itself, within a minute.
        with psycopg.connect(site.database_url, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")


def _figure(site: Installation, database: str) -> Figure:
    endpoint = Endpoint()
    site.spawn("dashboard", "--port", endpoint.port, ready="dashboard ready")

    def seconds(page: str) -> float:
        started = time.perf_counter()
        if (endpoint.get(page) or (0, ""))[0] != 200:
            raise BenchmarkError(f"{page} was not served: {site.logs()}")
        return time.perf_counter() - started

    seconds("/runs")
    times = {page: statistics.median(seconds(page) for _ in range(REPEATS)) for page in _PAGES}
    [findings], [problems] = (
        site.column(f"SELECT count(*) FROM {e}") for e in ("findings", "problems")
    )
    return Figure(
        f"The slower of `/findings` and `/policies`: {findings:,} findings, {problems:,} problems",
        f"{database}: " + ", ".join(f"`{page}` {each:.2f} s" for page, each in times.items()),
        max(times["/findings"], times["/policies"]),
        " s",
    )


def _policy(severity: str) -> Json:
    rule = {
        "name": "has-label",
        "match": {"any": [{"resources": {"kinds": ["Pod"]}}]},
        "validate": {"pattern": {"metadata": {"labels": {severity: "?*"}}}},
    }
    metadata = {"name": severity, "annotations": {"policies.kyverno.io/severity": severity}}
    return {
        "apiVersion": "kyverno.io/v1",
        "kind": "ClusterPolicy",
        "metadata": metadata,
        "spec": {"rules": [rule]},
    }


def _pod(number: int, replicas: int) -> Json:
    name = f"service-{number // replicas}"
    owner = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": name, "controller": True}
    metadata = {"name": f"{name}-{number % replicas}", "namespace": f"unit-{number // 250}"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"ownerReferences": [owner] * (replicas > 1)},
        "spec": {"containers": [{"name": "app", "image": "app:1"}]},
    }
