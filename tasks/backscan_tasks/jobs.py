"""The jobs that a selection of policies gives, and when each is due."""

from collections.abc import Iterable
from contextlib import suppress

from backscan.digests import digest_of
from backscan.errors import PolicyError
from backscan.health.checks import HealthChecks
from backscan.policies.roles import DocumentKey
from backscan.policies.schedules import Schedule, schedule_of
from backscan_models.lanes import HEALTH_LANE, lane_of
from backscan_models.tables import Action, Job
from backscan_tasks.deployment import Deployment
from backscan_tasks.policies.selection import Selection


def policy_jobs(selection: Selection, action: Action, keys: Iterable[DocumentKey]) -> list[Job]:
    jobs = []
    for key in keys:
        policy, problem = selection.compiled.policies.get(key), selection.problem(key)
        job = Job(
            lane=lane_of(action, key),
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
        found |= {lane_of(action, key): own or default for action in (Action.SCAN, Action.PLAN)}
    return found
