"""Ends the results of policies that are gone, or that no longer speak of some objects."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from sqlalchemy import delete
from sqlmodel import Session, col, select

from backscan_models.db import bulk
from backscan_models.db.connection import Database
from backscan_models.db.keys import key_prefix
from backscan_models.db.locks import lock_cluster
from backscan_models.results import updates as result_updates
from backscan_models.results.health import forget_stored_health
from backscan_models.results.object_results import Revision
from backscan_models.results.object_states import keys_with_results, populations, refs_of
from backscan_models.results.shared_rows import SharedRows
from backscan_models.results.updates import Update
from backscan_models.runs.ending import end_run
from backscan_models.runs.records import pin
from backscan_models.tables import Action, ClusterRow, Coverage, Resolution, Run, Slot, Trigger
from backscan_models.tables.job_keys import HEALTH_JOB, job_key_of
from backscan_tasks.policy_store.selection import Selection, stored_selection
from backscan_tasks.settings import Settings

# Asked with a revision, a group and a kind.
JobChooser = Callable[[Revision, str, str], bool]


def withdrawals(
    session: Session, cluster_id: int, chosen: JobChooser, ending: Resolution
) -> Iterator[Update]:
    """An update for each object that has results of a chosen job, dropping those."""
    by_kind: dict[tuple[str, str], dict[int | None, frozenset[str]]] = defaultdict(dict)
    for group, kind, set_id, revisions in populations(session, cluster_id):
        if job_keys := frozenset(each.job_key for each in revisions if chosen(each, group, kind)):
            by_kind[group, kind][set_id] = job_keys
    for (group, kind), by_set in by_kind.items():
        present = keys_with_results(session, key_prefix(cluster_id, group, kind))
        dropped = {key: by_set[set_id] for key, set_id in present if set_id in by_set}
        for keys in bulk.batches(dropped):
            for key, ref in refs_of(session, keys).items():
                yield Update(key, ref, dropped=dropped[key], ending=ending)


def forget_removed(
    session: Session, settings: Settings, cluster: ClusterRow, run: Run | None = None
) -> None:
    """The caller holds the cluster's lock. Without a `run`, findings end in one of their own."""
    active = _active_jobs(stored_selection(session, settings, cluster.name))
    _forget(session, cluster, lambda job_key, stored: stored and job_key not in active, run)
    if HEALTH_JOB not in active:
        forget_stored_health(session, cluster.id)
    idle = col(Slot.job_key).not_in(active)
    session.exec(delete(Slot).where(col(Slot.cluster_id) == cluster.id, idle))


def forget_removed_everywhere(database: Database, settings: Settings) -> None:
    for cluster in _clusters(database):
        with database.writing() as session:
            lock_cluster(session, cluster.id)
            forget_removed(session, settings, cluster)


def forget_unstored(database: Database, name: str) -> bool:
    """Ends what command-line runs found with a policy of that name. False if there is nothing."""
    found = False
    for cluster in _clusters(database):
        with database.writing() as session:
            lock_cluster(session, cluster.id)
            found |= _forget_unstored(session, cluster, name)
    return found


def _forget_unstored(session: Session, cluster: ClusterRow, name: str) -> bool:
    job_keys = {
        revision.job_key
        for population in populations(session, cluster.id)
        for revision in population.revisions
        if not revision.stored and revision.info.qualified_name == name
    }
    covered = select(Coverage.job_key).where(Coverage.policy == name, ~col(Coverage.stored))
    job_keys |= set(session.exec(covered))
    _forget(session, cluster, lambda job_key, stored: not stored and job_key in job_keys)
    return bool(job_keys)


def _forget(
    session: Session,
    cluster: ClusterRow,
    is_gone: Callable[[str, bool], bool],
    run: Run | None = None,
) -> None:
    def chosen(revision: Revision, _group: str, _kind: str) -> bool:
        return is_gone(revision.job_key, revision.stored)

    updates = list(withdrawals(session, cluster.id, chosen, Resolution.POLICY_REMOVED))
    if updates:
        recording = run or Run(
            cluster_id=cluster.id,
            action=Action.REMOVE,
            trigger=Trigger.CHANGE,
            bundle=pin(session, []),
        )
        if not run:
            session.add(recording)
            session.flush()
        result_updates.record(session, recording, updates, SharedRows(), is_current=True)
        if not run:
            end_run(session, recording.id)
    for row in session.exec(select(Coverage).where(Coverage.cluster_id == cluster.id)).all():
        if is_gone(row.job_key, row.stored):
            session.delete(row)


def _clusters(database: Database) -> list[ClusterRow]:
    with database.reading() as session:
        return list(session.exec(select(ClusterRow)))


def _active_jobs(selection: Selection) -> set[str]:
    job_keys = {
        job_key_of(action, key)
        for key in selection.keys
        for action in (Action.SCAN, Action.PLAN)
        if key in selection.compiled.broken or selection.does(action, key, scheduled=False)
    }
    return job_keys | {HEALTH_JOB} if selection.checks else job_keys
