"""Opens a run: one job per policy, and the policies' content pinned."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from sqlmodel import Session

from backscan.digests import digest_of
from backscan.errors import PolicyError
from backscan.health.checks import HealthChecks
from backscan.policies.roles import DocumentKey
from backscan.policies.schedules import Schedule, schedule_of
from backscan_models import runs
from backscan_models.health_rows import HEALTH_LANE
from backscan_models.tables import Action, Job, Run, now
from backscan_tasks.deployment import Deployment
from backscan_tasks.policies.removal import lane_for
from backscan_tasks.policies.selection import Selection

_UNSCHEDULED_FRESHNESS = timedelta(days=1)


def policy_jobs(selection: Selection, action: Action, keys: Iterable[DocumentKey]) -> list[Job]:
    jobs = []
    for key in keys:
        policy, problem = selection.compiled.policies.get(key), selection.problem(key)
        job = Job(
            lane=lane_for(action, key),
            action=action,
            kind=key.kind,
            namespace=key.namespace,
            name=key.name,
            digest=policy.digest if policy else "",
            generation=selection.generations.get(key),
            problem=not_ready(key.qualified_name, problem) if problem else "",
        )
        jobs.append(job)
    return jobs


def health_job(selection: Selection) -> Job:
    job = Job(lane=HEALTH_LANE, action=Action.HEALTH, name="health checks")
    try:
        HealthChecks.compile(selection.checks)
        job.digest = digest_of([each.body for each in selection.checks])
    except PolicyError as error:
        job.problem = f"the health checks did not load: {error}"
    return job


def not_ready(policy: str, reason: str) -> str:
    return f"policy {policy} is not ready: {reason}"


def schedules(selection: Selection, deployment: Deployment) -> dict[str, Schedule]:
    """Each lane's schedule."""
    default = Schedule.parse(deployment.schedule)
    found = {HEALTH_LANE: default}
    for key in selection.keys:
        own = None
        with suppress(PolicyError):
            own = schedule_of(selection.compiled.documents[key].body)
        found |= {lane_for(action, key): own or default for action in (Action.SCAN, Action.PLAN)}
    return found


def open_run(
    session: Session, deployment: Deployment, run: Run, selection: Selection, jobs: Sequence[Job]
) -> None:
    """Saves `run` and `jobs`. The caller holds the cluster's lock."""
    lanes = {job.lane for job in jobs}
    scans = [key for key in selection.keys if lane_for(Action.SCAN, key) in lanes]
    plans = [key for key in selection.keys if lane_for(Action.PLAN, key) in lanes]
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
            for rule, reason in policy.validation.left_out:
                subject = f"rule {rule} of policy" if rule else "policy"
                yield f"{subject} {key.qualified_name} is left out: {reason}"
