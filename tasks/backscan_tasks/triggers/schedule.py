"""Finds the jobs that are due and opens one run per cluster for them."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import structlog
from msgspec.structs import replace
from sqlmodel import Session, col, select

from backscan.errors import safe_description
from backscan.policies.schedules import Schedule
from backscan_models.db.connection import DatabaseUnavailableError
from backscan_models.db.locks import lock_cluster
from backscan_models.queries.documents import store_digests, unread_for
from backscan_models.runs import leases, records as runs
from backscan_models.tables import Action, ClusterRow, Job, Run, RunStatus, Slot, Trigger
from backscan_models.tables.job_keys import HEALTH_JOB, job_key_of
from backscan_tasks.pipeline.runtime import Runtime
from backscan_tasks.pipeline.steps import first_step
from backscan_tasks.policy_store.folders import LONGEST_WAIT_SECONDS, RESTLESS, FolderFollower
from backscan_tasks.policy_store.selection import Selection, selection_for
from backscan_tasks.policy_store.stamps import current_stamp, stamp_of
from backscan_tasks.runs import events
from backscan_tasks.runs.jobs import health_job, policy_jobs, schedules
from backscan_tasks.runs.lifecycle import open_run
from backscan_tasks.runs.spec import RunSpec
from backscan_tasks.settings import ClusterSettings, Settings

_SPEC = RunSpec(Action.SCAN, scheduled_only=True, is_configured=True)
_LONGEST_WAIT = timedelta(seconds=LONGEST_WAIT_SECONDS)
_SECOND_REQUEST = timedelta(seconds=5)
_IMPORT_EVERY = timedelta(minutes=1)

log = structlog.get_logger()


class _Idle(NamedTuple):
    """A time in which nothing falls due on a cluster, unless its policies change."""

    stamp: str
    since: datetime
    until: datetime


class Scheduler:
    """Any number may run: a job is started only by the one that moves its slot on."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._folders = FolderFollower(runtime.database, leads=True)
        self._problems: set[str] = set()
        self._had_clusters = True
        self._unsteady_since: datetime | None = None
        self._imports: dict[str, datetime] = {}
        self._idle: dict[str, _Idle] = {}
        self._catch_ups: dict[str, datetime] = {}
        self._settings: Settings | None = None

    def tick(self, moment: datetime) -> list[int]:
        """Returns the ids of the runs that it has opened."""
        settings = self._settings = self._runtime.settings()
        is_steady = self._folders.follow(settings)
        self._unsteady_since = None if is_steady else self._unsteady_since or moment
        if self._unsteady_since and moment - self._unsteady_since < _LONGEST_WAIT:
            return []
        with self._runtime.database.reading() as session:
            problems = {row.message for row in unread_for(session, "")}
            digests, rows = store_digests(session), session.exec(select(ClusterRow))
            stamps = {row.name: stamp_of(settings, row, digests) for row in rows}
        for problem in problems - self._problems:
            log.error("policy folder problem", reason=problem)
        self._problems = problems
        if self._had_clusters and not settings.clusters:
            log.warning("no cluster is configured, so nothing is scheduled")
        self._had_clusters = bool(settings.clusters)
        opened = []
        for configured in settings.clusters:
            try:
                name, stamp = configured.name, stamps.get(configured.name, "")
                if configured.installed_policies and self._imports.get(name, moment) <= moment:
                    self._imports[name] = moment + _IMPORT_EVERY
                    self._runtime.broker.request_import(name)
                idle = self._idle.get(name)
                is_idle = idle and idle.stamp == stamp and idle.since <= moment < idle.until
                if not is_idle:
                    opened.append(self._serve(settings, configured, moment))
            except DatabaseUnavailableError:
                raise
            except Exception as error:
                log.error(
                    "cluster passed over", cluster=configured.name, reason=safe_description(error)
                )
        return list(filter(None, opened))

    def request_catch_ups(self, moment: datetime) -> None:
        """Costs next to nothing, so that it can be called far more often than `tick`."""
        if not (self._settings and (seconds := self._settings.refresh_seconds)):
            return
        for each in self._settings.clusters:
            due, following = self._catch_ups.get(each.name), moment + timedelta(seconds=seconds)
            if not (due and moment < due <= following):
                self._catch_ups[each.name] = following
                self._runtime.broker.request_catch_up(each.name, seconds)

    def _serve(self, settings: Settings, configured: ClusterSettings, moment: datetime) -> int:
        broker = self._runtime.broker
        with self._runtime.database.writing() as session:
            cluster = runs.ensure_cluster(session, configured.name, live=True)
            lock_cluster(session, cluster.id)
            stamp = current_stamp(session, settings, cluster)
            selection = selection_for(
                session, settings, configured.name, [RESTLESS] if self._unsteady_since else []
            )
            is_known = bool(cluster.imported_at) or not configured.installed_policies
            by_job = schedules(selection, settings)
            wanted = _jobs(selection) if is_known else []
            timed = {job_key_of(Action.PLAN, e) for e in selection.keys if selection.is_timed(e)}
            jobs, is_waiting = _claim(session, cluster.id, wanted, by_job, timed, moment)
            if jobs:
                spec = replace(_SPEC, action=_action(jobs))
                run = open_run(
                    session, settings, cluster.id, spec, selection, jobs, Trigger.SCHEDULE
                )
                work_ids = leases.enqueue(session, run.id, [first_step(spec)])
        until = moment if is_waiting else _next_due(selection, by_job, moment)
        idle = self._idle.get(configured.name)
        if settings.refresh_seconds and not (idle and idle.stamp == stamp):
            # A new policy's triggers count from the next catch-up. One may be under way just now.
            broker.request_catch_up(configured.name, settings.refresh_seconds)
            self._catch_ups[configured.name] = moment + _SECOND_REQUEST
        self._idle[configured.name] = _Idle(stamp, moment, until)
        if not jobs:
            return 0
        events.run_opened(run, configured.name, len(jobs))
        for job in filter(_is_to_run, jobs):
            log.info(
                "job due", run=run.id, cluster=configured.name, policy=job.name, job=job.action
            )
            if job.action != Action.HEALTH:
                broker.send_job(job, configured.name)
        if run.action == Action.HEALTH:
            broker.wake_workers(work_ids)
        return run.id


