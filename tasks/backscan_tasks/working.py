"""Performs one step under a lease, and finds steps that were lost."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache, partial

import structlog
from sqlalchemy import delete
from sqlmodel import col

from backscan.errors import BackscanError, ClusterUnavailableError
from backscan.mishaps import describe
from backscan_models import leases
from backscan_models.database import Database, DatabaseError
from backscan_models.leases import LEASE, Lease, LeaseLostError
from backscan_models.tables import Work
from backscan_tasks import steps
from backscan_tasks.finishing import fail_abandoned_commands
from backscan_tasks.runtime import Runtime
from backscan_tasks.scope import Scope
from backscan_tasks.steps import Step

ATTEMPTS = 4
SWEEP_SECONDS = 5
_RETRY_AFTER = timedelta(seconds=2)

log = structlog.get_logger()


def perform(runtime: Runtime, work_id: int) -> None:
    """Does nothing if the step is done or taken. If it is cut short, a sweep brings it back."""
    try:
        with runtime.database.writing() as session:
            lease = leases.claim(session, work_id)
        if lease:
            with _renewing(runtime.database, lease):
                _perform(runtime, lease)
    except (LeaseLostError, DatabaseError) as error:
        log.warning("step left to another attempt", work=work_id, reason=str(error))


def sweep(runtime: Runtime) -> None:
    fail_abandoned_commands(runtime.database)
    depth = runtime.broker.depth()
    with runtime.database.writing() as session:
        lost = leases.reclaim(session, depth)
    if lost:
        log.info("announcing steps again", steps=len(lost))
    runtime.broker.announce(lost)


def _perform(runtime: Runtime, lease: Lease) -> None:
    scope = _scope(runtime, lease.run_id, threading.get_ident())
    scope.deployment, scope.fence = runtime.deployment(), partial(leases.hold, lease=lease)
    names = {"run": lease.run_id, "cluster": scope.cluster_row.name, "step": lease.step}
    with structlog.contextvars.bound_contextvars(**names):
        if not _attempt(scope, lease):
            return
        with scope.database.reading() as session:
            has_ended = session.get(Work, lease.work_id) is None
        if has_ended:
            scope.disconnect()
            return
        with scope.writing() as session:
            session.exec(delete(Work).where(col(Work.id) == lease.work_id))
            owed = steps.owe_next(session, scope, lease)
    runtime.broker.announce(owed)


def _attempt(scope: Scope, lease: Lease) -> bool:
    """False if the step is to be tried again."""
    if lease.attempt > ATTEMPTS:
        cause = lease.problem or "its worker died each time"
        reason = f"the {lease.step} step was given up after {ATTEMPTS} attempts: {cause}"
    else:
        try:
            steps.do(scope, lease)
        except (LeaseLostError, DatabaseError):
            raise
        except Exception as error:
            reason = describe(error)
            if lease.attempt < ATTEMPTS and _may_pass(error, lease):
                log.warning("step failed and will be tried again", reason=reason)
                scope.disconnect()
                with scope.database.writing() as session:
                    leases.hold(session, lease, _RETRY_AFTER * lease.attempt, reason)
                return False
        else:
            return True
    log.error("step given up", reason=reason)
    steps.give_up(scope, lease, reason)
    return True


def _may_pass(error: Exception, lease: Lease) -> bool:
    """A cluster that is down from the start fails its run at once, and frees the worker."""
    if isinstance(error, ClusterUnavailableError):
        return lease.step != Step.SURVEY
    return not isinstance(error, BackscanError)


@lru_cache(maxsize=4)
def _scope(runtime: Runtime, run_id: int, _thread: int) -> Scope:
    return Scope(runtime.database, runtime.deployment(), run_id)


@contextmanager
def _renewing(database: Database, lease: Lease) -> Iterator[None]:
    stop = threading.Event()

    def renew() -> None:
        while not stop.wait(LEASE.total_seconds() / 4):
            with suppress(BackscanError), database.writing() as session:
                leases.hold(session, lease)

    thread = threading.Thread(target=renew, name="lease", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
