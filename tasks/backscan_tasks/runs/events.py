"""The story of a run, for the log.

Through the standard library, so that a command, which prints its own report, stays silent and
need not import a formatter.
"""

import logging
from collections import Counter

from sqlmodel import Session

from backscan.objects import qualified_name
from backscan_models.runs import records as runs
from backscan_models.tables import ChangeRow, ChangeStatus, Run, RunStatus, now

_SUCCESSFUL = (ChangeStatus.APPLIED, ChangeStatus.UNCHANGED, ChangeStatus.UNDONE)
_TROUBLED = (ChangeStatus.REFUSED, ChangeStatus.STALE, ChangeStatus.FAILED, ChangeStatus.CONFLICT)

_logger = logging.getLogger(__name__)
_logger.addHandler(logging.NullHandler())


def run_opened(run: Run, cluster: str, jobs: int) -> None:
    _say("run opened", run=run.id, cluster=cluster, action=run.action, by=run.trigger, jobs=jobs)


def kind_listed(run: Run, cluster: str, kind: str, objects: int, seconds: float) -> None:
    details = {"kind": kind, "objects": objects, "seconds": round(seconds, 3)}
    _say("kind listed", run=run.id, cluster=cluster, **details)


def change_moved(change: ChangeRow, cluster: str) -> None:
    """Never the patch: it can quote the object."""
    if change.status in (*_SUCCESSFUL, *_TROUBLED):
        _say(
            f"change {change.status}",
            logging.INFO if change.status in _SUCCESSFUL else logging.WARNING,
            plan=change.plan_id,
            cluster=cluster,
            policy=",".join(dict.fromkeys(cause["policy"] for cause in change.causes)),
            kind=change.kind,
            object=qualified_name(change.namespace, change.name),
            reason=change.reason,
        )


def run_ended(session: Session, run: Run) -> None:
    cluster = runs.cluster_of(session, run).name
    gaps, jobs = runs.gaps_by_job(session, run.id), runs.jobs_of(session, run.id)
    concerned = Counter(gap for job in jobs for gap in gaps[job.job_key])
    blamed = {
        gap: {"policy": qualified_name(job.namespace, job.name)}
        for job in jobs
        for gap in gaps[job.job_key]
        if concerned[gap] == 1
    }
    for gap in runs.gaps_of(session, run.id):
        _say("gap", logging.WARNING, run=run.id, cluster=cluster, reason=gap, **blamed.get(gap, {}))
    _say(
        "run ended",
        logging.INFO if run.status == RunStatus.COMPLETE else logging.WARNING,
        run=run.id,
        cluster=cluster,
        action=run.action,
        status=run.status,
        seconds=round(((run.finished_at or now()) - run.started_at).total_seconds(), 3),
    )


def _say(event: str, level: int = logging.INFO, /, **fields: object) -> None:
    _logger.log(level, event, extra={"fields": fields})
