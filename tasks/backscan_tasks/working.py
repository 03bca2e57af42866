"""Performs one step under a lease, tries it again, or gives it up."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial

import structlog
from sqlalchemy import delete
from sqlmodel import col

from backscan.errors import BackscanError, ClusterUnavailableError, safe_description
from backscan_models import leases
from backscan_models.database import Database, DatabaseError
from backscan_models.leases import LEASE, Lease, LeaseLostError
from backscan_models.tables import RunStatus, Work
from backscan_tasks import steps, waiting_threads
from backscan_tasks.finishing import fail_run
from backscan_tasks.runtime import Runtime
from backscan_tasks.scope import RunScope
from backscan_tasks.spare_scopes import borrowed_scope
from backscan_tasks.steps import Step

ATTEMPTS = 4
_RETRY_AFTER = timedelta(seconds=2)


log = structlog.get_logger()


def perform(runtime: Runtime, work_id: int) -> None:
    """Does nothing if the step is done or taken. If it is cut short, a sweep brings it back."""
    try:
        with runtime.database.writing() as session:
            lease = leases.claim(session, work_id)
    except DatabaseError as error:
        log.warning("step left for later", work=work_id, reason=str(error))
        return
    if lease and lease.step in (Step.SURVEY, Step.LIST):
        waiting_threads.run_until_idle(
            f"step {work_id}.{lease.attempt}", partial(_perform, runtime, lease)
        )
    elif lease:
        _perform(runtime, lease)


def _perform(runtime: Runtime, lease: Lease) -> None:
    with structlog.contextvars.bound_contextvars(run=lease.run_id, step=lease.step):
        try:
            if lease.attempt > 2 * ATTEMPTS:
                # Not even giving the step up has worked.
                fail_run(runtime.database, lease.run_id, _last_words(lease))
                return
            with _renewing(runtime.database, lease), borrowed_scope(runtime, lease) as scope:
                owed = _complete(scope, lease)
        except LeaseLostError as error:
            log.warning("step left to another attempt", reason=str(error))
        except Exception as error:
            reason = safe_description(error)
            log.warning("step failed and will be tried again", reason=reason)
            with suppress(LeaseLostError, DatabaseError), runtime.database.writing() as session:
                leases.hold(session, lease, _RETRY_AFTER * lease.attempt, reason)
        else:
            runtime.broker.announce(owed)


def _complete(scope: RunScope, lease: Lease) -> list[int]:
    """Does the step or gives it up, and returns those that are owed next."""
    if lease.attempt > ATTEMPTS:
        _give_up(scope, lease, _last_words(lease))
    else:
        try:
            steps.do(scope, lease)
        except BackscanError as error:
            if _may_pass(error, lease):
                raise
            _give_up(scope, lease, str(error))
            if isinstance(error, ClusterUnavailableError) and lease.step == Step.JUDGE:
                steps.stop_judging(scope, lease)
    if scope.run.status != RunStatus.RUNNING:
        return []
    with scope.writing() as session:
        session.exec(delete(Work).where(col(Work.id) == lease.work_id))
        return steps.owe_next(session, scope, lease)


def _give_up(scope: RunScope, lease: Lease, reason: str) -> None:
    log.error("step given up", reason=reason)
    steps.give_up(scope, lease, reason)


def _last_words(lease: Lease) -> str:
    cause = lease.problem or "its worker died"
    return f"the {lease.step} step was given up after {ATTEMPTS} attempts: {cause}"


def _may_pass(error: BackscanError, lease: Lease) -> bool:
    """The call itself has been retried already, so a scan does not wait for its cluster again."""
    if isinstance(error, ClusterUnavailableError):
        return lease.step in (Step.PLAN, Step.APPLY, Step.UNDO)
    return isinstance(error, LeaseLostError | DatabaseError)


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
        thread.join()
