"""The queue of objects whose reports are to be looked at. Writers hold the cluster's lock."""

import time
from collections.abc import Collection, Mapping
from datetime import datetime

from sqlalchemy import ColumnElement, delete, or_, tuple_, update
from sqlmodel import Session, col, select

from backscan_models.db import bulk
from backscan_models.tables import PendingReport, Publication, now

_COLUMNS = ("object_key", "cluster_id", "priority", "problem")


def note_changes(session: Session, cluster_id: int, keys: Collection[bytes]) -> None:
    """The latest change goes first, so that no backlog holds it up."""
    publishes = select(Publication.format).where(Publication.cluster_id == cluster_id)
    if keys and session.exec(publishes).first():
        priority = time.time_ns()
        rows = [(key, cluster_id, priority, "") for key in keys]
        bulk.insert(session, PendingReport, rows, columns=_COLUMNS, replace=True)


def enqueue(session: Session, cluster_id: int, priorities: Mapping[bytes, int]) -> None:
    rows = [(key, cluster_id, priority, "") for key, priority in priorities.items()]
    bulk.insert(session, PendingReport, rows, columns=_COLUMNS)


def is_due() -> ColumnElement[bool]:
    return or_(col(PendingReport.problem) == "", col(PendingReport.retry_at) <= now())


def next_due(session: Session, cluster_id: int, limit: int) -> dict[bytes, int]:
    """Each key with its priority."""
    query = (
        select(PendingReport.object_key, PendingReport.priority)
        .where(PendingReport.cluster_id == cluster_id, is_due())
        .order_by(col(PendingReport.priority).desc())
    )
    return dict(session.exec(query.limit(limit)).all())


def settle(session: Session, taken: Mapping[bytes, int]) -> None:
    """An object whose results have changed again since `next_due` stays."""
    if taken:
        keys = col(PendingReport.object_key)
        unchanged = tuple_(keys, col(PendingReport.priority)).in_(taken.items())
        session.connection().execute(delete(PendingReport).where(keys.in_(taken), unchanged))


def postpone(session: Session, key: bytes, priority: int, problem: str, until: datetime) -> None:
    statement = update(PendingReport).where(
        col(PendingReport.object_key) == key, col(PendingReport.priority) == priority
    )
    session.connection().execute(statement.values(problem=problem, retry_at=until))


def retry_all(session: Session, cluster_id: int) -> None:
    statement = update(PendingReport).where(
        col(PendingReport.cluster_id) == cluster_id, col(PendingReport.problem) != ""
    )
    session.connection().execute(statement.values(retry_at=now()))


def clear(session: Session, cluster_id: int) -> None:
    session.exec(delete(PendingReport).where(col(PendingReport.cluster_id) == cluster_id))
