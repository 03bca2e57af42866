"""Opens the runs that tasks ask for."""

import time
from collections.abc import Iterable, Sequence
from functools import partial
from threading import Thread

from sqlmodel import Session, col, select

from backscan.errors import InputError
from backscan_models import leases, runs
from backscan_models.database import lock_cluster
from backscan_models.plans import get_plan
from backscan_models.tables import Action, ClusterRow, Job, Run, Trigger
from backscan_tasks import events, waiting_threads
from backscan_tasks.deployment import ClusterSettings, Deployment
from backscan_tasks.jobs import health_job, policy_jobs
from backscan_tasks.opening import open_run
from backscan_tasks.policies.folders import sync_folders
from backscan_tasks.policies.installed import import_installed
from backscan_tasks.policies.selection import (
    Selection,
    pinned_selection,
    selection_for,
    unknown_policy,
)
from backscan_tasks.remediation.safeguards import check_applicable, check_workers_may_write
from backscan_tasks.runtime import Runtime
from backscan_tasks.steps import Step
from backscan_tasks.working import perform

_IMPORT_SECONDS = 15
_LATE_IMPORT = f"the installed policies could not be read within {_IMPORT_SECONDS} s"


def request_runs(
    runtime: Runtime,
    request: str,
    action: Action,
    cluster: str = "",
    policies: Sequence[str] = (),
    namespace: str = "",
) -> list[int]:
    """One run per cluster. A repeat of the same `request` gets the same runs."""
    deployment, database = runtime.deployment(), runtime.database
    clusters = _chosen_clusters(deployment, cluster)
    problems = sync_folders(database, deployment)

    deadline = time.monotonic() + _IMPORT_SECONDS
    imports = {
        each.name: start_import(runtime, each.name) for each in clusters if each.installed_policies
    }

    def select_for(settings: ClusterSettings) -> Selection:
        late = []
        if thread := imports.get(settings.name):
            thread.join(deadline - time.monotonic())
            late = [_LATE_IMPORT] if thread.is_alive() else []
        with database.reading() as session:
            return selection_for(session, deployment, settings.name, [*problems, *late])

    # Lazily unless names must be checked first, so that no cluster waits for a later one.
    selections: Iterable[Selection] = map(select_for, clusters)
    if policies:
        selections = list(selections)
        for name in policies:
            if not any(each.named([name]) for each in selections):
                raise unknown_policy(name, problems)
    run_ids = []
    for settings, selection in zip(clusters, selections, strict=True):
        jobs = _jobs(selection, action, policies)
        if jobs or not policies:
            run = Run(action=action, request=request, namespace=namespace)
            run_ids.append(_start(runtime, settings.name, run, selection, jobs, Step.SURVEY))
    return run_ids


def request_writes(runtime: Runtime, request: str, action: Action, plan_id: int) -> int:
    """Opens a run that applies or undoes a plan."""
    deployment = runtime.deployment()
    check_workers_may_write(deployment)
    with runtime.database.reading() as session:
        check_applicable(get_plan(session, plan_id))
        name = session.get_one(ClusterRow, runs.get_run(session, plan_id).cluster_id).name
    run, cluster = Run(action=action, request=request), deployment.cluster(name).name
    return _start(runtime, cluster, run, pinned_selection([]), [], Step(action), plan_id)


def start_import(runtime: Runtime, cluster: str) -> Thread:
    """In a thread, so that a cluster that stalls holds up no worker."""
    deployment = runtime.deployment()
    work = partial(import_installed, runtime.database, deployment, deployment.cluster(cluster))
    return waiting_threads.start(f"import from {cluster}", work)


def join_run(runtime: Runtime, run_id: int) -> None:
    """The first of a scheduled run's tasks to arrive surveys the cluster for all of them."""
    with runtime.database.reading() as session:
        work = leases.owed(session, runs.get_run(session, run_id).id)
    if work and work.step == Step.SURVEY:
        perform(runtime, work.id)


def _chosen_clusters(deployment: Deployment, name: str) -> list[ClusterSettings]:
    if name:
        return [deployment.cluster(name)]
    if not deployment.clusters:
        raise InputError("no cluster is configured", remedy="list one in BACKSCAN_CONFIG")
    return sorted(deployment.clusters, key=lambda each: each.installed_policies)


def _jobs(selection: Selection, action: Action, policies: Sequence[str]) -> list[Job]:
    if policies:
        keys = selection.named(policies)
        idle = [key for key in keys if action is Action.PLAN and not selection.does(action, key)]
        selection.notes += [
            f"policy {key.qualified_name} has no mutate-existing rule that is turned on"
            for key in idle
        ]
        return policy_jobs(selection, action, keys)
    keys = selection.concerned(action)
    if not keys and not selection.checks:
        selection.gaps.append("there are no policies; list their folders in BACKSCAN_CONFIG")
    checks = [health_job(selection)] if selection.checks else []
    return policy_jobs(selection, action, keys) + checks


def _start(
    runtime: Runtime,
    cluster: str,
    run: Run,
    selection: Selection,
    jobs: Sequence[Job],
    step: Step,
    subject: int = 0,
) -> int:
    with runtime.database.writing() as session:
        run.cluster_id, run.trigger = (
            runs.ensure_cluster(session, cluster, live=True).id,
            Trigger.TASK,
        )
        lock_cluster(session, run.cluster_id)
        if earlier := _opened_for(session, run):
            return earlier
        open_run(session, runtime.deployment(), run, selection, jobs)
        owed = leases.owe(session, run.id, step, [subject])
    events.run_opened(run, cluster, len(jobs))
    runtime.broker.announce(owed)
    return run.id


def _opened_for(session: Session, run: Run) -> int | None:
    same = (col(Run.request) == run.request, col(Run.cluster_id) == run.cluster_id)
    return session.exec(select(Run.id).where(*same)).first() if run.request else None
