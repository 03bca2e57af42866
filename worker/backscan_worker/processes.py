"""Starts a worker or a scheduler."""

import gc
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from typing import Any

import structlog
from celery import beat, signals

from backscan.mishaps import describe
from backscan_models.tables import now
from backscan_tasks.scheduling import Scheduler
from backscan_tasks.working import SWEEP_SECONDS, sweep
from backscan_worker.celery_app import celery_app, runtime
from backscan_worker.logs import configure_logs

_TICK_SECONDS = 5

log = structlog.get_logger()


def run_worker(concurrency: int | None, log_level: str) -> int:
    _prepare(log_level)
    signals.worker_process_init.connect(_start_sweeping)
    signals.worker_ready.connect(_announce_ready)
    worker = celery_app().Worker(
        hostname=f"backscan-{os.getpid()}@{socket.gethostname()}",
        concurrency=concurrency,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    # Children share these pages with their parent for as long as no collection touches them.
    gc.freeze()
    worker.start()
    return int(worker.exitcode or 0)


def run_scheduler(log_level: str) -> None:
    _prepare(log_level)
    service = beat.Service(celery_app(), scheduler_cls=_Beat)
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, lambda *_: service.stop())
    log.info("scheduler ready")
    service.start()


class _Beat(beat.Scheduler):  # type: ignore[misc]
    """Beat with no entries of its own: the schedule is in the policies."""

    def setup_schedule(self) -> None:
        self._scheduler = Scheduler(runtime())
        self._next_tick = 0.0

    def tick(self, *_args: Any, **_options: Any) -> float:
        if time.monotonic() >= self._next_tick:
            _surviving(lambda: self._scheduler.tick(now()))
            _surviving(lambda: sweep(runtime()))
            self._next_tick = time.monotonic() + _TICK_SECONDS
        # Short naps, because beat looks for a stop signal only between them.
        return 0.5


def _prepare(log_level: str) -> None:
    """Raises a BackscanError now for what would otherwise fail every task."""
    configure_logs(log_level)
    signals.setup_logging.connect(_leave_logging_alone)
    runtime().broker.depth()
    with runtime().database.reading():
        pass
    runtime().database.close()


def _start_sweeping(**_: Any) -> None:
    """In each pool child rather than their parent, which must stay free of threads to fork."""

    def loop() -> None:
        while True:
            time.sleep(SWEEP_SECONDS)
            _surviving(lambda: sweep(runtime()))

    threading.Thread(target=loop, name="sweep", daemon=True).start()


def _surviving(action: Callable[[], object]) -> None:
    try:
        action()
    except Exception as error:
        log.error("will try again", reason=describe(error))


def _announce_ready(**_: Any) -> None:
    log.info("worker ready")


def _leave_logging_alone(**_: Any) -> None:
    """Celery sets up no logging of its own once this signal has a receiver."""
