"""Who is doing which step. The database owns the work; the broker only wakes workers."""

from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import or_, update
from sqlmodel import Session, col, select

from backscan.errors import BackscanError
from backscan_models.tables import Work, now

LEASE = timedelta(seconds=30)
_UNANSWERED = timedelta(seconds=15)


class LeaseLostError(BackscanError):
    """Another worker has taken the step over, or its run has ended."""


class Lease(NamedTuple):
    work_id: int
    run_id: int
    step: str
    subject: int
    attempt: int
    # What went wrong in the last attempt, if that attempt lived to say so.
    problem: str


def owe(session: Session, run_id: int, step: str, subjects: list[int]) -> list[int]:
    """Announce the returned ids after the commit."""
    rows = [Work(run_id=run_id, step=step, subject=subject) for subject in subjects]
    session.add_all(rows)
    session.flush()
    return [row.id for row in rows]


def owed(session: Session, run_id: int) -> Work | None:
    return session.exec(select(Work).where(Work.run_id == run_id).limit(1)).first()


def claim(session: Session, work_id: int) -> Lease | None:
    """None if the step is done, or someone else is at it."""
    is_free = or_(col(Work.leased_until).is_(None), col(Work.leased_until) < now())
    statement = (
        update(Work)
        .where(col(Work.id) == work_id, is_free)
        .values(attempts=Work.attempts + 1, leased_until=now() + LEASE)
        .returning(Work)
    )
    work = session.scalars(statement).first()
    if work is None:
        return None
    return Lease(work.id, work.run_id, work.step, work.subject, work.attempts, work.problem)


def hold(session: Session, lease: Lease, period: timedelta = LEASE, problem: str = "") -> None:
    """Renews the lease, and keeps others from claiming the step until this transaction ends."""
    statement = (
        update(Work)
        .where(col(Work.id) == lease.work_id, col(Work.attempts) == lease.attempt)
        .values(leased_until=now() + period, problem=problem)
    )
    if not session.connection().execute(statement).rowcount:
        raise LeaseLostError(f"step {lease.work_id} is no longer this worker's")


def reclaim(session: Session, queue_depth: int) -> list[int]:
    """The steps to announce again: their worker is gone, or the broker has lost their message."""
    waiting = session.exec(select(Work.id).where(col(Work.leased_until).is_(None))).all()
    is_lost = col(Work.leased_until) < now()
    # A queue that is long enough to hold them all is merely busy.
    if queue_depth < len(waiting):
        is_lost |= col(Work.leased_until).is_(None) & (col(Work.announced_at) < now() - _UNANSWERED)
    rows = session.exec(select(Work).where(is_lost).with_for_update(skip_locked=True)).all()
    for row in rows:
        row.leased_until, row.announced_at = None, now()
    return sorted(row.id for row in rows)
