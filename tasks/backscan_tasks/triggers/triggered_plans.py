"""Opens the runs that plan for changed triggers. Callers hold the cluster's lock."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from msgspec.structs import replace
from sqlmodel import Session

from backscan.objects import Ref
from backscan.policies.roles import DocumentKey
from backscan_models.runs import catch_ups, leases, records as runs, trigger_objects
from backscan_models.runs.watches import WatchKey
from backscan_models.tables import Action, Run, Trigger
from backscan_models.tables.job_keys import job_key_of
from backscan_tasks.pipeline.steps import first_step
from backscan_tasks.policy_store.selection import Selection
from backscan_tasks.runs import events
from backscan_tasks.runs.jobs import policy_jobs
from backscan_tasks.runs.lifecycle import open_run
from backscan_tasks.runs.spec import RunSpec
from backscan_tasks.settings import Settings
from backscan_tasks.triggers.changed_triggers import SeenTriggers

_SPEC = RunSpec(Action.PLAN, is_configured=True, catches_up=True)
_RETRIES = 3


def open_triggered_plans(
    session: Session,
    settings: Settings,
    cluster_id: int,
    selection: Selection,
    stamp: str,
    seen: Mapping[WatchKey, SeenTriggers],
) -> list[int]:
    """One for each operation, and one in place of each that fell short. Returns their steps."""
    asked: list[tuple[RunSpec, Collection[DocumentKey]]] = []
    for run in catch_ups.to_retry(session, cluster_id):
        spec, jobs = RunSpec.of(run), {each.job_key for each in runs.jobs_of(session, run.id)}
        keys = [key for key in selection.keys if job_key_of(Action.PLAN, key) in jobs]
        asked.append((replace(spec, retries=spec.retries - 1, policy_stamp=stamp), keys))
        session.delete(run)
    fired: dict[str, dict[Ref, set[DocumentKey]]] = defaultdict(dict)
    for key, each in seen.items():
        trigger_objects.remember(session, cluster_id, key, each.objects)
        for operation, triggers in each.fired.items():
            fired[operation] |= triggers
    for operation, triggers in sorted(fired.items()):
        spec = replace(
            _SPEC,
            operation=operation,
            triggers=(*sorted(triggers),),
            retries=_RETRIES,
            policy_stamp=stamp,
        )
        asked.append((spec, sorted(set().union(*triggers.values()))))
    work_ids = []
    for spec, policies in asked:
        if planned := policy_jobs(selection, Action.PLAN, policies, spec):
            opened: Run = open_run(
                session, settings, cluster_id, spec, selection, planned, Trigger.CHANGE
            )
            events.run_opened(opened, runs.cluster_of(session, opened).name, len(planned))
            work_ids += leases.enqueue(session, opened.id, [first_step(spec)])
    return work_ids
