"""Starts a worker or a scheduler."""

import gc
import os
import signal
import socket
import time
from functools import partial
from typing import Any

import structlog
from celery import beat, signals
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown

from backscan_models.retention.old_rows import prune
from backscan_models.tables import now
from backscan_tasks.delivery.notifier import Notifier
from backscan_tasks.runs.lifecycle import fail_abandoned_commands
from backscan_tasks.triggers.schedule import Scheduler
from backscan_worker import duties
from backscan_worker.broker import BrokerError
from backscan_worker.celery_app import celery_app, runtime
from backscan_worker.logs import configure_logs
from backscan_worker.probes import Pulse, serving

_TICK_SECONDS = 5
_PRUNE_SECONDS = 3600
_WORKER_PATIENCE_SECONDS = 60
# Above the database's own time-outs, so that a turn which only waits for it is no stall.
_SCHEDULER_PATIENCE_SECONDS = 300

log = structlog.get_logger()


def run_worker(concurrency: int | None, listen: str, log_level: str) -> int:
    _prepare(log_level)
    signals.worker_ready.connect(_announce_ready)
    pulse = Pulse(_WORKER_PATIENCE_SECONDS)
    signals.worker_shutting_down.connect(lambda **_: pulse.rest(), weak=False)
    # Children share these pages with their parent for as long as no collection touches them.
    gc.freeze()
    with serving(listen, runtime(), pulse):
        worker = celery_app().Worker(
            hostname=f"backscan-{os.getpid()}@{socket.gethostname()}",
            concurrency=concurrency,
            consumer_cls=_pulsing_consumer(pulse),
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        worker.start()
    return int(worker.exitcode or 0)


def run_scheduler(listen: str, log_level: str) -> None:
    _prepare(log_level)
    pulse = Pulse(_SCHEDULER_PATIENCE_SECONDS)
    with serving(listen, runtime(), pulse):
        service = beat.Service(celery_app(), scheduler_cls=partial(_Beat, pulse))
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, lambda *_: service.stop())
        duties.repeat("retention", _prune, _PRUNE_SECONDS)
        # So that a cluster is known to be stale even when no worker is left.
        duties.repeat(
            "notify", Notifier(runtime().database, runtime().settings).tick, _TICK_SECONDS
        )
        log.info("scheduler ready")
        service.start()


def _pulsing_consumer(pulse: Pulse) -> type:
    class PulsingConsumer(Consumer):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options)
            self.timer.call_repeatedly(_TICK_SECONDS, pulse.beat)

        def ensure_connected(self, connection: Any) -> Any:
            # Celery's timers stand still for as long as it waits for the broker.
            pulse.rest()
            _await_writable_broker()
            return super().ensure_connected(connection)

    return PulsingConsumer


def _await_writable_broker() -> None:
    """A replica takes a connection, and Celery would make one after another without a pause."""
    while True:
        try:
            runtime().broker.depth()
        except BrokerError as error:
            log.warning("waiting for the broker", reason=str(error))
            maybe_shutdown()
            time.sleep(1)
        else:
            return


class _Beat(beat.Scheduler):  # type: ignore[misc]
    """Beat with no entries of its own: the schedule is in the policies."""

    def __init__(self, pulse: Pulse, **options: Any) -> None:
        self._pulse = pulse
        super().__init__(**options)

    def setup_schedule(self) -> None:
        self._scheduler = Scheduler(runtime())
        self._next_tick = 0.0

    def tick(self, *_args: Any, **_options: Any) -> float:
        self._pulse.beat()
        if time.monotonic() >= self._next_tick:
            duties.attempt("schedule", lambda: self._scheduler.tick(now()))
            duties.attempt("sweep", lambda: fail_abandoned_commands(runtime().database))
            duties.attempt("broker", runtime().broker.depth)
            self._next_tick = time.monotonic() + _TICK_SECONDS
        duties.attempt("catch-ups", lambda: self._scheduler.request_catch_ups(now()))
        # Short naps, because beat looks for a stop signal only between them.
        return 0.5


def _prepare(log_level: str) -> None:
    """Raises a BackscanError now for what would otherwise fail every task."""
    configure_logs(log_level)
    signals.setup_logging.connect(_leave_logging_alone)
    runtime().broker.depth()
    runtime().database.ping()
    runtime().database.close()


def _prune() -> None:
    settings = runtime().settings()
    removed = prune(runtime().database, settings.keep_runs_days, settings.keep_findings_days)
    log.info("pruned", **removed)


def _announce_ready(**_: Any) -> None:
    log.info("worker ready")


def _leave_logging_alone(**_: Any) -> None:
    """Celery sets up no logging of its own once this signal has a receiver."""
