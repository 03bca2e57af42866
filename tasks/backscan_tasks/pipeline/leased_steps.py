"""Performs one run's waiting steps, each under a lease: does it, tries it again, or gives it up."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from math import inf

import structlog

from backscan.errors import BackscanError, ClusterUnavailableError, safe_description
from backscan_models.db.connection import DatabaseError, DatabaseUnavailableError
from backscan_models.runs import leases
from backscan_models.runs.leases import Lease, LeaseLostError
from backscan_tasks.pipeline.renewal import renewing
from backscan_tasks.pipeline.runtime import Runtime
from backscan_tasks.pipeline.steps import Step, StepName, Steps, Watcher
from backscan_tasks.runs.lifecycle import fail_run
from backscan_tasks.runs.policies import RunPolicies
from backscan_tasks.runs.writer import RunWriter
from backscan_tasks.scanning.chunks import DatabaseChunks

ATTEMPTS = 4
_LEASE = timedelta(seconds=30)
_LONGEST_STEP = timedelta(hours=1)
_RETRY_AFTER = timedelta(seconds=2)
# One message wakes a process for all of a run's steps.
_MOST_MESSAGES = 64

log = structlog.get_logger()


class LeasedSteps:
    def __init__(self, runtime: Runtime, run_id: int) -> None:
        self._runtime, self._run_id = runtime, run_id
        self._steps: Steps | None = None
        self.has_ended = False

    @property
    def seconds_since_write(self) -> float:
        return time.monotonic() - self._steps.writer.last_write if self._steps else inf

    def perform_next(self, names: Sequence[StepName] = tuple(StepName)) -> bool:
        """False if no such step is waiting. One that is cut short comes back with its lease."""
        database = self._runtime.database
        with database.writing() as session:
            # One worker lists the next kind while the others judge. Alone, it judges first.
            lease = leases.claim(
                session, self._run_id, names, _LEASE, _LONGEST_STEP, beside_others=StepName.LIST
            )
        if lease is None:
            return False
        with structlog.contextvars.bound_contextvars(run=lease.run_id, step=lease.step):
            try:
                with renewing(database, lease):
                    self._runtime.broker.wake_workers(self._complete(lease)[:_MOST_MESSAGES])
            except Exception as error:
                self.close()
                self._leave_for_later(lease, error)
        return True

    def close(self) -> None:
        if steps := self._steps:
            self._steps = None
            steps.disconnect()

    def _complete(self, lease: Lease) -> list[int]:
        """Does the step or gives it up, and returns the ids of those that follow it."""
        step = Step(StepName(lease.step), lease.subject)
        if lease.attempt > 2 * ATTEMPTS:
            # Not even giving the step up has worked.
            return self._fail(_last_words(lease))
        steps = self._steps_under(lease)
        reason = _last_words(lease) if lease.attempt > ATTEMPTS else _attempt(steps, step)
        if reason:
            log.error("step given up", reason=reason)
            if not steps.give_up(step, reason):
                return self._fail(reason)
        if step.name is StepName.FINISH:
            self.has_ended = True
            return []
        with steps.writer.transaction() as session:
            leases.complete(session, lease)
            return leases.enqueue(session, lease.run_id, steps.following(session, step))

    def _steps_under(self, lease: Lease) -> Steps:
        if self._steps is None:
            settings, writer = self._runtime.settings, RunWriter(self._runtime.database, lease)
            with writer.database.reading() as session:
                policies = RunPolicies(session, writer.run)
            self._steps = Steps(
                writer,
                policies,
                lambda: settings().cluster(writer.cluster.name).connect(),
                settings,
                DatabaseChunks(writer),
                Watcher(),
            )
            structlog.contextvars.bind_contextvars(cluster=writer.cluster.name)
        self._steps.writer.lease = lease
        return self._steps

    def _fail(self, reason: str) -> list[int]:
        if self._steps:
            # Only the step's latest attempt may end the run.
            with self._steps.writer.transaction():
                pass
        fail_run(self._runtime.database, self._run_id, reason)
        self.has_ended = True
        return []

    def _leave_for_later(self, lease: Lease, error: Exception) -> None:
        reason = safe_description(error)
        if isinstance(error, LeaseLostError):
            log.warning("step left to another attempt", reason=reason)
        else:
            log.warning("step failed and will be tried again", reason=reason)
        with suppress(LeaseLostError, DatabaseError), self._runtime.database.writing() as session:
            leases.retry_later(session, lease, _RETRY_AFTER * lease.attempt, reason)


def _attempt(steps: Steps, step: Step) -> str:
    """Why to give the step up, if at all. What may pass is raised."""
    try:
        steps.perform(step)
    except (LeaseLostError, DatabaseUnavailableError):
        raise
    except BackscanError as error:
        # The call itself has been retried already, so a scan does not wait for its cluster again.
        is_worth_it = step.name in (StepName.PLAN, StepName.APPLY, StepName.UNDO)
        if is_worth_it and isinstance(error, ClusterUnavailableError):
            raise
        return str(error)
    return ""


def _last_words(lease: Lease) -> str:
    cause = lease.problem or "its worker died"
    return f"the {lease.step} step was given up after {ATTEMPTS} attempts: {cause}"
