"""Runs a command, and tells what it cost."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

REPEATS = 3
# A child's peak memory starts at its parent's, so the parent has to be a small one.
_MEASURE = """
import os, sys, time
started = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(used.ru_utime + used.ru_stime, time.perf_counter() - started, used.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class BenchmarkError(Exception):
    """No figure can be trusted."""


class Cost(NamedTuple):
    """In seconds. `cpu` is user and system time, of the command and all of its children."""

    cpu: float
    wall: float
    # Of the largest process, in MB.
    memory: float


def timed(
    command: Sequence[str | Path], output: Path, environment: Mapping[str, str] | None = None
) -> Cost:
    """Exit status 1 is how both scanners say that an object has failed."""
    with output.open("wb") as stdout, tempfile.NamedTemporaryFile() as usage:
        done = subprocess.run(
            [sys.executable, "-S", "-c", _MEASURE, usage.name, *command],
            stdout=stdout,
            stderr=subprocess.PIPE,
            env={**os.environ, **(environment or {})},
        )
        cpu, wall, kibibytes = map(float, usage.read().split() or (0, 0, 0))
    if done.returncode not in (0, 1) or not output.stat().st_size:
        words = " ".join(map(str, command))
        raise BenchmarkError(f"{words} exited with {done.returncode}: {done.stderr.decode()}")
    return Cost(cpu, wall, kibibytes * 1024 / 1e6)


def median_of(run: Callable[[], Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*[run() for _ in range(REPEATS)], strict=True)))
