"""Makes a plan and stores it. Nothing here writes to a cluster."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from backscan.changes.change import Change, ChangeAction, Plan
from backscan.changes.diff_text import diff_text
from backscan.changes.edits import edits_between
from backscan.changes.object_text import creation_text, deletion_text
from backscan.changes.side_effects import restarts, side_effects
from backscan.cluster.protocol import Cluster
from backscan.engine.generation.ownership import content_of
from backscan.lookups.lookups import Lookups
from backscan.objects import Json, without_server_fields
from backscan.reports.wording import rule_id
from backscan.results import Outcome
from backscan.text import bounded
from backscan_models.runs import records as runs
from backscan_models.tables import Action, ChangeRow, PlanRow, Run
from backscan_models.tables.job_keys import job_key_of
from backscan_tasks.remediation.dry_run import DryRun, foresee_for_files
from backscan_tasks.remediation.earlier_plans import EarlierPlans
from backscan_tasks.remediation.results import record_plan_results
from backscan_tasks.remediation.safeguards import protection
from backscan_tasks.remediation.stored_plan import planner_for
from backscan_tasks.runs.policies import RunPolicies
from backscan_tasks.runs.writer import RunWriter
from backscan_tasks.settings import Settings

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster

_DRY_RUNS_AT_ONCE = 4
_ERRORS_KEPT = 20
_WAITING = "waiting to be applied"
_FROM_FILES = "planned from files, so it is never applied"


def make_plan(
    writer: RunWriter,
    policies: RunPolicies,
    lookups: Lookups,
    live: "LiveCluster | None",
    settings: Settings,
    progress: Callable[[int], None],
) -> tuple[Plan, list[ChangeRow]]:
    """Workers store nothing new if an earlier plan still has exactly these changes waiting."""
    spec = writer.spec
    plan = planner_for(policies, spec, lookups).plan()
    for policy, gaps in plan.gaps_by_policy.items():
        writer.fall_short(gaps, [job_key_of(Action.PLAN, policy)])
    with writer.database.reading() as session:
        gaps_by_job = runs.gaps_by_job(session, writer.run.id)
        whole = {key for key in policies.revisions(Action.PLAN) if not gaps_by_job[key]}
        if spec.operation:
            # Other triggers' results and changes stand.
            whole = set()
        earlier = EarlierPlans(session, writer.run, whole)
    changes = [_row(each, lookups.cluster, settings) for each in plan.changes]
    for change in changes:
        change.plan_id, change.reason = writer.run.id, _WAITING if live else _FROM_FILES
    unchecked = [
        e for e in zip(plan.changes, changes, strict=True) if not earlier.lend_dry_run(e[1])
    ]
    _check(unchecked, live, progress)
    record_plan_results(writer, policies, lookups, plan.results, changes, whole)
    errors = [
        bounded(f"{rule_id(policy.qualified_name, verdict.rule)} on {resource}: {verdict.message}")
        for policy, verdict, resource in plan.results
        if verdict.outcome is Outcome.ERROR
    ]
    row = PlanRow(
        id=writer.run.id,
        identity=live.identity() if live else "",
        kubeconfig=spec.kubeconfig,
        context=spec.context,
        remediation=settings.remediation if spec.is_configured else "",
        error_count=len(errors),
        errors=errors[:_ERRORS_KEPT],
    )
    # Last, since it can be applied from the moment that it is stored.
    with writer.transaction() as session:
        plan_id = earlier.unchanged_plan(session, row, changes)
        if plan_id is None:
            earlier.supersede(session, changes)
            session.add(row)
            session.flush()
            session.add_all(changes)
        writer.run.plan_id = session.get_one(Run, writer.run.id).plan_id = plan_id or row.id
    return plan, changes


def edits_of(cluster: Cluster, change: Change) -> list[Json]:
    if change.action is not ChangeAction.PATCH:
        return []
    return edits_between(change.shown_before, change.shown_after, cluster.shape(change.type))


def _check(
    changes: Sequence[tuple[Change, ChangeRow]],
    live: "LiveCluster | None",
    progress: Callable[[int], None],
) -> None:
    check = DryRun(live).check if live else foresee_for_files
    pool = ThreadPoolExecutor(_DRY_RUNS_AT_ONCE if live else 1)
    try:
        for done, _ in enumerate(pool.map(lambda pair: check(*pair), changes), 1):
            progress(done)
    finally:
        pool.shutdown(cancel_futures=True)


def _row(change: Change, cluster: Cluster, settings: Settings) -> ChangeRow:
    metadata, ref = change.before.get("metadata", {}), change.resource
    causes = [
        {"job_key": job_key_of(Action.PLAN, policy), "policy": policy.qualified_name, "rule": rule}
        for policy, rule in change.causes
    ]
    protected = protection(settings, ref)
    return ChangeRow.of(
        **ref._asdict(),
        action=change.action.value,
        uid=str(metadata.get("uid") or ""),
        resource_version=str(metadata.get("resourceVersion") or ""),
        subresources=list(change.subresources),
        causes=causes,
        patch=change.shown_patch,
        edits=edits_of(cluster, change),
        body=_body(change),
        propagation=change.propagation,
        triggers=[list(each) for each in change.triggers],
        diff=_diff(change),
        warnings=[
            *side_effects(change),
            *([f"it will be skipped: {protected}"] if protected else []),
        ],
        holds={hold.value: reason for hold, reason in change.holds.items()},
        restarts=bool(restarts(change)),
        sensitive=change.sensitive,
        settles=change.settles,
    )


def _body(change: Change) -> Json:
    if change.action is ChangeAction.DELETE and change.shown_before:
        return without_server_fields(change.shown_before)
    return change.shown_after if change.action is ChangeAction.CREATE else {}


def _diff(change: Change) -> str:
    if change.action is ChangeAction.CREATE:
        return creation_text(content_of(change.shown_after))
    if change.action is ChangeAction.DELETE:
        return deletion_text(change.propagation)
    return diff_text(change.shown_before, change.shown_after, change.shown_patch)
