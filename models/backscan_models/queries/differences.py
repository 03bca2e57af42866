"""The findings that two runs do not share."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, or_
from sqlmodel import Session, col, select

from backscan.results import Result
from backscan_models.results.object_states import refs_of
from backscan_models.results.shared_rows import SharedRows
from backscan_models.tables import Finding, Run


class Difference(NamedTuple):
    result: Result
    first_seen: datetime
    resolution: str | None


def only_open_after(session: Session, run: Run, other: Run) -> list[Difference]:
    """The findings that were open when `run` ended and not when `other` did."""
    here = _differences(session, run.cluster_id, _open_after(run) & ~_open_after(other))
    there = _differences(session, run.cluster_id, _open_after(other) & ~_open_after(run))
    # A finding that ended and came back in between is no difference.
    in_both = {_identity(each.result) for each in there}
    kept = (each for each in here if _identity(each.result) not in in_both)
    return sorted(kept, key=lambda each: _identity(each.result))


def _open_after(run: Run) -> ColumnElement[bool]:
    ended = col(Finding.resolved_run)
    return (col(Finding.first_run) <= run.id) & or_(ended.is_(None), ended > run.id)


def _identity(result: Result) -> tuple[str, ...]:
    policy = result.policy
    return policy.qualified_name, policy.kind, result.verdict.rule, *result.resource.identity


def _differences(
    session: Session, cluster_id: int, condition: ColumnElement[bool]
) -> Sequence[Difference]:
    query = select(Finding.object_key, Finding.verdict_id, Finding.first_seen, Finding.resolution)
    rows = session.exec(query.where(Finding.cluster_id == cluster_id, condition)).all()
    refs = refs_of(session, {row[0] for row in rows})
    shared = SharedRows()
    shared.load(session, (), {row[1] for row in rows})
    differences = []
    for key, verdict_id, first_seen, resolution in rows:
        _, revision, verdict = shared.stored_verdict(verdict_id)
        result = Result(revision.info, verdict, refs[key])
        differences.append(Difference(result, first_seen, resolution))
    return differences
