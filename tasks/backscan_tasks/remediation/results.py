"""A mutating rule's outcomes as results. A change that is still waiting is a failure."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlmodel import Session

from backscan.errors import ClusterError
from backscan.lookups.lookups import Lookups
from backscan.objects import Ref
from backscan.results import Outcome, Result, Verdict, reportable
from backscan_models import ledger
from backscan_models.keys import object_key
from backscan_models.lanes import lane_of
from backscan_models.ledger import Update
from backscan_models.object_states import read_states
from backscan_models.plans import target_of
from backscan_models.runs import next_run
from backscan_models.standing import Entry, Revision, Standing
from backscan_models.tables import Action, ChangeRow, ChangeStatus, Resolution
from backscan_tasks.policies.removal import withdrawals
from backscan_tasks.scope import RunScope

_WAITING = "the rule would change this object, and the change has not been applied"
_APPLIED = "the change has been applied"


def record_plan_results(
    scope: RunScope,
    lookups: Lookups,
    results: Iterable[Result],
    changes: Sequence[ChangeRow],
    *,
    is_whole: bool,
) -> None:
    """Only a whole plan ends the results of objects that it does not mention."""
    cluster_id = scope.run.cluster_id
    revisions = {lane: revision for lane, (_, revision) in scope.revisions(Action.PLAN).items()}
    refs: dict[bytes, Ref] = {}
    said: dict[bytes, dict[str, set[Verdict]]] = defaultdict(lambda: defaultdict(set))
    for policy, verdict, ref in results:
        refs[key := object_key(cluster_id, ref)] = ref
        lane = lane_of(Action.PLAN, policy)
        said[key][lane].add(reportable(policy, verdict))
    for change in changes:
        refs[key := object_key(cluster_id, target_of(change))] = target_of(change)
        for cause in change.causes if change.status != ChangeStatus.UNCHANGED else ():
            lane = cause["lane"]
            said[key][lane] = _with_state(revisions[lane], said[key][lane], cause["rule"], False)
    dropped = frozenset(revisions if is_whole else ())
    updates = [
        Update(key, refs[key], _standing(revisions, lanes), None, dropped, Resolution.FIXED)
        for key, lanes in said.items()
    ]
    if is_whole:
        updates += _unmentioned(scope, lookups, dropped, refs)
    scope.record(updates)


def mark_results(session: Session, scope: RunScope, change: ChangeRow, *, applied: bool) -> None:
    ref = target_of(change)
    key = object_key(scope.run.cluster_id, ref)
    state = read_states(session, scope.shared, [key]).get(key)
    # Results of another version of a policy are not this plan's to change.
    entries = {
        lane: entry
        for lane, entry in (state.standing.entries.items() if state else ())
        if lane in scope.jobs and entry.revision.digest == scope.jobs[lane].digest
    }
    lanes = {cause["lane"] for cause in change.causes} & entries.keys()
    for cause in change.causes:
        if entry := entries.get(cause["lane"]):
            known = {each.verdict for each in entry.stored_verdicts}
            verdicts = _with_state(entry.revision, known, cause["rule"], applied)
            entries[cause["lane"]] = Entry.of(entry.revision, verdicts, reusable=False)
    if lanes:
        update = Update(key, ref, Standing(entries[lane] for lane in lanes))
        ledger.record(session, next_run(session, scope.run.cluster_id), [update], scope.shared)


def _with_state(
    revision: Revision, verdicts: set[Verdict], rule: str, applied: bool
) -> set[Verdict]:
    """Errors stay, since another trigger's error is no less true."""
    state = (
        Verdict(rule, Outcome.PASS, _APPLIED) if applied else Verdict(rule, Outcome.FAIL, _WAITING)
    )
    others = {each for each in verdicts if each.rule != rule or each.outcome is Outcome.ERROR}
    return others | {reportable(revision.info, state)}


def _standing(revisions: dict[str, Revision], said: dict[str, set[Verdict]]) -> Standing:
    return Standing(Entry.of(revisions[lane], each, reusable=False) for lane, each in said.items())


def _unmentioned(
    scope: RunScope, lookups: Lookups, lanes: frozenset[str], mentioned: dict[bytes, Ref]
) -> list[Update]:
    def is_chosen(revision: Revision, _group: str, _kind: str) -> bool:
        return revision.lane in lanes

    with scope.database.reading() as session:
        updates = [
            each
            for each in withdrawals(session, scope.run.cluster_id, is_chosen, Resolution.FIXED)
            if each.key not in mentioned and scope.run.namespace in ("", each.ref.namespace)
        ]
        states = read_states(session, scope.shared, [each.key for each in updates])
    return [
        each._replace(ending=Resolution.DELETED)
        if states[each.key].findings and _is_gone(lookups, each.ref)
        else each
        for each in updates
    ]


def _is_gone(lookups: Lookups, ref: Ref) -> bool:
    resource_type = lookups.catalog().for_kind(ref.api_version, ref.kind)
    try:
        return not (resource_type and lookups.cluster.get(resource_type, ref.namespace, ref.name))
    except ClusterError:
        return False
