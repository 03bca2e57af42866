"""Requests for runs that wait in the database."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import or_
from sqlmodel import Session, col, select
from sqlmodel.sql.expression import SelectOfScalar

from backscan_models.tables import RequestRow, Run, now

# Above the longest wait for a policy folder and for a cluster's installed policies.
_LEASE = timedelta(seconds=90)


def any_waiting(session: Session) -> bool:
    return session.exec(_waiting().limit(1)).first() is not None


def claim_waiting(session: Session) -> Sequence[RequestRow]:
    rows = session.exec(_waiting().with_for_update(skip_locked=True)).all()
    for row in rows:
        row.attempts, row.leased_until = row.attempts + 1, now() + _LEASE
    return rows


def answer(session: Session, request_id: str, problem: str = "") -> None:
    row = session.get_one(RequestRow, request_id)
    row.answered_at, row.problem = now(), problem


def runs_opened_by(session: Session, request_id: str) -> Sequence[Run]:
    return session.exec(select(Run).where(Run.request == request_id).order_by(col(Run.id))).all()


def _waiting() -> SelectOfScalar[RequestRow]:
    is_free = or_(col(RequestRow.leased_until).is_(None), col(RequestRow.leased_until) < now())
    query = select(RequestRow).where(col(RequestRow.answered_at).is_(None), is_free)
    return query.order_by(col(RequestRow.created_at))
