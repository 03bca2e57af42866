"""The problems that two runs do not share."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, or_
from sqlmodel import Session, col, select

from backscan.problems import rule_identity
from backscan.results import Result
from backscan_models.queries.past_findings import spread_between
from backscan_models.queries.problem_details import Problem, with_details
from backscan_models.tables import ProblemRow, ProblemState, Run, now


def only_open_after(session: Session, run: Run, other: Run) -> list[Problem]:
    """The problems that were open when `run` ended and not when `other` did."""
    here, there = (_open_at(each.finished_at or now()) for each in (run, other))
    query = select(ProblemRow).where(
        col(ProblemRow.state).in_([ProblemState.OPEN, ProblemState.RESOLVED]),
        ProblemRow.cluster_id == run.cluster_id,
    )
    connection = session.connection()
    # One that ended and came back in between is no difference.
    in_both = set(map(_subject, connection.execute(query.where(there, ~here))))
    rows = [e for e in connection.execute(query.where(here, ~there)) if _subject(e) not in in_both]
    return sorted(with_details(session, rows), key=_order)


def spread_after(session: Session, run: Run, other: Run) -> list[tuple[Problem, Result]]:
    """The problems of both runs that reach further after `run`, each with a finding to show it."""
    later, earlier = (each.finished_at or now() for each in (run, other))
    spread = spread_between(session, run.cluster_id, earlier, later)
    query = select(ProblemRow).where(
        col(ProblemRow.state).in_([ProblemState.OPEN, ProblemState.RESOLVED]),
        ProblemRow.cluster_id == run.cluster_id,
    )

    def open_at(moment: datetime) -> dict[tuple[bytes, str, str], Any]:
        rows = session.connection().execute(query.where(_open_at(moment))) if spread else ()
        return {_subject(row): row for row in rows if _subject(row) in spread}

    before = open_at(earlier)
    rows = [row for subject, row in open_at(later).items() if subject in before]
    return [(e, spread[_subject(e.row)]) for e in sorted(with_details(session, rows), key=_order)]


def _open_at(moment: datetime) -> ColumnElement[bool]:
    ended = col(ProblemRow.resolved_at)
    return (col(ProblemRow.opened_at) <= moment) & or_(ended.is_(None), ended > moment)


def _subject(row: Any) -> tuple[bytes, str, str]:
    return row.workload_key, row.job_key, rule_identity(row.rule)


def _order(problem: Problem) -> tuple[Any, ...]:
    return problem.row.rank, problem.row.policy, problem.row.rule, problem.workload
