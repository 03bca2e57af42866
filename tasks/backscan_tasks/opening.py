"""Opens a run: saves its jobs and pins the policies' content."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from sqlmodel import Session

from backscan.policies.roles import DocumentKey
from backscan.policies.schedules import Schedule
from backscan_models import runs
from backscan_models.lanes import lane_of
from backscan_models.tables import Action, Job, Run, now
from backscan_tasks.deployment import Deployment
from backscan_tasks.jobs import schedules
from backscan_tasks.policies.selection import Selection

_UNSCHEDULED_FRESHNESS = timedelta(days=1)


def open_run(
    session: Session, deployment: Deployment, run: Run, selection: Selection, jobs: Sequence[Job]
) -> None:
    """Saves `run` and `jobs`. The caller holds the cluster's lock."""
    lanes = {job.lane for job in jobs}
    scans = [key for key in selection.keys if lane_of(Action.SCAN, key) in lanes]
    plans = [key for key in selection.keys if lane_of(Action.PLAN, key) in lanes]
    run.stored, run.policies_in_doubt = selection.stored, selection.is_in_doubt
    run.bundle = runs.pin(session, selection.documents_of([*scans, *plans]))
    session.add(run)
    session.flush()
    by_lane = schedules(selection, deployment) if run.stored and deployment.clusters else {}
    for job in jobs:
        job.run_id, job.stale_at = run.id, _stale_at(by_lane.get(job.lane))
    session.add_all(jobs)
    notes = [*selection.warnings(), *_left_out(selection, scans)]
    runs.remark(session, run.id, gaps=selection.gaps, notes=notes)


def _stale_at(schedule: Schedule | None) -> datetime:
    """Once a whole slot has gone by without a run."""
    if schedule is None:
        return now() + _UNSCHEDULED_FRESHNESS
    return schedule.following(schedule.following(now()))


def _left_out(selection: Selection, keys: Iterable[DocumentKey]) -> Iterator[str]:
    for key in keys:
        if policy := selection.compiled.policies.get(key):
            for rule, reason, _ in policy.validation.left_out:
                subject = f"rule {rule} of policy" if rule else "policy"
                yield f"{subject} {key.qualified_name} is left out: {reason}"
