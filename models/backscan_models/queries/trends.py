"""A cluster's results and open problems after a run, and a sample of those over time."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Select, bindparam, exists, func
from sqlalchemy.orm import Mapped
from sqlmodel import Session, col, select

from backscan.results import FINDING_OUTCOMES, Outcome
from backscan_models.queries.selection import ProblemFilter
from backscan_models.queries.severities import GRADES
from backscan_models.tables import ProblemRow, ProblemState, Run, RunStatus, Tally

SAMPLES = 48

_END: Mapped[Any] = col(Run.finished_at)
_TALLIED = (
    col(Run.cluster_id) == bindparam("cluster"),
    _END.is_not(None),
    exists().where(col(Tally.run_id) == Run.id),
)


class Totals(NamedTuple):
    """A cluster's results as they stood when one run ended."""

    run: int
    at: datetime
    is_complete: bool
    by_result: Counter[str]

    @property
    def judged(self) -> int:
        return sum(self.by_result[each] for each in (*FINDING_OUTCOMES, Outcome.PASS))


class Moment(NamedTuple):
    """A cluster's open problems at one time."""

    at: datetime
    is_complete: bool
    by_grade: Counter[str]

    @property
    def problems(self) -> int:
        return self.by_grade.total()


def latest_totals(session: Session, cluster_id: int) -> Totals | None:
    query = select(Run.id).where(*_TALLIED).order_by(_END.desc()).limit(1)
    run_id = session.connection().scalar(query, {"cluster": cluster_id})
    return totals_of(session, [run_id])[0] if run_id else None


def trend(
    session: Session, cluster_id: int, until: datetime, span: timedelta, owner: str = ""
) -> list[Moment]:
    """The span's first run, and the last of each equal slice after it."""
    earliest = select(Run.id, _END).where(*_TALLIED, until - span <= _END).order_by(_END).limit(1)
    first, start = session.connection().execute(earliest, {"cluster": cluster_id}).one()
    edges = {f"edge{n}": start + (until - start) * n / SAMPLES for n in range(SAMPLES + 1)}
    later = session.connection().execute(_last_of_slices(), {"cluster": cluster_id} | edges).one()
    sampled = totals_of(session, {first, *filter(None, later)})
    counts = open_problems_at(session, cluster_id, [each.at for each in sampled], owner)
    return [Moment(each.at, each.is_complete, counts[each.at]) for each in sampled]


def open_problems_at(
    session: Session, cluster_id: int, moments: Collection[datetime], owner: str = ""
) -> dict[datetime, Counter[str]]:
    """By severity. It works back from the present, which the index alone can count."""
    ordered = sorted(set(moments))
    present = ProblemFilter([cluster_id], owner=owner)
    counts = {moment: Counter[str]() for moment in ordered}

    def add(rank: int, count: int, before: datetime | None) -> None:
        for moment in ordered[: bisect_left(ordered, before) if before else None]:
            counts[moment][GRADES[rank]] += count

    rank, execute = col(ProblemRow.rank), session.connection().execute
    for row in execute(present.select(rank, func.count()).group_by(rank)):
        add(row[0], row[1], None)
    ended = present._replace(state=ProblemState.RESOLVED)
    opening, ending = col(ProblemRow.opened_at), col(ProblemRow.resolved_at)
    for wanted, time, sign in ((present, opening, -1), (ended, opening, -1), (ended, ending, 1)):
        since = wanted.select(rank, func.count(), time).where(time > ordered[0])
        for row in execute(since.group_by(rank, time)):
            add(row[0], sign * row[1], row[2])
    return {moment: +each for moment, each in counts.items()}


def totals_of(session: Session, run_ids: Collection[int]) -> list[Totals]:
    """Oldest first. Failed runs and health runs have none."""
    query = select(Tally, _END, Run.status).join(Run).where(col(Run.id).in_(run_ids))
    found: dict[int, Totals] = {}
    for tally, at, status in session.exec(query.where(_END.is_not(None)).order_by(_END)):
        blank = Totals(tally.run_id, at, status == RunStatus.COMPLETE, Counter())
        totals = found.setdefault(tally.run_id, blank)
        totals.by_result[tally.result] += tally.count
    return list(found.values())


@cache
def _last_of_slices() -> Select[*tuple[Any, ...]]:
    # One probe of an index for each slice, however many runs it holds.
    probes = (
        select(Run.id)
        .where(*_TALLIED, _END.between(bindparam(f"edge{n}"), bindparam(f"edge{n + 1}")))
        .order_by(_END.desc())
        .limit(1)
        .scalar_subquery()
        for n in range(SAMPLES)
    )
    return Select(*probes)
