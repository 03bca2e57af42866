"""Measures backscan beside the Kyverno CLI, and prints the table of docs/performance.md.

It fails if their verdicts differ.
"""

import argparse
import os
import shlex
import sys
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from benchmarks import freshness, on_files, on_images, on_suites, on_workers, pages, planning
from benchmarks.figures import Figure, table
from benchmarks.rig import OWN_WORKLOAD, Rig
from benchmarks.timing import BenchmarkError
from scripts.servers.binaries import find_binaries

_ON_FILES = (
    *(on_files.classic, on_files.cel, on_files.unique),
    *(on_files.scale, on_files.rescans, on_files.startup, on_suites.suites),
    *(on_files.yaml, planning.generate, planning.targets, on_images.images),
    pages.pages,
)
# In the order of the cluster's size.
_ON_WORKERS = (
    *(on_workers.stalls, freshness.scheduler, on_workers.requests, on_workers.memory),
    *(on_workers.workers, freshness.catch_ups, on_workers.heavy),
)
_NAMES = [each.__name__ for each in (*_ON_FILES, *_ON_WORKERS)]


def main() -> int:
    arguments = _arguments()
    figures = []
    with tempfile.TemporaryDirectory(prefix="backscan-bench-") as folder:
        # An installed package has its bytecode, whatever this shell says about writing it.
        os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=f"{folder}/bytecode")
        inputs = arguments.classic, arguments.cel, arguments.workload, arguments.pods
        try:
            for figure in _measured(
                Rig(Path(folder), find_binaries(), *inputs, arguments.suites), arguments.measures
            ):
                print(f"{figure.measure}: {figure.result} ({figure.readings})", file=sys.stderr)
                figures.append(figure)
        except BenchmarkError as error:
            print(f"benchmarks: {error}", file=sys.stderr)
            return 1
    print(table(figures))
    return 0


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("measures", nargs="*", default=_NAMES, metavar="MEASURE", help=", ".join(_NAMES))
    add("--classic", type=Path, default=Rig.classic, metavar="PATH", help="ClusterPolicies")
    add("--cel", type=Path, default=Rig.cel, metavar="PATH", help="ValidatingPolicies")
    add(
        "--workload",
        type=shlex.split,
        default=OWN_WORKLOAD,
        metavar="COMMAND",
        help="is run as COMMAND PODS --replicas N --restarts N --running --list",
    )
    add("--suites", type=Path, action="append", default=[], metavar="FOLDER", help="test suites")
    add("--pods", type=int, default=Rig.pods, help="the largest cluster (default %(default)s)")
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - set(_NAMES):
        parser.error(f"no measure is named {min(unknown)}; choose from {', '.join(_NAMES)}")
    if arguments.pods < 10_000:
        parser.error("--pods must be at least 10000, or start-up drowns every figure")
    return arguments


def _measured(rig: Rig, names: Collection[str]) -> Iterator[Figure]:
    for measure in _ON_FILES:
        if measure.__name__ in names:
            yield from measure(rig)
    if chosen := [each for each in _ON_WORKERS if each.__name__ in names]:
        with on_workers.fleet_for(rig) as fleet:
            for each in chosen:
                yield from each(fleet)


sys.exit(main())
