"""The measures of `backscan scan` on files, storing to SQLite and printing JSON."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path

from backscan.files.yaml_text import dump_yaml
from benchmarks.figures import Figure
from benchmarks.rig import REPLICAS, Rig
from benchmarks.timing import median_of

_FEW_PODS = 5
_RESCANS = 24


def classic(rig: Rig) -> Iterator[Figure]:
    yield _further_pod(rig, "classic policies", rig.classic, REPLICAS, kyverno_pods=305)


def cel(rig: Rig) -> Iterator[Figure]:
    yield _further_pod(rig, "CEL policies", rig.cel, REPLICAS, kyverno_pods=55)


def unique(rig: Rig) -> Iterator[Figure]:
    label = "classic policies, a Deployment for every pod"
    yield _further_pod(rig, label, rig.classic, 1, kyverno_pods=105)


def _further_pod(
    rig: Rig, label: str, policies: Path, replicas: int, *, kyverno_pods: int
) -> Figure:
    """The slope between a few pods and many leaves start-up out."""
    few, some = rig.stream(_FEW_PODS, replicas), rig.stream(kyverno_pods, replicas)
    start = median_of(lambda: rig.kyverno(policies, few)).cpu
    theirs = (rig.kyverno(policies, some).cpu - start) / (kyverno_pods - _FEW_PODS)
    rig.first_scan(policies, rig.listing(kyverno_pods, replicas))
    verdicts = rig.agreed_verdicts().total()

    def cpu(pods: int) -> float:
        return median_of(lambda: rig.first_scan(policies, rig.listing(pods, replicas))).cpu

    many = rig.pods // 10
    ours = (cpu(many) - cpu(_FEW_PODS)) / (many - _FEW_PODS)
    readings = f"{ours * 1e3:.3f} ms; Kyverno {theirs * 1e3:.1f} ms; {verdicts:,} equal verdicts"
    return Figure(f"CPU per further pod, {label}", readings, theirs / ours, " times less")


def scale(rig: Rig) -> Iterator[Figure]:
    """Growth, size and a rescan, all from one scan of the largest cluster."""
    pods, tenth = rig.pods, rig.pods // 10
    small = median_of(lambda: rig.first_scan(rig.classic, rig.listing(tenth)))
    first = rig.first_scan(rig.classic, rig.listing(pods))
    readings = f"{small.cpu:.1f} s; {first.cpu:.1f} s ({first.wall:.1f} s on the clock)"
    measure = f"CPU from {tenth:,} to {pods:,} pods"
    yield Figure(measure, readings, first.cpu / small.cpu, " times")

    readings = f"{small.memory:.0f} MB at {tenth:,} pods"
    measure = f"Peak memory of the command at {pods:,} pods"
    yield Figure(measure, readings, first.memory, " MB")

    size = _database_bytes(rig)
    measure = f"Database size at {pods:,} pods"
    yield Figure(measure, f"{size / 1e6:.1f} MB", size / pods / 1e3, " KB a pod")

    again = rig.scan(rig.classic, rig.listing(pods, restarts=1))
    readings = f"{again.cpu:.1f} s; first scan {first.cpu:.1f} s"
    measure = f"CPU of a rescan of {pods:,} pods, each with a new status"
    yield Figure(measure, readings, 100 * again.cpu / first.cpu, "%")


def rescans(rig: Rig) -> Iterator[Figure]:
    """A run's own rows do not grow with the cluster, so the smaller one is the harder test."""
    pods = rig.pods // 10
    rig.first_scan(rig.classic, rig.listing(pods))
    before = _database_bytes(rig)
    for _ in range(_RESCANS):
        rig.scan(rig.classic, rig.listing(pods))
    after = _database_bytes(rig)
    measure = f"Database growth over {_RESCANS} unchanged rescans of {pods:,} pods"
    readings = f"{before / 1e6:.2f} MB; {after / 1e6:.2f} MB"
    yield Figure(measure, readings, 100 * (after / before - 1), "%")


def yaml(rig: Rig) -> Iterator[Figure]:
    pods = rig.pods // 30
    dump = rig.folder / "dump.yaml"
    dump.write_text(f"apiVersion: v1\nitems:\n{dump_yaml(rig.objects(pods))}kind: List\n")
    plain = median_of(partial(rig.first_scan, rig.classic, rig.listing(pods))).cpu
    for form, path in (("a YAML List", dump), ("JSON documents between `---`", rig.stream(pods))):
        cpu = median_of(partial(rig.first_scan, rig.classic, path)).cpu
        readings = f"{cpu:.1f} s; as a JSON List {plain:.1f} s"
        yield Figure(f"CPU for {pods:,} pods as {form}", readings, cpu / plain, " times")


def startup(rig: Rig) -> Iterator[Figure]:
    small = rig.stream(_FEW_PODS)
    theirs = median_of(lambda: rig.kyverno(rig.classic, small)).wall
    new = median_of(lambda: rig.first_scan(rig.classic, small)).wall
    # Another cluster each time, so that no verdict is reused.
    names = (f"copy-{number}" for number in count())
    existing = median_of(lambda: rig.scan(rig.classic, small, next(names))).wall
    rig.agreed_verdicts()
    for database, ours in (("an existing", existing), ("a new", new)):
        measure = f"One small file from start to exit, on {database} database"
        yield Figure(measure, f"{ours:.2f} s; Kyverno {theirs:.2f} s", ours / theirs, " times")


def _database_bytes(rig: Rig) -> int:
    return sum(each.stat().st_size for each in rig.database.parent.iterdir())
