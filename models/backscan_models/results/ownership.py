"""Who owns each object: its own label, else its workload's, else its namespace's.

Labels are kept apart from results, since one can change while every verdict stays the same.
Callers that write hold the cluster's lock.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import delete, exists, update
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select

from backscan.objects import Ref
from backscan.problems import Workload
from backscan.text import storable
from backscan_models.db import bulk
from backscan_models.db.keys import key_prefix, object_key, starts_with
from backscan_models.results.problems import OWNER_LEVELS, joined, mark_changed
from backscan_models.tables import ClusterRow, Ownership, ProblemRow, ProblemState, Run

_LONGEST_OWNER = 253
_STORED = 'SELECT "key", label, parent_key, namespace_key, owner FROM ownership WHERE "key" {among}'


class Labelled(NamedTuple):
    key: bytes
    namespace: str
    label: str
    # None for an object that is its own workload.
    parent: Workload | None


def use_owner_label(session: Session, cluster: ClusterRow, label: str) -> None:
    """Owners by another label are forgotten at once, and return as objects are seen again."""
    if cluster.owner_label != label:
        cluster.owner_label = label
        session.exec(delete(Ownership).where(starts_with(Ownership.key, key_prefix(cluster.id))))
        owned = (col(ProblemRow.cluster_id) == cluster.id, col(ProblemRow.owners) != "")
        session.exec(update(ProblemRow).where(*owned).values(owners=""))


def changed_labels(session: Session, run: Run, seen: Sequence[Labelled]) -> list[bulk.Row]:
    """The rows for those that differ from what is stored, unless a newer run has stored that."""
    query = 'SELECT "key", label, parent_key, seen_run FROM ownership WHERE "key" {among}'
    known = {row[0]: row for row in bulk.select_among(session, query, [e.key for e in seen])}
    rows = []
    for key, namespace, given, parent in seen:
        # Owners are listed with commas, which no API server allows in a label.
        label = storable(given).replace(",", "_")[:_LONGEST_OWNER]
        parent_key = _key_of(run.cluster_id, parent) if parent else None
        old = known.get(key)
        if old is None or (old[1:3] != (label, parent_key) and old[3] <= run.id):
            names = (parent.group, parent.kind, parent.name) if parent else ("", "", "")
            home = _key_of(run.cluster_id, namespace_of(namespace)) if namespace else None
            place = (*map(storable, (*names, namespace)), home)
            rows.append((key, label, parent_key, *place, run.id, run.id))
    return rows


def record_labels(session: Session, run: Run, label: str, seen: Sequence[Labelled]) -> None:
    if session.get_one(ClusterRow, run.cluster_id).owner_label == label:
        columns = [name for name in Ownership.model_fields if name != "owner"]
        rows = changed_labels(session, run, seen)
        bulk.insert(session, Ownership, rows, columns=columns, replace=True)


def namespace_of(name: str) -> Workload:
    return Workload("", "Namespace", "", name)


def owners_of(session: Session, keys: Collection[bytes]) -> dict[bytes, str]:
    return dict(
        bulk.select_among(session, 'SELECT "key", owner FROM ownership WHERE "key" {among}', keys)
    )


def parent_kinds(session: Session, cluster_id: int) -> set[tuple[str, str]]:
    """The group and kind of every workload that an object names."""
    key: Any = col(Ownership.parent_key)
    query = select(key, Ownership.parent_group, Ownership.parent_kind).order_by(key).limit(1)
    kinds, after, end = set(), key_prefix(cluster_id), key_prefix(cluster_id + 1)
    # Keys sort by kind, so this takes one probe of the index for each.
    while row := session.exec(query.where(key > after, key < end)).first():
        kinds.add(kind := (row[1], row[2]))
        after = max(row[0], key_prefix(cluster_id, *kind) + b"\xff" * 32)
    return kinds


def unread_sources(session: Session, run_id: int) -> set[Workload]:
    """The workloads and namespaces that the run's objects name, and that have no row."""
    source = aliased(Ownership)
    names = (Ownership.parent_group, Ownership.parent_kind, Ownership.namespace)
    own = col(Ownership.unresolved_run) == run_id
    parents = select(*names, Ownership.parent_name).where(
        own, Ownership.parent_kind != "", ~exists().where(col(source.key) == Ownership.parent_key)
    )
    homes = select(Ownership.namespace).where(
        own, Ownership.namespace != "", ~exists().where(col(source.key) == Ownership.namespace_key)
    )
    return {Workload(*row) for row in session.exec(parents.distinct())} | {
        namespace_of(name) for name in session.exec(homes.distinct())
    }


