"""The health of objects. The healthy ones are never counted, as most objects are."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, and_, case, func
from sqlmodel import Session, col, select

from backscan.health.status import UNHEALTHY, HealthStatus
from backscan_models.db.keys import key_prefix, starts_with
from backscan_models.queries.paging import Page, page_of
from backscan_models.tables import HealthRow, Job, Run
from backscan_models.tables.job_keys import HEALTH_JOB

_STATUS = col(HealthRow.status)


def unhealthy_counts(
    session: Session, cluster_ids: Collection[int], namespace: str
) -> dict[str, int]:
    query = select(_STATUS, func.count()).where(_STATUS.in_(UNHEALTHY))
    counts = dict(
        session.exec(query.where(_within(cluster_ids, namespace)).group_by(_STATUS)).all()
    )
    return {status: counts.get(status, 0) for status in UNHEALTHY}


def health_page(
    session: Session, cluster_ids: Collection[int], namespace: str, status: str, number: int
) -> Page[Any]:
    """Rows of `health` with that status. Without one, all that are not healthy, worst first."""
    query = select(HealthRow).where(_within(cluster_ids, namespace))
    query = query.where(_STATUS.in_([status] if status else UNHEALTHY))
    if status != HealthStatus.CURRENT:
        rank = case({each.value: rank for rank, each in enumerate(UNHEALTHY)}, value=_STATUS)
        query = query.order_by(rank, col(HealthRow.cluster_id), HealthRow.namespace, HealthRow.name)
    return page_of(session, query.order_by(col(HealthRow.key)), number)


def last_check(session: Session, cluster_id: int) -> tuple[Run, Job] | None:
    """The latest finished check of a whole cluster, if any health is stored for it."""
    in_cluster = starts_with(HealthRow.key, key_prefix(cluster_id))
    stored = session.exec(select(HealthRow.stored).where(in_cluster).limit(1)).first()
    if stored is None:
        return None
    ended = col(Run.finished_at)
    query = select(Run, Job).join(Job).where(Job.job_key == HEALTH_JOB, Run.namespace == "")
    query = query.where(Run.cluster_id == cluster_id, ended.is_not(None), ~col(Run.catches_up))
    if stored:
        # Any other run has left those rows as they were.
        query = query.where(Run.stored)
    return session.exec(query.order_by(ended.desc()).limit(1)).first()


def _within(cluster_ids: Collection[int], namespace: str) -> ColumnElement[bool]:
    narrowing = [col(HealthRow.namespace) == namespace] if namespace else []
    return and_(col(HealthRow.cluster_id).in_(cluster_ids), *narrowing)
