"""Asks workers for runs through the database, where a restart of Redis cannot lose the request."""

import time
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from backscan.errors import BackscanError, InputError
from backscan.results import Report, Result
from backscan_models.db.connection import Database, DatabaseUnavailableError
from backscan_models.queries.current_results import ResultFilter, stored_reports
from backscan_models.queries.headings import run_json
from backscan_models.runs import records as runs
from backscan_models.runs.requests import runs_opened_by
from backscan_models.tables import Action, RequestRow, Run, RunStatus
from backscan_tasks.environment import open_database
from backscan_tasks.triggers.requests import RunRequest

ACTIONS = {
    "scan": Action.SCAN,
    "mutate-existing": Action.PLAN,
    "apply": Action.APPLY,
    "undo": Action.UNDO,
}
_POLL_SECONDS = 0.25


class Request:
    """A recorded request. `request` makes one."""

    def __init__(self, database: Database, asked: RunRequest) -> None:
        self.id = str(uuid.uuid4())
        self._database, self._asked = database, asked
        with database.writing() as session:
            session.add(RequestRow(id=self.id, arguments=msgspec.to_builtins(asked)))

    def wait(self, timeout: float | None = None) -> list[dict[str, Any]]:
        """Its runs, one a cluster, once all have ended. Each has `id`, `status` and `gaps`.

        Raises BackscanError if workers refuse it, and TimeoutError. It then still stands.
        """
        deadline = None if timeout is None else time.monotonic() + timeout
        while (ended := self._ended_runs()) is None:
            if deadline is not None and time.monotonic() > deadline:
                raise TimeoutError(f"request {self.id} has not ended within {timeout:g} s")
            time.sleep(_POLL_SECONDS)
        with self._database.reading() as session:
            return [run_json(session, e) | {"gaps": runs.gaps_of(session, e.id)} for e in ended]

    def results(self) -> list[dict[str, Any]]:
        """The current results of its runs' policies, as `backscan scan -o json` gives them."""
        return [
            Result(policy, verdict, report.resource).to_json()
            for report in self.reports()
            for policy, verdict in report.judgements
        ]

    def reports(self) -> Iterator[Report]:
        with self._database.reading() as session:
            opened = runs_opened_by(session, self.id)
            for run in opened:
                jobs = runs.jobs_of(session, run.plan_id or run.id)
                namespaces = [run.namespace] if run.namespace else []
                wanted = ResultFilter(namespaces, job_keys={job.job_key for job in jobs} or {""})
                cluster = runs.cluster_of(session, run)
                yield from stored_reports(session, cluster, wanted, name_cluster=len(opened) > 1)

    def _ended_runs(self) -> Sequence[Run] | None:
        try:
            with self._database.reading() as session:
                row, opened = session.get_one(RequestRow, self.id), runs_opened_by(session, self.id)
        except DatabaseUnavailableError:
            return None
        if row.problem:
            raise BackscanError(row.problem)
        is_over = row.answered_at and all(run.status != RunStatus.RUNNING for run in opened)
        return opened if is_over else None


def request(
    action: str = "scan",
    *,
    cluster: str = "",
    policies: str | Sequence[str] = (),
    namespace: str = "",
    plan: int = 0,
) -> Request:
    """Records a request in the database of BACKSCAN_DATABASE_URL, and returns at once."""
    if action not in ACTIONS:
        raise InputError(
            f"cannot be {action!r}", field="action", remedy=f"use {', '.join(ACTIONS)}"
        )
    is_write = ACTIONS[action] in (Action.APPLY, Action.UNDO)
    if is_write != bool(plan) or (is_write and (cluster or policies or namespace)):
        raise InputError("apply and undo take a plan and nothing else, and the others take no plan")
    names = (policies,) if isinstance(policies, str) else tuple(policies)
    return Request(open_database(), RunRequest(ACTIONS[action], cluster, names, namespace, plan))
