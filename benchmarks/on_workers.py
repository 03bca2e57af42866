"""The measures of workers, with a real API server, Redis and PostgreSQL."""

import random
import re
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import psycopg

from backscan.files.documents import read_documents
from benchmarks.figures import Figure
from benchmarks.rig import Rig
from benchmarks.timing import REPEATS, BenchmarkError
from benchmarks.workload import Json
from scripts.servers.control_plane import ControlPlane
from scripts.servers.installation import Installation
from scripts.servers.proxy import ALWAYS, FaultProxy, stall
from scripts.servers.stores import PostgresServer, RedisServer

_LISTED_PODS = "SELECT objects FROM listings WHERE run_id = %s AND kind = 'Pod' AND objects > 0"
_ENDED = "SELECT status FROM v_runs WHERE id = %s AND status <> 'running'"
_POLL_SECONDS = 0.05
_HEAVY_OBJECTS = 200


class Fleet:
    """Servers on which to measure. The cluster only ever grows."""

    def __init__(self, rig: Rig, plane: ControlPlane, postgres: PostgresServer, redis: RedisServer):
        self.rig = rig
        self.plane = plane
        self.policies = [each.body for each in read_documents([rig.classic]).documents]
        self._postgres = postgres
        self._redis = redis
        self._created: set[str] = set()

    def grow(self, pods: int) -> None:
        news = [each for each in self.rig.objects(pods) if _name(each) not in self._created]
        self._created.update(map(_name, news))
        for each in news:
            each["metadata"].pop("resourceVersion", None)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self.plane.create, [e for e in news if e["kind"] == "Namespace"]))
            list(pool.map(self.plane.create, [e for e in news if e["kind"] != "Namespace"]))

    @contextmanager
    def installed(
        self, policies: list[Json], workers: int, kubeconfig: Path
    ) -> Iterator[Installation]:
        """The cluster goes by several names, so that each can have its first scan."""
        folder, url = tempfile.mkdtemp(dir=self.rig.folder), self._postgres.new_database()
        with Installation(folder, url, self._redis.new_database()) as installation:
            names = [f"cluster-{number}" for number in range(REPEATS + 1)]
            clusters = [{"name": name, "kubeconfig": str(kubeconfig)} for name in names]
            installation.configure(clusters=clusters)
            installation.write("policies/all.yaml", *policies)
            installation.start_worker(workers)
            yield installation


@contextmanager
def fleet_for(rig: Rig) -> Iterator[Fleet]:
    with (
        ControlPlane(rig.binaries) as plane,
        PostgresServer(rig.binaries) as postgres,
        RedisServer(rig.binaries) as redis,
    ):
        yield Fleet(rig, plane, postgres, redis)


