"""Removes all that is stored about a cluster that is no longer audited."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, delete
from sqlmodel import Session, col, select

from backscan.errors import InputError
from backscan_models.db import bulk
from backscan_models.db.connection import Database
from backscan_models.db.keys import key_prefix, starts_with
from backscan_models.db.locks import lock_cluster
from backscan_models.retention.old_rows import HEAVY_BATCH, delete_where
from backscan_models.retention.unused_rows import remove_unused_rows
from backscan_models.tables import (
    ClusterRow,
    Coverage,
    Finding,
    HealthRow,
    ObjectRow,
    Ownership,
    ProblemRow,
    Run,
    RunStatus,
    StoredDocument,
)


def forget_cluster(database: Database, cluster: ClusterRow) -> dict[str, int]:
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
                session.exec(delete(ClusterRow).where(col(ClusterRow.id) == cluster.id))
                break
        removed += batch
    return dict(removed) | remove_unused_rows(database)


def _refuse_while_running(session: Session, cluster: ClusterRow) -> None:
    query = select(Run.id).where(Run.cluster_id == cluster.id, Run.status == RunStatus.RUNNING)
    if run_id := session.exec(query).first():
        problem = f"run {run_id} on {cluster.name!r} is still running"
        raise InputError(problem, remedy="try again when it has ended")


def _forget_some(session: Session, cluster_id: int) -> Counter[str]:
    """An object goes together with its findings: left without them, it would seem to pass."""

    def some(key: Any, condition: ColumnElement[bool], size: int = bulk.BATCH) -> Sequence[Any]:
        return session.exec(select(key).where(condition).limit(size)).all()

    objects = some(ObjectRow.key, starts_with(ObjectRow.key, key_prefix(cluster_id)))
    statuses = some(HealthRow.key, starts_with(HealthRow.key, key_prefix(cluster_id)))
    runs = some(Run.id, col(Run.cluster_id) == cluster_id, HEAVY_BATCH)
    problems = some(ProblemRow.id, col(ProblemRow.cluster_id) == cluster_id)
    owned = some(Ownership.key, starts_with(Ownership.key, key_prefix(cluster_id)))
    return +Counter(
        problems=delete_where(session, ProblemRow.id, col(ProblemRow.id).in_(problems)),
        owners=delete_where(session, Ownership.key, col(Ownership.key).in_(owned)),
        runs=delete_where(session, Run.id, col(Run.id).in_(runs)),
        findings=delete_where(session, Finding.id, col(Finding.object_key).in_(objects)),
        objects=delete_where(session, ObjectRow.key, col(ObjectRow.key).in_(objects)),
        statuses=delete_where(session, HealthRow.key, col(HealthRow.key).in_(statuses)),
    )
