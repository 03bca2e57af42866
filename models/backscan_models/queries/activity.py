"""Lists of runs, of plans, and of a plan's changes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, func
from sqlmodel import Session, col, select

from backscan_models.queries.paging import Page, page_of
from backscan_models.tables import ChangeRow, PlanRow, Run

CHANGES_PER_PAGE = 25


def latest_runs(
    session: Session, cluster_ids: Collection[int], number: int, *, status: str, action: str
) -> Page[Any]:
    """Rows of `runs`. An empty status or action lets all through."""
    asked = {name: each for name, each in (("status", status), ("action", action)) if each}
    query = select(Run).where(_is_on(cluster_ids)).filter_by(**asked)
    return page_of(session, query.order_by(col(Run.id).desc()), number)


def newest_runs(session: Session, cluster_ids: Collection[int], limit: int) -> Sequence[Run]:
    """Of every cluster, if none is given."""
    query = select(Run).order_by(col(Run.id).desc()).limit(limit)
    return session.exec(query.where(_is_on(cluster_ids)) if cluster_ids else query).all()


def latest_plans(session: Session, cluster_ids: Collection[int], number: int) -> Page[Any]:
    """Rows of `runs`, each with its plan's `canary` and `error_count`."""
    query = (
        select(Run, PlanRow.canary, PlanRow.error_count).join(PlanRow).where(_is_on(cluster_ids))
    )
    return page_of(session, query.order_by(col(PlanRow.id).desc()), number)


def change_counts(session: Session, plan_ids: Collection[int]) -> dict[int, Counter[str]]:
    """By plan, then by status."""
    grouping = (col(ChangeRow.plan_id), col(ChangeRow.status))
    query = select(*grouping, func.count()).where(col(ChangeRow.plan_id).in_(plan_ids))
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for plan_id, status, count in session.exec(query.group_by(*grouping).order_by(*grouping)):
        counts[plan_id][status] = count
    return counts


def changes_page(session: Session, plan_id: int, status: str, number: int) -> Page[Any]:
    query = select(ChangeRow).where(ChangeRow.plan_id == plan_id)
    if status:
        query = query.where(ChangeRow.status == status)
    return page_of(session, query.order_by(col(ChangeRow.id)), number, CHANGES_PER_PAGE)


def _is_on(cluster_ids: Collection[int]) -> ColumnElement[bool]:
    # With several clusters, SQLite would fetch all of their runs by index and then sort them.
    cluster_id = col(Run.cluster_id)
    return (cluster_id + 0 if len(cluster_ids) > 1 else cluster_id).in_(cluster_ids)
