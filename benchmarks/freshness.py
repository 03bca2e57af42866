"""What it costs to stay fresh, and how long a change takes to show."""

import statistics
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.on_workers import Fleet
from benchmarks.timing import BenchmarkError
from benchmarks.workload import Json
from scripts.servers.installation import Installation

_REFRESHED = "SELECT refreshed_at FROM v_clusters"
_CHANGED_PODS = 100
_REPEATS = 5
_REST_SECONDS = 10
_REFRESH_SECONDS = 30
# Spread over two rounds of catch-ups.
_PROBES = 30
_POLL_SECONDS = 0.25
_POLICY_FILES = 600
_CLUSTERS = 30


def catch_ups(fleet: Fleet) -> Iterator[Figure]:
    size = fleet.rig.pods // 10
    fleet.grow(size)
    pods = [each for each in fleet.rig.objects(size) if each["kind"] == "Pod"]
    cluster = {"name": "prod", "kubeconfig": str(fleet.plane.kubeconfig)}
    with fleet.installed(fleet.policies, 1, fleet.plane.kubeconfig) as site:
        site.configure(clusters=[cluster], refresh_seconds=1)
        meter = _Meter(site.processes[0].pid)

        def catch_up() -> None:
            before, deadline = site.column(_REFRESHED), time.monotonic() + 2 * _REFRESH_SECONDS
            site.send("backscan.internal.catch_up", cluster="prod")
            while site.column(_REFRESHED) == before:
                if time.monotonic() > deadline:
                    raise BenchmarkError(f"a catch-up did not end: {site.logs()[-2000:]}")
                time.sleep(_POLL_SECONDS)

        def change_and_catch_up(turn: int) -> float:
            for each in pods[turn :: len(pods) // _CHANGED_PODS][:_CHANGED_PODS]:
                place = each["metadata"]["namespace"], each["metadata"]["name"]
                fleet.plane.patch("v1", "Pod", *place, {"metadata": {"labels": None}})
            return meter.cost(catch_up)

        # This one pays for imports and for compiling.
        _scan(site, namespace="default")
        meter.calibrate()
        first, again = (meter.cost(lambda: _scan(site)) for _ in range(2))
        catch_up()
        idle = statistics.median(meter.cost(catch_up) for _ in range(_REPEATS))
        busy = statistics.median(map(change_and_catch_up, range(_REPEATS)))
        site.configure(refresh_seconds=_REFRESH_SECONDS, schedule="@yearly")
        site.start_scheduler()
        site.await_rows(
            "SELECT 1 FROM v_runs WHERE started_by = 'schedule' AND status <> 'running'"
        )
        delays = _delays(fleet, site, pods[0])
    scans = f"a first scan of {size:,} pods {first:.2f} s, a rescan {again:.2f} s"
    yield Figure("An idle catch-up", f"{idle * 1000:.0f} ms; {scans}", 100 * idle / first, "%")
    measure = f"A catch-up with {_CHANGED_PODS} changed pods"
    yield Figure(measure, f"{busy * 1000:.0f} ms", 100 * busy / first, "%")
    readings = f"{len(delays)} new pods; the longest {max(delays):.0f} s"
    yield Figure("Median delay of a result", readings, statistics.median(delays), " s")


def scheduler(fleet: Fleet) -> Iterator[Figure]:
    kubeconfig = fleet.plane.kubeconfig
    clusters = [{"name": f"c{n}", "kubeconfig": str(kubeconfig)} for n in range(_CLUSTERS)]
    with fleet.installed(fleet.policies[:1], 1, kubeconfig) as site:
        site.processes[0].stop()
        site.configure(clusters=clusters, refresh_seconds=_REFRESH_SECONDS, schedule="@yearly")
        for number, each in enumerate(islice(cycle(fleet.policies), _POLICY_FILES - 1)):
            renamed = each | {"metadata": each["metadata"] | {"name": f"policy-{number}"}}
            site.write(f"policies/{number}.yaml", renamed)
        meter = _Meter(site.start_scheduler().pid)
        while len(site.rows("SELECT id FROM runs")) < _CLUSTERS:
            time.sleep(1)
        site.rows("UPDATE runs SET status = 'complete'")
        # The last cluster's tasks are still being sent.
        time.sleep(_REST_SECONDS)
        share = meter.cost(lambda: time.sleep(_REFRESH_SECONDS)) / _REFRESH_SECONDS
    readings = f"{_POLICY_FILES} policy files, {_CLUSTERS} clusters"
    yield Figure("An idle scheduler", readings, 100 * share, "% of a core")


class _Meter:
    """The CPU time of a process and its children, less what they spend at rest."""

    def __init__(self, pid: int) -> None:
        self._pid, self._rest = pid, 0.0

    def calibrate(self) -> None:
        self._rest = self.cost(lambda: time.sleep(_REST_SECONDS)) / _REST_SECONDS

    def cost(self, action: Callable[[], object]) -> float:
        cpu, started = self._cpu(), time.monotonic()
        action()
        return self._cpu() - cpu - self._rest * (time.monotonic() - started)

    def _cpu(self) -> float:
        children = Path(f"/proc/{self._pid}/task/{self._pid}/children").read_text().split()
        # Linux's id of another process's CPU clock, which is finer than the ticks in /proc.
        return sum(time.clock_gettime((~int(each) << 3) | 2) for each in (self._pid, *children))


def _scan(site: Installation, **arguments: str) -> None:
    run = site.send("backscan.scan", **arguments).get(timeout=120)
    while (status := site.column("SELECT status FROM runs WHERE id = :id", id=run)) == ["running"]:
        time.sleep(_POLL_SECONDS)
    if status != ["complete"]:
        raise BenchmarkError(f"a run ended as {status}: {site.gaps(run)}")


def _delays(fleet: Fleet, site: Installation, template: Json) -> list[float]:
    """From each new pod's creation until its results can be read."""
    namespace, began = fleet.plane.new_namespace(), time.monotonic()
    created: dict[str, float] = {}
    delays: dict[str, float] = {}
    while len(delays) < _PROBES:
        elapsed = time.monotonic() - began
        if elapsed > 10 * _REFRESH_SECONDS:
            raise BenchmarkError("some new pods never got results")
        if len(created) < min(_PROBES, elapsed * _PROBES / (2 * _REFRESH_SECONDS)):
            metadata = {"name": f"probe-{len(created)}", "namespace": namespace}
            fleet.plane.create(template | {"metadata": metadata})
            created[metadata["name"]] = time.monotonic()
        for name in site.column("SELECT name FROM objects WHERE namespace = :n", n=namespace):
            delays.setdefault(name, time.monotonic() - created[name])
        time.sleep(2 * _POLL_SECONDS)
    return list(delays.values())
