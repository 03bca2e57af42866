"""Lets a worker process take its next task while this one only waits for a cluster."""

import threading
import time
from collections.abc import Callable
from contextvars import copy_context

import structlog

from backscan.errors import safe_description

_GLANCE_SECONDS = 1.0
_IDLE_CPU_SECONDS = 0.01
_MOST_WAITING = 32
_PREFIX = "waiting: "

log = structlog.get_logger()


def start(name: str, work: Callable[[], None]) -> threading.Thread:
    """Work of that name which is still going is not started again."""
    name = _PREFIX + name
    if going := next((each for each in _going() if each.name == name), None):
        return going
    thread = threading.Thread(target=copy_context().run, args=(_logged, work), name=name)
    thread.start()
    return thread


def run_until_idle(name: str, work: Callable[[], None]) -> None:
    """Returns when the work is done, or goes on by itself because it has come to a standstill."""
    thread = start(name, work)
    while thread.is_alive():
        used = time.process_time()
        thread.join(_GLANCE_SECONDS)
        if time.process_time() - used < _IDLE_CPU_SECONDS and len(_going()) <= _MOST_WAITING:
            return


def drain() -> None:
    for thread in _going():
        thread.join()


def _going() -> list[threading.Thread]:
    return [each for each in threading.enumerate() if each.name.startswith(_PREFIX)]


def _logged(work: Callable[[], None]) -> None:
    try:
        work()
    except Exception as error:
        log.error("task failed", reason=safe_description(error))