def requests(fleet: Fleet) -> Iterator[Figure]:
    fleet.grow(fleet.rig.pods // 100)
    hundred = [
        each | {"metadata": each["metadata"] | {"name": f"policy-{number}"}}
        for number, each in enumerate(islice(cycle(fleet.policies), 100))
    ]
    one, many = _listings(fleet, hundred[:1]), _listings(fleet, hundred)
    readings = f"{many.total()} listings of {len(many)} kinds; {one.total()} for one policy"
    yield Figure("API listings for 100 policies", readings, max(many.values()), " per kind")


def _listings(fleet: Fleet, policies: list[Json]) -> Counter[str]:
    with (
        FaultProxy(fleet.plane) as proxy,
        fleet.installed(policies, 2, proxy.kubeconfig) as installation,
    ):
        _scan(installation, 0)
        return Counter(each.path for each in proxy.seen("GET", r"\?limit=\d+$"))


def memory(fleet: Fleet) -> Iterator[Figure]:
    sizes, peaks = (fleet.rig.pods // 100, fleet.rig.pods // 10), []
    for pods in sizes:
        fleet.grow(pods)
        with fleet.installed(fleet.policies, 1, fleet.plane.kubeconfig) as installation:
            _scan(installation, 0)
            peaks.append(_peak_megabytes(installation.processes[0].pid))
    readings = [f"{mb:.0f} MB at {pods:,} pods" for mb, pods in zip(peaks, sizes, strict=True)]
    yield Figure("Peak memory of a worker process", readings[1], peaks[1], " MB")
    measure = "The same, as the cluster grows tenfold"
    yield Figure(measure, "; ".join(readings), peaks[1] / peaks[0], " times")


def heavy(fleet: Fleet) -> Iterator[Figure]:
    namespace = fleet.plane.new_namespace()
    for number in range(_HEAVY_OBJECTS):
        metadata = {"name": f"heavy-{number}", "namespace": namespace}
        data = {"text": random.Random(number).randbytes(500_000).hex()}
        fleet.plane.create(
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
        )
    policy = _policy_on("ConfigMap", validate={"pattern": {"data": {"text": "?*"}}})
    with fleet.installed([policy], 1, fleet.plane.kubeconfig) as installation:
        run = installation.send("backscan.scan", cluster="cluster-0").get(timeout=120)
        _await_complete(installation, run)
        peak = _peak_megabytes(installation.processes[0].pid)
    yield Figure(f"The same, on {_HEAVY_OBJECTS} ConfigMaps of 1 MB", "", peak, " MB")


def stalls(fleet: Fleet) -> Iterator[Figure]:
    """One small cluster is scanned right after others that stop answering."""
    look_up = {"name": "answer", "apiCall": {"urlPath": "/api/v1/namespaces/default"}}
    validate = {"pattern": {"kind": "{{ answer.kind }}"}}
    policy = _policy_on("Namespace", context=[look_up], validate=validate)
    for count, words, path in ((40, "are silent", ""), (3, "stall in a look-up", "/default$")):
        with (
            fleet.installed([policy], 1, fleet.plane.kubeconfig) as installation,
            FaultProxy(fleet.plane) as proxy,
        ):
            proxy.on("GET", path, stall, times=ALWAYS)
            slow = [
                {"name": f"slow-{n}", "kubeconfig": str(proxy.kubeconfig)} for n in range(count)
            ]
            healthy = {"name": "healthy", "kubeconfig": str(fleet.plane.kubeconfig)}
            installation.configure(clusters=[*slow, healthy])
            seconds = []
            # The first pays for imports.
            for cluster in ({"cluster": "healthy"}, {"cluster": "healthy"}, {}):
                started = time.perf_counter()
                runs = installation.send("backscan.scan", **cluster).get(timeout=120)
                _await_complete(installation, runs if cluster else runs[-1])
                seconds.append(time.perf_counter() - started)
        measure = f"A scan while {count} other clusters {words}"
        yield Figure(measure, f"{seconds[1]:.1f} s alone", seconds[2], " s")


def _policy_on(kind: str, **rule: object) -> Json:
    match = {"any": [{"resources": {"kinds": [kind]}}]}
    head = {"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "only"}}
    return head | {"spec": {"rules": [{"name": "only", "match": match, **rule}]}}


def _await_complete(installation: Installation, run: int) -> None:
    if (status := installation.await_run(run).status) != "complete":
        raise BenchmarkError(f"a run ended as {status}: {installation.gaps(run)}")


def _peak_megabytes(pid: int) -> float:
    """Of the process or of one of its children, whichever is larger."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    statuses = "".join(Path(f"/proc/{each}/status").read_text() for each in (pid, *children))
    return max(map(int, re.findall(r"VmHWM:\s*(\d+) kB", statuses))) * 1024 / 1e6


def workers(fleet: Fleet) -> Iterator[Figure]:
    pods, rates = fleet.rig.pods // 10, []
    fleet.grow(pods)
    for count in (1, 2):
        with fleet.installed(fleet.policies, count, fleet.plane.kubeconfig) as installation:
            # The first scan also pays for imports.
            _, *seconds = (_scan(installation, cluster) for cluster in range(REPEATS + 1))
        rates.append(pods / statistics.median(seconds))
    readings = f"{rates[1]:,.0f} pods a second; one process {rates[0]:,.0f}"
    measure = "Evaluation throughput of two worker processes"
    yield Figure(measure, readings, rates[1] / rates[0], " times")


def _scan(installation: Installation, cluster: int) -> float:
    """The seconds from the end of the listing of Pods to the end of the run."""
    run = installation.send("backscan.scan", cluster=f"cluster-{cluster}").get(timeout=120)
    url, listed = installation.database_url, None
    with psycopg.connect(url, autocommit=True) as connection:
        while not (ended := connection.execute(_ENDED, [run]).fetchone()):
            if listed is None and connection.execute(_LISTED_PODS, [run]).fetchone():
                listed = time.perf_counter()
            time.sleep(_POLL_SECONDS)
    if ended[0] != "complete" or listed is None:
        raise BenchmarkError(f"a run ended as {ended[0]}: {installation.gaps(run)}")
    return time.perf_counter() - listed


def _name(resource: Json) -> str:
    metadata = resource["metadata"]
    return f"{resource['kind']}/{metadata.get('namespace')}/{metadata['name']}"
