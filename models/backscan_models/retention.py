"""Removes what has grown old, in transactions short enough not to hold up a scan."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, delete, exists, func, or_
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select

from backscan.errors import InputError
from backscan_models import bulk
from backscan_models.activity import last_tallied_run
from backscan_models.database import Database, lock_cluster
from backscan_models.keys import key_prefix, key_range
from backscan_models.tables import (
    CanaryStatus,
    ChangeRow,
    ChangeStatus,
    Chunk,
    Cluster,
    Coverage,
    Finding,
    HealthRow,
    Listing,
    ObjectRow,
    PlanRow,
    Run,
    RunStatus,
    StoredDocument,
    Work,
    now,
)
from backscan_models.unused_rows import remove_unused_rows

# A run takes its jobs, listings and changes with it, and a chunk is a whole page of objects.
_HEAVY_BATCH = 20


def prune(database: Database, keep_runs_days: int, keep_findings_days: int) -> dict[str, int]:
    """How many rows went, by what they were. Any number of processes may prune at once."""
    with database.reading() as session:
        cluster_ids = session.exec(select(Cluster.id)).all()
    removed = Counter(dict.fromkeys(("runs", "chunks", "findings", "objects"), 0))
    runs_before = now() - timedelta(days=keep_runs_days)
    ended_long_ago = col(Finding.resolved_at) < now() - timedelta(days=keep_findings_days)
    for id in cluster_ids:
        rows = _ClusterRows(database, id)
        removed["runs"] += rows.remove(Run.id, _old_runs(id, runs_before), _HEAVY_BATCH)
        removed["chunks"] += rows.remove(Chunk.id, _leftover_chunks(id), _HEAVY_BATCH)
        removed["findings"] += rows.remove(
            Finding.id, [col(Finding.cluster_id) == id, ended_long_ago]
        )
        removed["objects"] += rows.remove(ObjectRow.key, _forgotten_objects(id))
    return dict(removed) | remove_unused_rows(database)


def forget_cluster(database: Database, cluster: Cluster) -> dict[str, int]:
    """Cut short, it leaves a cluster that counts as never scanned, and can be repeated."""
    removed: Counter[str] = Counter()
    while True:
        with database.writing() as session:
            lock_cluster(session, cluster.id)
            _refuse_while_running(session, cluster)
            session.exec(delete(Coverage).where(col(Coverage.cluster_id) == cluster.id))
            if not (batch := _forget_some(session, cluster.id)):
                installed = col(StoredDocument.cluster) == cluster.name
                session.exec(delete(StoredDocument).where(installed))
                session.exec(delete(Cluster).where(col(Cluster.id) == cluster.id))
                break
        removed += batch
    return dict(removed) | remove_unused_rows(database)


class _ClusterRows:
    def __init__(self, database: Database, cluster_id: int) -> None:
        self._database = database
        self._cluster_id = cluster_id

    def remove(
        self, key: Any, conditions: Sequence[ColumnElement[bool]], size: int = bulk.BATCH
    ) -> int:
        """Searches without the cluster's lock, and tests again under it."""
        removed = 0
        while True:
            with self._database.reading() as session:
                found = session.exec(select(key).where(*conditions).limit(50 * size)).all()
            if not found:
                return removed
            for start in range(0, len(found), size):
                chosen = key.in_(found[start : start + size])
                with self._database.writing() as session:
                    lock_cluster(session, self._cluster_id)
                    removed += _delete(session, key, chosen, *conditions)


def _old_runs(cluster_id: int, before: datetime) -> list[ColumnElement[bool]]:
    other = aliased(Run)
    siblings = col(other.cluster_id) == cluster_id
    running = select(func.min(other.id)).where(siblings, other.status == RunStatus.RUNNING)
    latest = select(func.max(other.id)).where(siblings)
    tallied = last_tallied_run(cluster_id).correlate(None).scalar_subquery()
    is_in_play = or_(
        col(ChangeRow.status) == ChangeStatus.APPLYING,
        col(ChangeRow.applied_at) >= before,
        col(ChangeRow.undone_at) >= before,
    )
    return [
        col(Run.cluster_id) == cluster_id,
        col(Run.finished_at) < before,
        # A running run looks at every newer one, so as not to overwrite its results.
        col(Run.id) < func.coalesce(running.scalar_subquery(), latest.scalar_subquery()),
        col(Run.id).is_distinct_from(tallied),
        col(Run.id).not_in(select(Coverage.run_id).where(Coverage.cluster_id == cluster_id)),
        ~exists().where(col(ChangeRow.plan_id) == Run.id, is_in_play),
        ~exists().where(col(Work.subject) == Run.id, col(Work.step).in_(["apply", "undo"])),
        # This is what keeps workers from trying that version of the policy again.
        ~exists().where(col(PlanRow.id) == Run.id, col(PlanRow.canary) == CanaryStatus.FAILED),
    ]


def _leftover_chunks(cluster_id: int) -> list[ColumnElement[bool]]:
    has_ended = exists().where(
        col(Listing.id) == Chunk.listing_id,
        col(Run.id) == Listing.run_id,
        col(Run.cluster_id) == cluster_id,
        col(Run.status) != RunStatus.RUNNING,
    )
    return [has_ended]


def _forgotten_objects(cluster_id: int) -> list[ColumnElement[bool]]:
    return [
        _in_cluster(ObjectRow.key, cluster_id),
        col(ObjectRow.set_id).is_(None),
        ~exists().where(col(Finding.object_key) == ObjectRow.key),
    ]


def _refuse_while_running(session: Session, cluster: Cluster) -> None:
    query = select(Run.id).where(Run.cluster_id == cluster.id, Run.status == RunStatus.RUNNING)
    if run_id := session.exec(query).first():
        problem = f"run {run_id} on {cluster.name!r} is still running"
        raise InputError(problem, remedy="try again when it has ended")


def _forget_some(session: Session, cluster_id: int) -> Counter[str]:
    """An object goes together with its findings: left without them, it would seem to pass."""

    def some(key: Any, condition: ColumnElement[bool], size: int = bulk.BATCH) -> Sequence[Any]:
        return session.exec(select(key).where(condition).limit(size)).all()

    objects = some(ObjectRow.key, _in_cluster(ObjectRow.key, cluster_id))
    statuses = some(HealthRow.key, _in_cluster(HealthRow.key, cluster_id))
    runs = some(Run.id, col(Run.cluster_id) == cluster_id, _HEAVY_BATCH)
    return +Counter(
        runs=_delete(session, Run.id, col(Run.id).in_(runs)),
        findings=_delete(session, Finding.id, col(Finding.object_key).in_(objects)),
        objects=_delete(session, ObjectRow.key, col(ObjectRow.key).in_(objects)),
        statuses=_delete(session, HealthRow.key, col(HealthRow.key).in_(statuses)),
    )


def _in_cluster(key: bytes, cluster_id: int) -> ColumnElement[bool]:
    return col(key).between(*key_range(key_prefix(cluster_id)))


def _delete(session: Session, key: Any, *conditions: ColumnElement[bool]) -> int:
    return session.connection().execute(delete(key.class_).where(*conditions)).rowcount
