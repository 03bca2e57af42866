"""The jobs that a selection of policies gives, and when each is due."""

from collections.abc import Iterable
from contextlib import suppress

from backscan.digests import digest_of
from backscan.errors import PolicyError
from backscan.health.checks import HealthChecks
from backscan.policies.policy import Policy
from backscan.policies.roles import DocumentKey
from backscan.policies.schedules import Schedule, schedule_of
from backscan_models.tables import Action, Job, RunStatus, now
from backscan_models.tables.job_keys import HEALTH_JOB, job_key_of
from backscan_tasks.policy_store.selection import Selection, unsupported_rules, why_unscheduled
from backscan_tasks.runs.spec import RunSpec
from backscan_tasks.settings import Settings

_NO_RULE = {
    Action.SCAN: "it has no rule that judges stored objects",
    Action.PLAN: "it has no rule that changes objects",
}


def policy_jobs(
    selection: Selection, action: Action, keys: Iterable[DocumentKey], spec: RunSpec
) -> list[Job]:
    """A job whose policy has no rule for this run is over at once, and says why."""
    jobs = []
    for key in keys:
        policy, problem = selection.compiled.policies.get(key), selection.problem(key)
        job = Job(
            job_key=job_key_of(action, key),
            action=action,
            kind=key.kind,
            namespace=key.namespace,
            name=key.name,
            digest=selection.digest(key),
            generation=selection.generations.get(key),
        )
        unsupported = unsupported_rules(policy) if policy and action is Action.SCAN else []
        if reasons := "; ".join(filter(None, [problem, *unsupported])):
            job.problem = not_ready(key.qualified_name, reasons)
        elif policy and not _has_rule_for(policy, action, spec):
            job.status, job.finished_at = RunStatus.NOT_RUN, now()
            job.problem = "; ".join(passed_over(policy, action, spec)) or _NO_RULE[action]
        jobs.append(job)
    return jobs


def passed_over(policy: Policy, action: str, spec: RunSpec) -> list[str]:
    """Each rule that is not meant for such a run, with the reason."""
    if action == Action.SCAN:
        left_out = policy.validation.left_out
        # A scheduled rule has its own job, so a scheduled run has nothing to say of it.
        planned = {
            rule.name for rule in policy.plan_rules if rule.scheduled and spec.scheduled_only
        }
        reasons = [
            (e.rule, e.reason) for e in left_out if not e.is_unsupported and e.rule not in planned
        ]
    else:
        reasons = [(e.name, why_unscheduled(e)) for e in spec.rules_of(policy) if not spec.plans(e)]
    name = policy.info.qualified_name
    return [
        f"{f'rule {rule} of ' if rule else ''}policy {name} is left out (not run): {reason}"
        for rule, reason in dict.fromkeys(reasons)
    ]


def _has_rule_for(policy: Policy, action: Action, spec: RunSpec) -> bool:
    if action is Action.SCAN:
        return bool(policy.validation.kinds)
    return any(map(spec.plans, spec.rules_of(policy)))


def health_job(selection: Selection) -> Job:
    job = Job(job_key=HEALTH_JOB, action=Action.HEALTH, name="health checks")
    try:
        HealthChecks.compile(selection.checks)
        job.digest = digest_of([each.body for each in selection.checks])
    except PolicyError as error:
        job.problem = f"the health checks did not load: {error}"
    return job


def not_ready(policy: str, reason: str) -> str:
    return f"policy {policy} is not ready: {reason}"


def schedules(selection: Selection, settings: Settings) -> dict[str, Schedule]:
    """Each job's schedule."""
    default = Schedule.parse(settings.schedule)
    found = {HEALTH_JOB: default}
    for key in selection.keys:
        own = None
        with suppress(PolicyError):
            own = schedule_of(selection.compiled.documents[key].body)
        found |= {job_key_of(action, key): own or default for action in (Action.SCAN, Action.PLAN)}
    return found