def _jobs(selection: Selection) -> list[Job]:
    """A policy that has nothing for the schedule gets a job all the same, to say so."""
    jobs = [health_job(selection)] if selection.checks else []
    for key in selection.keys:
        actions = [each for each in (Action.SCAN, Action.PLAN) if selection.does(each, key)]
        mutates = selection.does(Action.PLAN, key, scheduled=False)
        for action in actions or [Action.PLAN if mutates else Action.SCAN]:
            jobs += policy_jobs(selection, action, [key], _SPEC)
    return jobs


def _next_due(selection: Selection, by_job: dict[str, Schedule], moment: datetime) -> datetime:
    slots = [each.following(moment) for each in set(by_job.values())]
    return min(filter(None, [*slots, selection.compiled.next_expiry]))


def _is_to_run(job: Job) -> bool:
    return job.status != RunStatus.NOT_RUN


def _action(jobs: Sequence[Job]) -> Action:
    actions = {job.action for job in jobs if _is_to_run(job)}
    return next(each for each in (Action.SCAN, Action.PLAN, Action.HEALTH) if each in actions)


def _claim(
    session: Session,
    cluster_id: int,
    jobs: Sequence[Job],
    by_job: dict[str, Schedule],
    timed: set[str],
    moment: datetime,
) -> tuple[list[Job], bool]:
    """Also whether a job stays due because its last run is still going: slow runs never pile up.

    A job that is new or edited runs at once, but one that is `timed` waits for its next slot.
    """
    slots = {
        row.job_key: row for row in session.exec(select(Slot).where(Slot.cluster_id == cluster_id))
    }
    running = select(Job.job_key).join(Run, col(Run.id) == Job.run_id)
    running = running.where(Run.cluster_id == cluster_id, Run.status == RunStatus.RUNNING)
    busy = set(session.exec(running.where(Run.trigger == Trigger.SCHEDULE)))
    latest = {schedule: schedule.latest(moment) for schedule in set(by_job.values())}
    due, is_waiting = [], False
    for job in filter(_is_to_run, jobs):
        slot, row = latest[by_job[job.job_key]], slots.get(job.job_key)
        if row and row.slot >= slot and row.digest == job.digest:
            continue
        if job.job_key in busy:
            is_waiting = True
            continue
        if job.job_key not in timed or (row and row.digest == job.digest):
            due.append(job)
        row = row or Slot(cluster_id=cluster_id, job_key=job.job_key)
        row.slot, row.digest = slot, job.digest
        session.add(row)
    # The others are named whenever a policy on the default schedule runs.
    is_main = any(by_job[job.job_key] == by_job[HEALTH_JOB] for job in due)
    return due + [job for job in jobs if is_main and not _is_to_run(job)], is_waiting
