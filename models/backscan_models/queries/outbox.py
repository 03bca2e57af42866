"""Reads the outbox, and moves messages through it."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import delete, func, text, update
from sqlmodel import Session, col, select

from backscan.objects import Json
from backscan_models.db import bulk
from backscan_models.tables import (
    Action,
    Announced,
    ClusterRow,
    Message,
    ProblemRow,
    ProblemState,
    Run,
    RunStatus,
    UnsentRun,
    now,
)

# Word for word as in the index, or SQLite would not use that.
_IS_MARKED = text("(is_opening_unsent OR is_ending_unsent)")


class Unsent(NamedTuple):
    """What a cluster's receivers have heard, and what they have not."""

    is_summarised: bool
    condition: str
    plans: list[str]
    # The ids of problems.
    opened: frozenset[int]
    ended: frozenset[int]
    run_ids: frozenset[int]
    # Until it is summarised: when the last scan that did not fail ended.
    scanned_at: datetime | None


class Backlog(NamedTuple):
    messages: int
    since: datetime
    # Why the oldest of them has not been taken, if it has been tried.
    problem: str


def cluster_ids(session: Session, names: Collection[str]) -> dict[str, int]:
    query = select(ClusterRow.name, ClusterRow.id).where(col(ClusterRow.name).in_(names))
    return dict(session.exec(query).all())


def run_activity(session: Session) -> tuple[Any, ...]:
    """Changes whenever a run begins or ends."""
    running = select(Run.id).where(Run.status == RunStatus.RUNNING).order_by(col(Run.id))
    return session.exec(select(func.max(Run.id))).one(), *session.exec(running)


def clusters_with_news(session: Session, moment: datetime) -> set[int]:
    """From before that moment."""
    has_opened = col(ProblemRow.is_opening_unsent) & (col(ProblemRow.opened_at) <= moment)
    is_due = has_opened | (col(ProblemRow.final_at) <= moment)
    problems = select(ProblemRow.cluster_id).where(_IS_MARKED, is_due).distinct()
    is_unsent = col(Run.id).in_(select(UnsentRun.run_id))
    plans = select(Run.cluster_id).where(is_unsent, col(Run.finished_at) <= moment).distinct()
    return {*session.exec(problems), *session.exec(plans)}


def announced_clusters(session: Session) -> dict[int, Announced]:
    return {row.cluster_id: row for row in session.exec(select(Announced))}


def unsent_of(session: Session, cluster_id: int, moment: datetime) -> Unsent:
    known = session.get(Announced, cluster_id) or Announced(cluster_id=cluster_id)
    marked = select(ProblemRow.id).where(_IS_MARKED, ProblemRow.cluster_id == cluster_id)
    own = col(Run.cluster_id) == cluster_id
    scans = select(func.max(Run.finished_at)).where(
        own, Run.action == Action.SCAN, Run.status != RunStatus.FAILED
    )
    return Unsent(
        known.is_summarised,
        known.condition,
        known.plans,
        frozenset(session.exec(marked.where(ProblemRow.is_opening_unsent))),
        frozenset(
            session.exec(
                marked.where(ProblemRow.is_ending_unsent, col(ProblemRow.final_at) <= moment)
            )
        ),
        frozenset(session.exec(select(UnsentRun.run_id).join(Run).where(own))),
        None if known.is_summarised else session.exec(scans).one(),
    )


def problem_rows(session: Session, ids: Iterable[int]) -> list[Any]:
    query = select(ProblemRow).order_by(col(ProblemRow.id))
    return [
        row
        for batch in bulk.batches(sorted(ids))
        for row in session.connection().execute(query.where(col(ProblemRow.id).in_(batch)))
    ]


def open_problem_rows(session: Session, cluster_id: int) -> Sequence[Any]:
    query = select(ProblemRow).filter_by(state=ProblemState.OPEN, cluster_id=cluster_id)
    return session.connection().execute(query).all()


def hand_over(
    session: Session, sent: Unsent, heard: Announced, messages: Iterable[tuple[str, Json]]
) -> None:
    """Exchanges marks for messages. The caller holds the cluster's lock."""
    bulk.update(session, ProblemRow, ("is_opening_unsent",), [(False, id) for id in sent.opened])
    bulk.update(session, ProblemRow, ("is_ending_unsent",), [(False, id) for id in sent.ended])
    for batch in bulk.batches(sent.run_ids):
        session.exec(delete(UnsentRun).where(col(UnsentRun.run_id).in_(batch)))
    session.merge(heard)
    session.add_all(Message(receiver=receiver, body=body) for receiver, body in messages)


def next_message(session: Session, receiver: str) -> Message | None:
    """Messages go in order, so none is due while an earlier one is leased or pausing."""
    own = select(Message).where(Message.receiver == receiver).order_by(col(Message.id)).limit(1)
    is_refused = col(Message.is_refused)
    for query in (own.where(~is_refused), own.where(is_refused, col(Message.due_at) <= now())):
        if (message := session.exec(query).first()) and message.due_at <= now():
            return message
    return None


def lease(session: Session, message: Message, period: timedelta) -> bool:
    """False if another sender has been quicker."""
    return _update(
        session, message.id, message.attempts, attempts=message.attempts + 1, due_at=now() + period
    )


def put_off(
    session: Session, leased: Message, pause: timedelta, problem: str, *, is_refused: bool
) -> None:
    values = {"due_at": now() + pause, "problem": problem, "is_refused": is_refused}
    _update(session, leased.id, leased.attempts + 1, **values)


def remove(session: Session, message: Message) -> None:
    session.exec(delete(Message).where(col(Message.id) == message.id))


def backlogs(session: Session) -> dict[str, Backlog]:
    """By receiver."""
    query = select(func.min(Message.id), func.count()).group_by(Message.receiver)
    counts = dict(session.exec(query).all())
    oldest = select(Message.id, Message.receiver, Message.created_at, Message.problem)
    return {
        receiver: Backlog(counts[id], since, problem)
        for id, receiver, since, problem in session.exec(oldest.where(col(Message.id).in_(counts)))
    }


def _update(session: Session, message_id: int, attempt: int, **values: object) -> bool:
    same = (col(Message.id) == message_id, col(Message.attempts) == attempt)
    return bool(
        session.connection().execute(update(Message).where(*same).values(**values)).rowcount
    )
