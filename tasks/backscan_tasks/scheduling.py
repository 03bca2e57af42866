"""Finds the jobs that are due and opens one run per cluster for them."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import structlog
from sqlmodel import Session, col, select

from backscan.errors import safe_description
from backscan.policies.schedules import Schedule
from backscan_models import leases, runs
from backscan_models.database import DatabaseError, lock_cluster
from backscan_models.tables import Action, Job, Run, RunStatus, Slot, Trigger
from backscan_tasks import events
from backscan_tasks.deployment import ClusterSettings, Deployment
from backscan_tasks.jobs import health_job, policy_jobs, schedules
from backscan_tasks.opening import open_run
from backscan_tasks.policies.folders import sync_folders
from backscan_tasks.policies.selection import Selection, selection_for
from backscan_tasks.runtime import Runtime
from backscan_tasks.steps import Step

_IMPORT_EVERY = timedelta(minutes=1)

log = structlog.get_logger()


class Scheduler:
    """Any number may run: a job is started only by the one that moves its slot on."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._problems: Sequence[str] = ()
        self._had_clusters = True
        self._imports: dict[str, datetime] = {}

    def tick(self, moment: datetime) -> list[int]:
        """Returns the ids of the runs that it has opened."""
        deployment = self._runtime.deployment()
        problems = sync_folders(self._runtime.database, deployment)
        for problem in set(problems) - set(self._problems):
            log.error("policy folder problem", reason=problem)
        self._problems = problems
        if self._had_clusters and not deployment.clusters:
            log.warning("no cluster is configured, so nothing is scheduled")
        self._had_clusters = bool(deployment.clusters)
        opened = []
        for settings in deployment.clusters:
            try:
                opened.append(self._serve(deployment, settings, moment))
            except DatabaseError:
                raise
            except Exception as error:
                log.error(
                    "cluster passed over", cluster=settings.name, reason=safe_description(error)
                )
        return list(filter(None, opened))

    def _serve(self, deployment: Deployment, settings: ClusterSettings, moment: datetime) -> int:
        broker = self._runtime.broker
        with self._runtime.database.writing() as session:
            cluster = runs.ensure_cluster(session, settings.name, live=True)
            lock_cluster(session, cluster.id)
            selection = selection_for(session, deployment, settings.name, self._problems)
            is_known = bool(cluster.imported_at) or not settings.installed_policies
            by_lane = schedules(selection, deployment)
            jobs = (
                _claim(session, cluster.id, _jobs(selection), by_lane, moment) if is_known else []
            )
            if jobs:
                run = Run(cluster_id=cluster.id, trigger=Trigger.SCHEDULE, action=_action(jobs))
                open_run(session, deployment, run, selection, jobs)
                owed = leases.owe(session, run.id, Step.SURVEY, [0])
        if settings.installed_policies and self._imports.get(settings.name, moment) <= moment:
            self._imports[settings.name] = moment + _IMPORT_EVERY
            broker.request_import(settings.name)
        if not jobs:
            return 0
        events.run_opened(run, settings.name, len(jobs))
        for job in jobs:
            log.info("job due", run=run.id, cluster=settings.name, policy=job.name, job=job.action)
            if job.action != Action.HEALTH:
                broker.start(job, settings.name)
        if run.action == Action.HEALTH:
            broker.announce(owed)
        return run.id


def _jobs(selection: Selection) -> list[Job]:
    jobs = [health_job(selection)] if selection.checks else []
    for action in (Action.SCAN, Action.PLAN):
        keys = (key for key in selection.keys if selection.does(action, key))
        jobs += policy_jobs(selection, action, keys)
    return jobs


def _action(jobs: Sequence[Job]) -> Action:
    actions = {job.action for job in jobs}
    return next(each for each in (Action.SCAN, Action.PLAN, Action.HEALTH) if each in actions)


def _claim(
    session: Session,
    cluster_id: int,
    jobs: Sequence[Job],
    by_lane: dict[str, Schedule],
    moment: datetime,
) -> list[Job]:
    """A job whose last run is still going stays due, so slow runs never pile up."""
    slots = {
        row.lane: row for row in session.exec(select(Slot).where(Slot.cluster_id == cluster_id))
    }
    running = select(Job.lane).join(Run, col(Run.id) == Job.run_id)
    running = running.where(Run.cluster_id == cluster_id, Run.status == RunStatus.RUNNING)
    busy = set(session.exec(running.where(Run.trigger == Trigger.SCHEDULE)))
    latest = {schedule: schedule.latest(moment) for schedule in set(by_lane.values())}
    due = []
    for job in jobs:
        slot, row = latest[by_lane[job.lane]], slots.get(job.lane)
        if job.lane in busy or (row and row.slot >= slot and row.digest == job.digest):
            continue
        row = row or Slot(cluster_id=cluster_id, lane=job.lane)
        row.slot, row.digest = slot, job.digest
        session.add(row)
        due.append(job)
    return due
