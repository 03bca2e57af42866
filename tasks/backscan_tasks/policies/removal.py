"""Ends the results of policies that are gone, or that no longer speak of some objects."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from sqlalchemy import delete
from sqlmodel import Session, col, select

from backscan_models import bulk, ledger
from backscan_models.database import Database, lock_cluster
from backscan_models.health_rows import forget_health
from backscan_models.keys import key_prefix
from backscan_models.lanes import HEALTH_LANE, lane_of
from backscan_models.ledger import Update
from backscan_models.object_states import keys_with_results, populations, refs_of
from backscan_models.runs import next_run
from backscan_models.shared_rows import SharedRows
from backscan_models.standing import Revision
from backscan_models.tables import Action, ClusterRow, Coverage, Resolution, Slot
from backscan_tasks.deployment import Deployment
from backscan_tasks.policies.selection import Selection, stored_selection

# Asked with a revision, a group and a kind.
LaneChooser = Callable[[Revision, str, str], bool]


def withdrawals(
    session: Session, cluster_id: int, chosen: LaneChooser, ending: Resolution
) -> Iterator[Update]:
    """An update for each object that has results in a chosen lane, dropping those lanes."""
    by_kind: dict[tuple[str, str], dict[int | None, frozenset[str]]] = defaultdict(dict)
    for group, kind, set_id, revisions in populations(session, cluster_id):
        if lanes := frozenset(each.lane for each in revisions if chosen(each, group, kind)):
            by_kind[group, kind][set_id] = lanes
    for (group, kind), by_set in by_kind.items():
        present = keys_with_results(session, key_prefix(cluster_id, group, kind))
        dropped = {key: by_set[set_id] for key, set_id in present if set_id in by_set}
        for keys in bulk.batches(dropped):
            for key, ref in refs_of(session, keys).items():
                yield Update(key, ref, dropped=dropped[key], ending=ending)


def forget_removed(session: Session, deployment: Deployment, cluster: ClusterRow) -> None:
    """The caller holds the cluster's lock."""
    active = _active_lanes(stored_selection(session, deployment, cluster.name))
    _forget(session, cluster, lambda lane, stored: stored and lane not in active)
    if HEALTH_LANE not in active:
        run = next_run(session, cluster.id)
        forget_health(session, run, key_prefix(cluster.id), lambda _key, _ref, stored: stored)
    idle = col(Slot.lane).not_in(active)
    session.exec(delete(Slot).where(col(Slot.cluster_id) == cluster.id, idle))


def forget_removed_everywhere(database: Database, deployment: Deployment) -> None:
    for cluster in _clusters(database):
        with database.writing() as session:
            lock_cluster(session, cluster.id)
            forget_removed(session, deployment, cluster)


def forget_unstored(database: Database, name: str) -> bool:
    """Ends what command-line runs found with a policy of that name. False if there is nothing."""
    found = False
    for cluster in _clusters(database):
        with database.writing() as session:
            lock_cluster(session, cluster.id)
            found |= _forget_unstored(session, cluster, name)
    return found


def _forget_unstored(session: Session, cluster: ClusterRow, name: str) -> bool:
    lanes = {
        revision.lane
        for population in populations(session, cluster.id)
        for revision in population.revisions
        if not revision.stored and revision.info.qualified_name == name
    }
    covered = select(Coverage.lane).where(Coverage.policy == name, ~col(Coverage.stored))
    lanes |= set(session.exec(covered))
    _forget(session, cluster, lambda lane, stored: not stored and lane in lanes)
    return bool(lanes)


def _forget(session: Session, cluster: ClusterRow, is_gone: Callable[[str, bool], bool]) -> None:
    def chosen(revision: Revision, _group: str, _kind: str) -> bool:
        return is_gone(revision.lane, revision.stored)

    updates = list(withdrawals(session, cluster.id, chosen, Resolution.POLICY_REMOVED))
    ledger.record(session, next_run(session, cluster.id), updates, SharedRows())
    for row in session.exec(select(Coverage).where(Coverage.cluster_id == cluster.id)).all():
        if is_gone(row.lane, row.stored):
            session.delete(row)


def _clusters(database: Database) -> list[ClusterRow]:
    with database.reading() as session:
        return list(session.exec(select(ClusterRow)))


def _active_lanes(selection: Selection) -> set[str]:
    lanes = {
        lane_of(action, key)
        for key in selection.keys
        for action in (Action.SCAN, Action.PLAN)
        if key in selection.compiled.broken or selection.does(action, key, scheduled=False)
    }
    return lanes | {HEALTH_LANE} if selection.checks else lanes
