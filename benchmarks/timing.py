"""Runs a command, and tells what it cost."""

import os
import resource
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

REPEATS = 3


class BenchmarkError(Exception):
    """No figure can be trusted."""


class Cost(NamedTuple):
    """In seconds. `cpu` is user and system time, of the command and all of its children."""

    cpu: float
    wall: float


def timed(
    command: Sequence[str | Path], output: Path, environment: Mapping[str, str] | None = None
) -> Cost:
    """Exit status 1 is how both scanners say that an object has failed."""
    with output.open("wb") as stdout:
        cpu, started = _cpu_of_children(), time.perf_counter()
        done = subprocess.run(
            command,
            stdout=stdout,
            stderr=subprocess.PIPE,
            env={**os.environ, **(environment or {})},
        )
        cost = Cost(_cpu_of_children() - cpu, time.perf_counter() - started)
    if done.returncode not in (0, 1) or not output.stat().st_size:
        words = " ".join(map(str, command))
        raise BenchmarkError(f"{words} exited with {done.returncode}: {done.stderr.decode()}")
    return cost


def median_of(run: Callable[[], Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*[run() for _ in range(REPEATS)], strict=True)))


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
