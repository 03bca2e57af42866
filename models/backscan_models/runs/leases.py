"""Who is doing which step. A lease is the only sign of life, of a worker and of a command."""

import os
import socket
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import and_, delete, exists, or_, update
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select

from backscan.errors import BackscanError
from backscan_models.tables import Work, now


class LeaseLostError(BackscanError):
    """Another worker has taken the step over, or its run has ended."""


class Lease(NamedTuple):
    work_id: int
    run_id: int
    step: str
    subject: int
    attempt: int
    period: timedelta
    # It cannot be renewed past this.
    deadline: datetime | None
    # What went wrong in the last attempt, if that attempt lived to say so.
    problem: str


def this_process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def enqueue(session: Session, run_id: int, steps: Iterable[tuple[str, int]]) -> list[int]:
    """Takes each step's name and subject. Wake workers with the returned ids after the commit."""
    rows = [Work(run_id=run_id, step=step, subject=subject) for step, subject in steps]
    session.add_all(rows)
    session.flush()
    return [row.id for row in rows]


def claim(
    session: Session,
    run_id: int,
    steps: Sequence[str],
    period: timedelta,
    limit: timedelta | None = None,
    *,
    beside_others: str = "",
) -> Lease | None:
    """The run's oldest step, of those names, that nobody is at.

    A step named `beside_others` goes first while someone is at another.
    """
    is_free = or_(col(Work.leased_until).is_(None), col(Work.leased_until) < now())
    query = select(Work).where(Work.run_id == run_id, col(Work.step).in_(steps), is_free)
    other = aliased(Work)
    is_taken = exists().where(
        col(other.run_id) == run_id, col(other.holder) != "", col(other.leased_until) > now()
    )
    goes_first = and_(col(Work.step) == beside_others, is_taken)
    query = (
        query.order_by(goes_first.desc(), col(Work.id)).limit(1).with_for_update(skip_locked=True)
    )
    if not (work := session.exec(query).first()):
        return None
    work.attempts, work.leased_until, work.holder = (
        work.attempts + 1,
        now() + period,
        this_process(),
    )
    deadline = now() + limit if limit else None
    return Lease(
        work.id, run_id, work.step, work.subject, work.attempts, period, deadline, work.problem
    )


def renew(session: Session, lease: Lease) -> None:
    """Also keeps others from claiming the step until this transaction ends."""
    if lease.deadline and now() > lease.deadline:
        raise LeaseLostError(f"step {lease.work_id} has run out of time")
    _update(session, lease, leased_until=now() + lease.period)


def retry_later(session: Session, lease: Lease, pause: timedelta, problem: str) -> None:
    _update(session, lease, leased_until=now() + pause, holder="", problem=problem)


def complete(session: Session, lease: Lease) -> None:
    session.exec(delete(Work).where(col(Work.id) == lease.work_id))


def unattended(session: Session, *, work_id: int = 0, run_id: int = 0) -> list[Work]:
    """The steps that nobody is at: all of them, or those of one id or run. Needs no lock."""
    query = select(Work).order_by(col(Work.id))
    if work_id or run_id:
        query = query.where(or_(col(Work.id) == work_id, col(Work.run_id) == run_id))
    moment = now()
    return [
        work
        for work in session.exec(query)
        if not work.leased_until or work.leased_until < moment or has_died(work.holder)
    ]


def revoke(session: Session, work: Work) -> None:
    """Ends a lease early, unless the step has been claimed again since `work` was read."""
    same = (col(Work.id) == work.id, col(Work.attempts) == work.attempts)
    session.exec(update(Work).where(*same).values(leased_until=None, holder=""))


def has_died(holder: str) -> bool:
    """Known only of a process on this machine. Any other's lease has to run out."""
    host, _, pid = holder.rpartition(":")
    if host != socket.gethostname() or os.name != "posix":
        return False
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return False


def _update(session: Session, lease: Lease, **values: object) -> None:
    mine = (col(Work.id) == lease.work_id, col(Work.attempts) == lease.attempt)
    if not session.connection().execute(update(Work).where(*mine).values(**values)).rowcount:
        raise LeaseLostError(f"step {lease.work_id} is no longer this worker's")
