"""Opens a run, ends it, and ends those of commands that have died."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace
from sqlmodel import Session

from backscan.policies.schedules import Schedule
from backscan.text import counted
from backscan_models.db.connection import Database
from backscan_models.db.locks import lock_cluster
from backscan_models.results.ownership import use_owner_label
from backscan_models.results.precedence import Precedence
from backscan_models.runs import leases, records as runs
from backscan_models.runs.ending import end_run
from backscan_models.tables import Action, ClusterRow, Job, Run, RunStatus, Trigger, now
from backscan_models.tables.job_keys import job_key_of
from backscan_tasks.policy_store.removal import forget_removed
from backscan_tasks.policy_store.selection import Selection
from backscan_tasks.policy_store.stamps import current_stamp
from backscan_tasks.runs import events
from backscan_tasks.runs.jobs import passed_over, schedules
from backscan_tasks.runs.spec import RunSpec
from backscan_tasks.runs.writer import RunWriter
from backscan_tasks.settings import Settings

# The step under whose lease a command performs a whole run.
LOCAL_STEP = "local"

_UNSCHEDULED_FRESHNESS = timedelta(days=1)


def open_run(
    session: Session,
    settings: Settings,
    cluster_id: int,
    spec: RunSpec,
    selection: Selection,
    jobs: Sequence[Job],
    trigger: Trigger,
) -> Run:
    """Saves the run and its jobs, and pins their policies. The caller holds the cluster's lock."""
    # A command without the deployment's settings must not undo them.
    if settings.clusters or settings.owner_label:
        cluster = session.get_one(ClusterRow, cluster_id)
        cluster.rollout_seconds = settings.rollout_seconds
        use_owner_label(session, cluster, settings.owner_label)
    by_key = {job.job_key: job for job in jobs}
    asked = [
        (key, action)
        for key in selection.keys
        for action in (Action.SCAN, Action.PLAN)
        if job_key_of(action, key) in by_key
    ]
    rules = {
        "all_rules": selection.compiled.all_rules,
        "default_registry": selection.default_registry,
    }
    run = replace(spec, **rules).to_run()
    run.cluster_id, run.trigger = cluster_id, trigger
    run.stored, run.policies_in_doubt = selection.stored, selection.is_in_doubt
    run.bundle = runs.pin(session, selection.documents_of(key for key, _ in asked))
    session.add(run)
    session.flush()
    is_scheduled = run.stored and settings.clusters and not run.catches_up
    by_job = schedules(selection, settings) if is_scheduled else {}
    for job in jobs:
        job.run_id, job.stale_at = run.id, _stale_at(by_job.get(job.job_key))
        if job.problem and job.status == RunStatus.RUNNING:
            runs.remark(session, run.id, gaps=[job.problem], job_key=job.job_key)
    session.add_all(jobs)
    policies = selection.compiled.policies
    not_run = {
        note
        for key, action in asked
        if key in policies
        for note in passed_over(policies[key], action, spec)
    }
    notes = [*selection.warnings(), *not_run]
    if not_run:
        total = counted(len(not_run), "rule or policy is", "rules or policies are")
        notes.append(f"{total} not meant for this run; each has a note")
    gaps = list(selection.gaps)
    if jobs and all(job.status == RunStatus.NOT_RUN for job in jobs):
        gaps.append(f"no rule could run: {'; '.join(dict.fromkeys(job.problem for job in jobs))}")
    runs.remark(session, run.id, gaps=gaps, notes=notes)
    return run


def finish_run(writer: RunWriter, settings: Settings) -> None:
    run = writer.run
    with writer.transaction() as session:
        listings = runs.listings_of(session, run.id)
        is_scan = run.action == Action.SCAN and not run.catches_up
        if is_scan and listings and all(each.objects == 0 for each in listings):
            note = "nothing was scanned: there is no object of a kind that the policies select"
            runs.remark(session, run.id, notes=[note])
        for job_key, newer in Precedence(session, run).broken_off(listings).items():
            gap = f"run {newer} overtook this one and then failed"
            runs.remark(session, run.id, gaps=[gap], job_key=job_key)
        # A policy that was removed during the run has just had its results written again.
        if run.stored and not (run.catches_up and _has_same_policies(session, settings, writer)):
            forget_removed(session, settings, writer.cluster, run)
        writer.run = end_run(session, run.id)
        events.run_ended(session, writer.run)


def fail_run(database: Database, run_id: int, reason: str, *, covers: bool = True) -> None:
    """Leaves a run that has already ended as it is."""
    with database.writing() as session:
        run = runs.get_run(session, run_id)
        lock_cluster(session, run.cluster_id)
        session.refresh(run)
        if run.status == RunStatus.RUNNING:
            events.run_ended(session, end_run(session, run_id, reason, covers=covers))


def fail_abandoned_commands(database: Database) -> None:
    with database.reading() as session:
        abandoned = [each for each in leases.unattended(session) if each.step == LOCAL_STEP]
    for work in abandoned:
        fail_run(database, work.run_id, "the command was killed before it finished")


def _has_same_policies(session: Session, settings: Settings, writer: RunWriter) -> bool:
    return writer.spec.policy_stamp == current_stamp(session, settings, writer.cluster)


def _stale_at(schedule: Schedule | None) -> datetime:
    """Once a whole slot has gone by without a run."""
    if schedule is None:
        return now() + _UNSCHEDULED_FRESHNESS
    return schedule.following(schedule.following(now()))