def resolve_owners(session: Session, run: Run) -> None:
    """Of the objects whose labels the run has changed, and of all that inherit from them."""
    own = col(Ownership.unresolved_run) == run.id
    if not (affected := set(session.exec(select(Ownership.key).where(own)))):
        return
    session.exec(update(Ownership).where(own).values(unresolved_run=None))
    namespaces = key_prefix(run.cluster_id, "", "Namespace")
    latest = set(affected)
    affected |= _keys(session, "namespace_key", [e for e in latest if e.startswith(namespaces)])
    for _ in range(OWNER_LEVELS):
        latest = _keys(session, "parent_key", latest)
        affected |= latest
    workloads: set[bytes] = set()
    for batch in bulk.batches(sorted(affected)):
        changes = _new_owners(session, batch)
        bulk.update(session, Ownership, ("owner",), changes)
        query = 'SELECT DISTINCT workload_key FROM objects WHERE "key" {among}'
        workloads |= {key for (key,) in bulk.select_among(session, query, [e[1] for e in changes])}
    mark_changed(session, run.id, workloads)
    _hand_over_history(session, run.cluster_id, workloads)


def _new_owners(session: Session, keys: Sequence[bytes]) -> list[tuple[str, bytes]]:
    rows: dict[bytes, bulk.Row] = {}
    wanted = set(keys)
    for _ in range(OWNER_LEVELS + 1):
        found = bulk.select_among(session, _STORED, wanted)
        rows |= {row[0]: row for row in found}
        wanted = {key for row in found for key in row[2:4] if key} - rows.keys()

    def owner_of(key: bytes) -> str:
        source, home = rows.get(key), rows.get(rows[key][3])
        for _ in range(OWNER_LEVELS + 1):
            if source is None:
                break
            if source[1]:
                return str(source[1])
            source = rows.get(source[2])
        return str(home[1]) if home else ""

    return [(owner, key) for key in keys if (owner := owner_of(key)) != rows[key][4]]


def _hand_over_history(session: Session, cluster_id: int, workloads: Collection[bytes]) -> None:
    """A workload's resolved problems go with it to its new owner."""
    query = f"""SELECT id, workload_key FROM problems WHERE state = '{ProblemState.RESOLVED}'
        AND cluster_id = {cluster_id} AND workload_key {{among}}"""
    resolved = bulk.select_among(session, query, workloads)
    query = """SELECT DISTINCT o.workload_key, w.owner
        FROM objects o JOIN ownership w ON w."key" = o."key" WHERE o.workload_key {among}"""
    owners = defaultdict(list)
    for key, owner in bulk.select_among(session, query, {key for _, key in resolved}):
        owners[key].append(owner)
    bulk.update(session, ProblemRow, ("owners",), [(joined(owners[k]), id) for id, k in resolved])


def _keys(session: Session, column: str, values: Collection[bytes]) -> set[bytes]:
    query = f'SELECT "key" FROM ownership WHERE {column} {{among}}'
    return {key for (key,) in bulk.select_among(session, query, values)}


@lru_cache(maxsize=4096)
def _key_of(cluster_id: int, workload: Workload) -> bytes:
    group, kind, namespace, name = workload
    return object_key(cluster_id, Ref(f"{group}/", kind, namespace, name))
