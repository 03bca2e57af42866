"""Caps for the tests of limits, so that a broken limit fails a test and not the machine."""

import re
import resource
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

CPU_SECONDS = 60
MEMORY_BYTES = 2**30


@contextmanager
def time_cap():
    """Counts CPU time, which a busy machine does not stretch."""
    before = signal.signal(signal.SIGPROF, lambda *_: pytest.fail(f"ran for {CPU_SECONDS} s"))
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


@contextmanager
def memory_cap():
    """On top of what the process has. Only Linux enforces one."""
    before, status = resource.getrlimit(resource.RLIMIT_DATA), Path("/proc/self/status")
    if status.exists() and before[1] == resource.RLIM_INFINITY:
        used = int(re.search(r"VmData:\s*(\d+)", status.read_text())[1]) * 1024
        resource.setrlimit(resource.RLIMIT_DATA, (used + MEMORY_BYTES, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
