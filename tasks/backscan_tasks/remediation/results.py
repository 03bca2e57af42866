"""A plan's outcomes as results. A change that is still waiting is a failure."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlmodel import Session

from backscan.changes.change import ChangeAction
from backscan.errors import ClusterError
from backscan.lookups.lookups import Lookups
from backscan.objects import Ref
from backscan.results import GENERATED_PROPERTY, Outcome, Result, Verdict, reportable
from backscan_models.db.keys import object_key
from backscan_models.results import updates as result_updates
from backscan_models.results.object_results import ObjectResults, PolicyResults, Revision
from backscan_models.results.object_states import read_states
from backscan_models.results.updates import Update
from backscan_models.tables import Action, ChangeRow, ChangeStatus, Job, Resolution
from backscan_models.tables.job_keys import job_key_of
from backscan_tasks.policy_store.removal import withdrawals
from backscan_tasks.runs.policies import RunPolicies
from backscan_tasks.runs.writer import RunWriter

_WAITING: dict[str, str] = {
    ChangeAction.PATCH: "the rule would change this object, and the change has not been applied",
    ChangeAction.DELETE: "the rule would delete this object, and the change has not been applied",
}
_APPLIED = "the change has been applied"


def record_plan_results(
    writer: RunWriter,
    policies: RunPolicies,
    lookups: Lookups,
    results: Iterable[Result],
    changes: Sequence[ChangeRow],
    whole_jobs: Collection[str],
) -> None:
    """A result ends only if its own rule has run, in a job that saw all that it selects."""
    run, jobs = writer.run, policies.revisions(Action.PLAN)
    revisions = {job_key: revision for job_key, (_, revision) in jobs.items()}
    refs: dict[bytes, Ref] = {}
    said: dict[bytes, dict[str, set[Verdict]]] = defaultdict(lambda: defaultdict(set))
    # A narrowed plan has not seen all that there is to say about a trigger elsewhere.
    for policy, verdict, ref in (e for e in results if run.namespace in ("", e.resource.namespace)):
        refs[key := object_key(run.cluster_id, ref)] = ref
        said[key][job_key_of(Action.PLAN, policy)].add(reportable(policy, verdict))
    for change in changes:
        for ref in (each for each in change.reported_on if run.namespace in ("", each.namespace)):
            refs[key := object_key(run.cluster_id, ref)] = ref
            for cause in change.causes if change.status != ChangeStatus.UNCHANGED else ():
                job, rule = cause["job_key"], cause["rule"]
                said[key][job] = _with_state(revisions[job], said[key][job], rule, change, False)
    served = {(each.group, each.kind) for each in lookups.catalog().types}

    def is_covered(revision: Revision, group: str, kind: str) -> bool:
        return revision.job_key in whole_jobs and (group, kind) in served

    with writer.database.reading() as session:
        for each in withdrawals(session, run.cluster_id, is_covered, Resolution.FIXED):
            if run.namespace in ("", each.ref.namespace):
                refs.setdefault(each.key, each.ref)
        states = read_states(session, writer.shared, refs)
    not_run = {
        job: {rule.name for rule in policy.plan_rules}
        - {rule.name for rule in policy.plan_rules if writer.spec.plans(rule)}
        for job, (policy, _) in jobs.items()
    }
    updates = []
    for key, ref in refs.items():
        old = states[key].results if key in states else ObjectResults()
        has_ended = key not in said and any(e.revision.job_key in whole_jobs for e in old.findings)
        is_gone = has_ended and _is_gone(lookups, ref)
        verdicts = said[key]
        for job in () if is_gone else jobs.keys() & old.entries.keys():
            spoken = {each.rule for each in verdicts.get(job, ())}
            for _, _, verdict in old.entries[job].stored_verdicts:
                is_unjudged = job not in whole_jobs or verdict.rule in not_run[job]
                if is_unjudged and verdict.rule not in spoken:
                    verdicts[job].add(verdict)
        entries = (PolicyResults.of(revisions[job], e, False) for job, e in verdicts.items())
        ending = Resolution.DELETED if is_gone else Resolution.FIXED
        updates.append(
            Update(key, ref, ObjectResults(entries), None, frozenset(whole_jobs), ending)
        )
    writer.record(updates)


def mark_results(
    session: Session,
    writer: RunWriter,
    jobs: Mapping[str, Job],
    change: ChangeRow,
    *,
    applied: bool,
) -> None:
    """`jobs` are those of the change's plan."""
    for ref in change.reported_on:
        _mark(session, writer, jobs, change, ref, applied)


def _mark(
    session: Session,
    writer: RunWriter,
    jobs: Mapping[str, Job],
    change: ChangeRow,
    ref: Ref,
    applied: bool,
) -> None:
    key = object_key(writer.run.cluster_id, ref)
    state = read_states(session, writer.shared, [key]).get(key)
    # Results of another version of a policy are not this plan's to change.
    entries = {
        job: entry
        for job, entry in (state.results.entries.items() if state else ())
        if job in change.job_keys and entry.revision.digest == jobs[job].digest
    }
    for cause in change.causes:
        if entry := entries.get(cause["job_key"]):
            known = {each.verdict for each in entry.stored_verdicts}
            verdicts = _with_state(entry.revision, known, cause["rule"], change, applied)
            entries[cause["job_key"]] = PolicyResults.of(entry.revision, verdicts, reusable=False)
    if entries:
        update = Update(key, ref, ObjectResults(entries.values()))
        result_updates.record(session, writer.run, [update], writer.shared, is_current=True)


def _with_state(
    revision: Revision, verdicts: set[Verdict], rule: str, change: ChangeRow, applied: bool
) -> set[Verdict]:
    """Errors stay, since another trigger's error is no less true."""
    if change.triggers:
        return {_with_downstream_state(revision, each, rule, change, applied) for each in verdicts}
    message = _APPLIED if applied else _WAITING[change.action]
    state = Verdict(rule, Outcome.PASS if applied else Outcome.FAIL, message)
    others = {each for each in verdicts if each.rule != rule or each.outcome is Outcome.ERROR}
    return others | {reportable(revision.info, state)}


def _with_downstream_state(
    revision: Revision, verdict: Verdict, rule: str, change: ChangeRow, applied: bool
) -> Verdict:
    """A trigger has one verdict for each object that is generated for it."""
    name = str(change.target)
    if verdict.rule != rule or (GENERATED_PROPERTY, name) not in verdict.properties:
        return verdict
    if applied:
        return verdict._replace(outcome=Outcome.PASS, message=f"{name} is in place")
    fault = "is missing" if change.action == ChangeAction.CREATE else "has drifted"
    message = f"{name} {fault}, and the change has not been applied"
    return reportable(revision.info, verdict._replace(outcome=Outcome.FAIL, message=message))


def _is_gone(lookups: Lookups, ref: Ref) -> bool:
    resource_type = lookups.catalog().for_kind(ref.api_version, ref.kind)
    try:
        return bool(
            resource_type and not lookups.cluster.get(resource_type, ref.namespace, ref.name)
        )
    except ClusterError:
        return False
