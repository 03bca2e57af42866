"""Opens the runs that a task, or a request in the database, asks for."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Thread

import structlog
from msgspec import Struct

from backscan.errors import InputError, safe_description
from backscan.objects import qualified_name
from backscan_models.db.locks import lock_cluster
from backscan_models.runs import leases, records as runs
from backscan_models.runs.requests import runs_opened_by
from backscan_models.tables import Action, Job, RunStatus, Trigger
from backscan_tasks.pipeline.runtime import Runtime
from backscan_tasks.pipeline.steps import first_step
from backscan_tasks.policy_store.folders import sync_folders
from backscan_tasks.policy_store.installed import import_installed
from backscan_tasks.policy_store.selection import (
    Selection,
    no_policies,
    selection_for,
    unknown_policy,
)
from backscan_tasks.remediation.safeguards import check_workers_may_write
from backscan_tasks.remediation.stored_plan import StoredPlan
from backscan_tasks.runs import events
from backscan_tasks.runs.jobs import health_job, policy_jobs
from backscan_tasks.runs.lifecycle import open_run
from backscan_tasks.runs.spec import RunSpec
from backscan_tasks.settings import ClusterSettings, Settings

_IMPORT_SECONDS = 8
_LATE_IMPORT = f"the installed policies could not be read within {_IMPORT_SECONDS} s"

_imports: dict[str, Thread] = {}

log = structlog.get_logger()


class RunRequest(Struct, frozen=True):
    """Names only what the settings have configured. Without a `cluster`, it means all."""

    action: Action
    cluster: str = ""
    policies: tuple[str, ...] = ()
    namespace: str = ""
    plan: int = 0


def open_requested(runtime: Runtime, request_id: str, request: RunRequest) -> list[int]:
    """One run per cluster. A repeat with the same id gets the same runs."""
    settings, database = runtime.settings(), runtime.database
    if request.action in (Action.APPLY, Action.UNDO):
        check_workers_may_write(settings)
        plan = StoredPlan(database, request.plan)
        spec = RunSpec(request.action, plan=plan.id, is_configured=True)
        name = settings.cluster(plan.cluster_name).name
        return [_start(runtime, request_id, name, spec, no_policies(), [])]
    clusters = _chosen_clusters(settings, request.cluster)
    problems = sync_folders(database, settings)
    deadline = time.monotonic() + _IMPORT_SECONDS
    imports = {e.name: start_import(runtime, e.name) for e in clusters if e.installed_policies}
    spec = RunSpec(request.action, request.namespace, scheduled_only=True, is_configured=True)

    def select_for(name: str) -> Selection:
        late = []
        if thread := imports.get(name):
            thread.join(deadline - time.monotonic())
            late = [_LATE_IMPORT] if thread.is_alive() else []
        with database.reading() as session:
            return selection_for(session, settings, name, [*problems, *late])

    def open_on(name: str) -> int:
        selection = select_for(name)
        jobs = _jobs(selection, spec, request.policies)
        is_wanted = jobs or not request.policies
        return _start(runtime, request_id, name, spec, selection, jobs) if is_wanted else 0

    names = [each.name for each in clusters]
    for policy in request.policies:
        if not any(select_for(name).named([policy]) for name in names):
            raise unknown_policy(policy, select_for(names[0]).gaps)
    run_ids = [open_on(name) for name in names if name not in imports]
    # Side by side, so that no cluster's run waits for another's installed policies.
    with ThreadPoolExecutor(len(imports) or 1) as pool:
        run_ids += pool.map(open_on, imports)
    return list(filter(None, run_ids))


def check_job(runtime: Runtime, run_id: int, action: Action, policy: str, cluster: str) -> bool:
    """Whether that policy's job in the run has yet to end. Raises InputError if it has none."""
    with runtime.database.reading() as session:
        run = runs.get_run(session, run_id)
        is_there = cluster in ("", runs.cluster_of(session, run).name)
        jobs = runs.jobs_of(session, run_id) if is_there else ()
    own = [e for e in jobs if (e.action, qualified_name(e.namespace, e.name)) == (action, policy)]
    if not own:
        place = f" on {cluster!r}" if cluster else ""
        raise InputError(f"run {run_id} has no {action} job for a policy named {policy!r}{place}")
    return any(job.status == RunStatus.RUNNING for job in own)


def start_import(runtime: Runtime, cluster: str) -> Thread:
    """In a thread, so that a cluster that stalls holds up no worker. One at a time a cluster."""
    settings = runtime.settings()
    configured = settings.cluster(cluster)

    def work() -> None:
        try:
            import_installed(runtime.database, settings, configured)
        except Exception as error:
            log.error("task failed", cluster=cluster, reason=safe_description(error))

    if not ((thread := _imports.get(cluster)) and thread.is_alive()):
        thread = _imports[cluster] = Thread(target=work, name=f"import {cluster}", daemon=True)
        thread.start()
    return thread


def _chosen_clusters(settings: Settings, name: str) -> Sequence[ClusterSettings]:
    if not (name or settings.clusters):
        raise InputError("no cluster is configured", remedy="list one in BACKSCAN_CONFIG")
    return [settings.cluster(name)] if name else settings.clusters


def _jobs(selection: Selection, spec: RunSpec, policies: Sequence[str]) -> list[Job]:
    if policies:
        return policy_jobs(selection, spec.action, selection.named(policies), spec)
    keys = [key for key in selection.concerned(spec.action) if not selection.is_timed(key)]
    checks = [health_job(selection)] if selection.checks and spec.action is Action.SCAN else []
    if not (keys or checks or any(map(selection.is_timed, selection.keys))):
        selection.gaps.append("there are no policies; list their folders in BACKSCAN_CONFIG")
    return policy_jobs(selection, spec.action, keys, spec) + checks


def _start(
    runtime: Runtime,
    request_id: str,
    cluster: str,
    spec: RunSpec,
    selection: Selection,
    jobs: Sequence[Job],
) -> int:
    with runtime.database.writing() as session:
        cluster_id = runs.ensure_cluster(session, cluster, live=True).id
        lock_cluster(session, cluster_id)
        for earlier in runs_opened_by(session, request_id) if request_id else ():
            if earlier.cluster_id == cluster_id:
                return earlier.id
        run = open_run(session, runtime.settings(), cluster_id, spec, selection, jobs, Trigger.TASK)
        run.request = request_id
        work_ids = leases.enqueue(session, run.id, [first_step(spec)])
    events.run_opened(run, cluster, len(jobs))
    runtime.broker.wake_workers(work_ids)
    return run.id
