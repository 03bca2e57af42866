"""Runs every check. No failure stops the checks after it."""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

from backscan.errors import InputError
from backscan.text import counted
from backscan_models.queries.documents import all_documents
from backscan_models.queries.freshness import ClusterState, cluster_states
from backscan_models.tables import RunStatus, now
from backscan_tasks.environment import load_settings, open_database
from backscan_tasks.policy_store.selection import Selection, stored_selection
from backscan_tasks.settings import Settings
from backscan_worker.doctor.checks import Check, CheckStatus, failure
from backscan_worker.doctor.clusters import check_cluster, check_current_context
from backscan_worker.doctor.policies import check_folders, check_store
from backscan_worker.doctor.publishing import check_published
from backscan_worker.doctor.receivers import check_receivers
from backscan_worker.doctor.services import check_broker_and_workers

_AT_ONCE = 32
# Room for the catch-up itself.
_CATCH_UP_SECONDS = 60


def examine() -> list[Check]:
    settings, loaded = _check_settings()
    stored, database = _check_database(settings)
    if loaded.status is CheckStatus.FAILED:
        unknown = Check("policies", CheckStatus.SKIPPED, "the settings name them, and the clusters")
        return [loaded, *database, *check_broker_and_workers(settings), unknown]
    in_folders, folders = check_folders(settings)

    def selections(cluster: str) -> list[Selection]:
        return [stored[cluster], in_folders] if cluster in stored else [in_folders]

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        clusters = [
            pool.submit(check_cluster, each, settings, selections(each.name))
            for each in settings.clusters
        ] or [pool.submit(check_current_context, settings, selections(""))]
        services = list(check_broker_and_workers(settings))
        reached = chain.from_iterable(each.result() for each in clusters)
        return [loaded, database[0], *services, *folders, *reached, *database[1:]]


def _check_settings() -> tuple[Settings, Check]:
    try:
        settings = load_settings()
    except InputError as error:
        return Settings(), failure("settings", error, "correct the file, or BACKSCAN_CONFIG")
    if not (name := os.environ.get("BACKSCAN_CONFIG")):
        return settings, Check(
            "settings", CheckStatus.OK, "the defaults; BACKSCAN_CONFIG is not set"
        )
    clusters = counted(len(settings.clusters), "cluster")
    message = f"{name}: {clusters}, remediation: {settings.remediation}"
    if not settings.clusters:
        remedy = "list one under `clusters`, or the scheduler and workers have nothing to scan"
        return settings, Check("settings", CheckStatus.WARNING, message, remedy)
    return settings, Check("settings", CheckStatus.OK, message)


def _check_database(settings: Settings) -> tuple[dict[str, Selection], list[Check]]:
    """Each cluster's stored policies; and the database's check, then those of its content."""
    names = [each.name for each in settings.clusters]
    try:
        database = open_database()
        with database.reading() as session:
            stored = {name: stored_selection(session, settings, name) for name in names or [""]}
            documents = all_documents(session)
            states = {each.cluster: each for each in cluster_states(session)}
            receivers = list(check_receivers(session, settings))
            published = list(check_published(session, settings))
        database.close()
    except Exception as error:
        remedy = "start the database, or correct its address, account and permissions"
        return {}, [failure("database", error, remedy)]
    scans = [_check_scans(name, states.get(name)) for name in names]
    if settings.refresh_seconds:
        scanned = (state for name in names if (state := states.get(name)) and state.scanned_at)
        scans += [_check_freshness(each, settings.refresh_seconds) for each in scanned]
    return stored, [
        Check("database", CheckStatus.OK, str(database)),
        *check_store(documents),
        *scans,
        *published,
        *receivers,
    ]


def _check_freshness(state: ClusterState, seconds: float) -> Check:
    name, moment = state.cluster, state.refreshed_at
    if state.refresh_problem:
        remedy = "mend that, or set `refresh_seconds: 0`; until then changes wait for the schedule"
        return Check("freshness", CheckStatus.WARNING, state.refresh_problem, remedy, name)
    message = "no catch-up has ended yet"
    if moment:
        message = f"changes up to {moment:%Y-%m-%d %H:%M:%S}Z are in the results"
    since = moment or state.scanned_at or now()
    if (now() - since).total_seconds() > 2 * seconds + _CATCH_UP_SECONDS:
        remedy = "see that `backscan scheduler` and a worker are running"
        return Check("freshness", CheckStatus.WARNING, message, remedy, name)
    return Check("freshness", CheckStatus.OK, message, cluster=name)


def _check_scans(cluster: str, state: ClusterState | None) -> Check:
    remedy = "see that `backscan scheduler` and a worker are running"
    if state is None or state.scanned_at is None:
        return Check("scans", CheckStatus.WARNING, "it has never been scanned", remedy, cluster)
    message = f"the last scan ended at {state.scanned_at:%Y-%m-%d %H:%M:%S}Z and is {state.status}"
    if state.is_stale:
        return Check(
            "scans", CheckStatus.WARNING, f"{message}; the next is overdue", remedy, cluster
        )
    if state.status != RunStatus.COMPLETE:
        return Check("scans", CheckStatus.WARNING, message, "`backscan runs` shows why", cluster)
    return Check("scans", CheckStatus.OK, message, cluster=cluster)
