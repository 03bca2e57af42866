"""Makes a plan and stores it. Nothing here writes to a cluster."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from backscan.changes.change import Change, Plan
from backscan.changes.edits import edits_between
from backscan.changes.side_effects import side_effects
from backscan.cluster.protocol import Cluster
from backscan.engine.mutation.planner import Planner
from backscan.lookups.lookups import Lookups
from backscan.objects import Json
from backscan_models.lanes import lane_of
from backscan_models.tables import Action, ChangeRow, PlanRow, Trigger
from backscan_tasks.policies.selection import Selection
from backscan_tasks.remediation.diff_text import diff_text
from backscan_tasks.remediation.dry_run import DryRun, foresee_for_files
from backscan_tasks.remediation.results import record_plan_results
from backscan_tasks.remediation.safeguards import protection
from backscan_tasks.scope import RunScope

_DRY_RUNS_AT_ONCE = 4
_WAITING = "waiting to be applied"
_FROM_FILES = "planned from files, so it is never applied"


def planner_for(scope: RunScope, lookups: Lookups) -> Planner:
    return Planner(
        list(scope.policies(Action.PLAN).values()),
        lookups,
        namespace=scope.run.namespace,
        retrofit=scope.run.retrofit,
        scheduled_only=scope.run.trigger != Trigger.COMMAND,
    )


def make_plan(
    scope: RunScope, cluster: Cluster, row: PlanRow, advance: Callable[[], None] = lambda: None
) -> tuple[Plan, list[ChangeRow]]:
    """`advance` is called once per change."""
    lookups = scope.lookups_over(cluster)
    plan = planner_for(scope, lookups).plan()
    is_live = lookups.catalog().is_live
    changes = [_row(scope, each, _WAITING if is_live else _FROM_FILES) for each in plan.changes]
    row.id, row.identity = scope.run.id, scope.live.identity() if is_live else ""
    check = DryRun(scope.live).check if is_live else foresee_for_files
    pool = ThreadPoolExecutor(_DRY_RUNS_AT_ONCE if is_live else 1)
    try:
        for _ in pool.map(check, plan.changes, changes):
            advance()
    finally:
        pool.shutdown(cancel_futures=True)
    gaps = sorted({*plan.gaps, *lookups.gaps})
    scope.fall_short(Action.PLAN, gaps)
    is_whole = not gaps and not lookups.catalog().stale_groups
    record_plan_results(scope, lookups, plan.results, changes, is_whole=is_whole)
    # Last, since it can be applied from the moment that it is stored.
    with scope.writing() as session:
        session.add(row)
        session.flush()
        session.add_all(changes)
    return plan, changes


def plan_once(scope: RunScope, cluster: Cluster) -> None:
    """For a step that may be repeated: a stored plan may be the only record of some writes."""
    with scope.database.reading() as session:
        is_stored = session.get(PlanRow, scope.run.id) is not None
    if not is_stored:
        make_plan(scope, cluster, PlanRow())


def idle_notes(selection: Selection, *, retrofit: bool) -> list[str]:
    """Why a plan on demand will pass over rules that its author may expect to run."""
    policies = selection.compiled.policies
    if not any(policy.mutations for policy in policies.values()):
        return ["none of the policies has a mutate rule"]
    return [
        f"policy {key.qualified_name} has admission-time rules, which run only with --retrofit"
        for key, policy in policies.items()
        if not retrofit and any(rule.admission for rule in policy.mutations)
    ]


def edits_of(scope: RunScope, change: Change) -> list[Json]:
    shape = scope.cluster.shape(change.type)
    return edits_between(change.shown_before, change.shown_after, shape)


def _row(scope: RunScope, change: Change, reason: str) -> ChangeRow:
    metadata, ref = change.before["metadata"], change.resource
    causes = [
        {
            "lane": lane_of(Action.PLAN, policy),
            "policy": policy.qualified_name,
            "rule": rule,
        }
        for policy, rule in change.causes
    ]
    protected = protection(scope.deployment, ref)
    return ChangeRow(
        plan_id=scope.run.id,
        **ref._asdict(),
        uid=str(metadata.get("uid") or ""),
        resource_version=str(metadata.get("resourceVersion") or ""),
        subresources=list(change.subresources),
        causes=causes,
        patch=change.shown_patch,
        edits=edits_of(scope, change),
        diff=diff_text(change.shown_before, change.shown_after, change.shown_patch),
        warnings=[
            *side_effects(change),
            *([f"it will be skipped: {protected}"] if protected else []),
        ],
        sensitive=change.sensitive,
        settles=change.settles,
        reason=reason,
    )
