"""Runs every check. No failure stops the checks after it."""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

from backscan.errors import InputError
from backscan.text import counted
from backscan_models.freshness import ClusterState, cluster_states
from backscan_models.tables import RunStatus
from backscan_tasks.deployment import Deployment
from backscan_tasks.policies.selection import Selection, stored_selection
from backscan_worker.doctor.checks import Check, Status, failure
from backscan_worker.doctor.clusters import check_cluster, check_current_context
from backscan_worker.doctor.policies import check_folders
from backscan_worker.doctor.services import check_broker_and_workers
from backscan_worker.settings import load_deployment, open_database

_AT_ONCE = 32


def examine() -> list[Check]:
    deployment, settings = _check_settings()
    stored, database = _check_database(deployment)
    if settings.status is Status.FAILED:
        unknown = Check("policies", Status.SKIPPED, "the settings name them, and the clusters")
        return [settings, *database, *check_broker_and_workers(deployment), unknown]
    in_folders, folders = check_folders(deployment)

    def selections(cluster: str) -> list[Selection]:
        return [stored[cluster], in_folders] if cluster in stored else [in_folders]

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        clusters = [
            pool.submit(check_cluster, each, deployment, selections(each.name))
            for each in deployment.clusters
        ] or [pool.submit(check_current_context, deployment, selections(""))]
        services = list(check_broker_and_workers(deployment))
        reached = chain.from_iterable(each.result() for each in clusters)
        return [settings, database[0], *services, *folders, *reached, *database[1:]]


def _check_settings() -> tuple[Deployment, Check]:
    try:
        deployment = load_deployment()
    except InputError as error:
        return Deployment(), failure("settings", error, "correct the file, or BACKSCAN_CONFIG")
    if not (name := os.environ.get("BACKSCAN_CONFIG")):
        return deployment, Check("settings", Status.OK, "the defaults; BACKSCAN_CONFIG is not set")
    clusters = counted(len(deployment.clusters), "cluster")
    message = f"{name}: {clusters}, remediation: {deployment.remediation}"
    if not deployment.clusters:
        remedy = "list one under `clusters`, or the scheduler and workers have nothing to scan"
        return deployment, Check("settings", Status.WARNING, message, remedy)
    return deployment, Check("settings", Status.OK, message)


def _check_database(deployment: Deployment) -> tuple[dict[str, Selection], list[Check]]:
    """Each cluster's stored policies; and the database's check, followed by each cluster's age."""
    names = [each.name for each in deployment.clusters]
    try:
        database = open_database()
        with database.reading() as session:
            stored = {name: stored_selection(session, deployment, name) for name in names or [""]}
            states = {each.cluster: each for each in cluster_states(session)}
        database.close()
    except Exception as error:
        remedy = "start the database, or correct its address, account and permissions"
        return {}, [failure("database", error, remedy)]
    scans = [_check_scans(name, states.get(name)) for name in names]
    return stored, [Check("database", Status.OK, str(database)), *scans]


def _check_scans(cluster: str, state: ClusterState | None) -> Check:
    remedy = "see that `backscan scheduler` and a worker are running"
    if state is None or state.scanned_at is None:
        return Check("scans", Status.WARNING, "it has never been scanned", remedy, cluster)
    message = f"the last scan ended at {state.scanned_at:%Y-%m-%d %H:%M:%S}Z and is {state.status}"
    if state.is_stale:
        return Check("scans", Status.WARNING, f"{message}; the next is overdue", remedy, cluster)
    if state.status != RunStatus.COMPLETE:
        return Check("scans", Status.WARNING, message, "`backscan runs` shows why", cluster)
    return Check("scans", Status.OK, message, cluster=cluster)
