"""A cluster's tallies: the latest, and a sample of those before it."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Select, bindparam, exists
from sqlalchemy.orm import Mapped
from sqlmodel import Session, col, select

from backscan.results import FINDING_OUTCOMES, Outcome
from backscan_models.queries.severities import grade_of
from backscan_models.tables import Run, RunStatus, Tally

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
    # Of findings only.
    by_grade: Counter[str]

    @property
    def findings(self) -> int:
        return self.by_grade.total()

    @property
    def judged(self) -> int:
        return self.findings + self.by_result[Outcome.PASS]


def latest_totals(session: Session, cluster_id: int) -> Totals | None:
    query = select(Run.id).where(*_TALLIED).order_by(_END.desc()).limit(1)
    run_id = session.connection().scalar(query, {"cluster": cluster_id})
    return totals_of(session, [run_id])[0] if run_id else None


def trend(session: Session, cluster_id: int, until: datetime, span: timedelta) -> list[Totals]:
    """The span's first run, and the last of each equal slice after it."""
    earliest = select(Run.id, _END).where(*_TALLIED, until - span <= _END).order_by(_END).limit(1)
    first, start = session.connection().execute(earliest, {"cluster": cluster_id}).one()
    edges = {f"edge{n}": start + (until - start) * n / SAMPLES for n in range(SAMPLES + 1)}
    later = session.connection().execute(_last_of_slices(), {"cluster": cluster_id} | edges).one()
    return totals_of(session, {first, *filter(None, later)})


def totals_of(session: Session, run_ids: Collection[int]) -> list[Totals]:
    """Oldest first. Failed runs and health runs have none."""
    query = select(Tally, _END, Run.status).join(Run).where(col(Run.id).in_(run_ids))
    found: dict[int, Totals] = {}
    for tally, at, status in session.exec(query.where(_END.is_not(None)).order_by(_END)):
        blank = Totals(tally.run_id, at, status == RunStatus.COMPLETE, Counter(), Counter())
        totals = found.setdefault(tally.run_id, blank)
        totals.by_result[tally.result] += tally.count
        if tally.result in FINDING_OUTCOMES:
            totals.by_grade[grade_of(tally.severity)] += tally.count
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
