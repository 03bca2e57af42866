"""What is remembered of triggers, and of backscan's own writes."""

from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import delete, exists, func, or_
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select

from backscan_models.db import bulk
from backscan_models.db.keys import hashed_id, key_prefix, starts_with
from backscan_models.runs.watches import WatchKey
from backscan_models.tables import (
    Action,
    ChangeRow,
    ChangeStatus,
    OwnWrite,
    Run,
    RunStatus,
    TriggerObject,
    now,
)

# A namespace and a name.
Name = tuple[str, str]

_OWN_WRITES_KEPT = timedelta(days=7)


class Known(NamedTuple):
    uid: str
    digest: str


def known_objects(
    session: Session, cluster_id: int, watch: WatchKey, names: Iterable[Name] | None
) -> dict[Name, Known]:
    """Those that are named, or else all of the kind."""
    if names is None:
        row = TriggerObject
        query = select(row.namespace, row.name, row.uid, row.digest)
        rows = list(session.exec(query.where(starts_with(row.key, _prefix(cluster_id, watch)))))
    else:
        text = 'SELECT namespace, name, uid, digest FROM trigger_objects WHERE "key" {among}'
        rows = bulk.select_among(session, text, [_key(cluster_id, watch, e) for e in names])
    return {(namespace, name): Known(uid, digest) for namespace, name, uid, digest in rows}


def remember(
    session: Session, cluster_id: int, watch: WatchKey, news: Mapping[Name, Known | None]
) -> None:
    """None stands for an object that is gone."""
    rows = [(_key(cluster_id, watch, n), cluster_id, *n, *e) for n, e in news.items() if e]
    bulk.insert(session, TriggerObject, rows, replace=True)
    for gone in bulk.batches(_key(cluster_id, watch, n) for n, e in news.items() if not e):
        session.exec(delete(TriggerObject).where(col(TriggerObject.key).in_(gone)))


def forget_kind(session: Session, cluster_id: int, watch: WatchKey) -> None:
    in_kind = starts_with(TriggerObject.key, _prefix(cluster_id, watch))
    session.exec(delete(TriggerObject).where(in_kind))


def note_own_write(session: Session, uid: str, resource_version: str) -> None:
    session.exec(delete(OwnWrite).where(col(OwnWrite.written_at) < now() - _OWN_WRITES_KEPT))
    bulk.insert(session, OwnWrite, [(uid, resource_version, bulk.timestamp(session, now()))])


def own_writes(session: Session, uids: Collection[str]) -> set[tuple[str, str]]:
    query = "SELECT uid, resource_version FROM own_writes WHERE uid {among}"
    return {(uid, version) for uid, version in bulk.select_among(session, query, uids)}


def being_written(session: Session, cluster_id: int, kind: str) -> set[Name]:
    """The objects of writes that have been sent, and whose versions are not yet known."""
    busy = select(Run.plan_id).where(Run.status == RunStatus.RUNNING, Run.cluster_id == cluster_id)
    query = select(ChangeRow.namespace, ChangeRow.name).where(
        col(ChangeRow.plan_id).in_(busy),
        ChangeRow.status == ChangeStatus.APPLYING,
        ChangeRow.kind == kind,
    )
    return set(session.exec(query))


def written_by_catch_ups(session: Session, run: Run) -> int:
    """In the last hour, besides the run's own pending changes.

    What other catch-ups are about to write counts too, so that two cannot share one allowance.
    """
    ours = (col(Run.cluster_id) == run.cluster_id, col(Run.catches_up))
    busy = select(Run.plan_id).where(*ours, Run.status == RunStatus.RUNNING, Run.id != run.id)
    asked = aliased(Run)
    was_asked_for = exists().where(
        col(asked.cluster_id) == run.cluster_id,
        col(asked.plan_id) == ChangeRow.plan_id,
        col(asked.action) == Action.APPLY,
        col(asked.started_at) <= ChangeRow.applied_at,
        or_(col(asked.finished_at).is_(None), col(asked.finished_at) >= ChangeRow.applied_at),
    )
    hour_ago, status = now() - timedelta(hours=1), col(ChangeRow.status)
    recent = select(Run.plan_id).where(
        *ours, Run.id != run.id, func.coalesce(Run.finished_at, now()) >= hour_ago
    )
    query = select(func.count()).where(
        col(ChangeRow.plan_id).in_(select(Run.id).where(*ours)),
        or_(
            (col(ChangeRow.applied_at) >= hour_ago) & ~was_asked_for,
            (status == ChangeStatus.APPLYING) & col(ChangeRow.plan_id).in_(recent),
            (status == ChangeStatus.PLANNED) & col(ChangeRow.plan_id).in_(busy),
        ),
    )
    return session.exec(query).one()


def _prefix(cluster_id: int, watch: WatchKey) -> bytes:
    return key_prefix(cluster_id, watch.api_version, watch.kind)


def _key(cluster_id: int, watch: WatchKey, name: Name) -> bytes:
    return _prefix(cluster_id, watch) + hashed_id("/".join(name).encode()).to_bytes(8)
