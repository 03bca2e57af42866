"""Findings grouped by workload, so that a rule which all replicas break is one problem."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, and_, distinct, func, or_
from sqlmodel import Session, col, select

from backscan_models.queries.paging import Page, page_of
from backscan_models.queries.selection import POLICY_NAME, FindingFilter, Query
from backscan_models.queries.severities import GRADES, RANK
from backscan_models.tables import Finding, ObjectRow, VerdictRow

WORKLOADS_PER_PAGE = 25

# A controller breaks the generated copy of the rule that its pods break.
_AUTOGEN = re.compile("^autogen-(cronjob-)?")
_WORKLOAD = (
    col(ObjectRow.cluster_id),
    col(ObjectRow.namespace),
    col(ObjectRow.workload_kind),
    col(ObjectRow.workload_name),
)


class Workload(NamedTuple):
    cluster_id: int
    namespace: str
    kind: str
    name: str


@dataclass(slots=True)
class Problem:
    """One rule's findings on one workload."""

    grade: str
    policy: str
    rule: str
    result: str
    resolution: str | None
    # That of one of the findings, which may differ in their details.
    message: str
    first_seen: datetime
    resolved_at: datetime | None
    objects_by_kind: Counter[str] = field(default_factory=Counter)


def worst_workloads(
    session: Session, wanted: FindingFilter, number: int
) -> tuple[Page[tuple[Workload, list[Problem]]], int]:
    """Ordered by their worst severity, then by their findings. With the number of workloads."""
    # Grouping by object first follows an index, and leaves far fewer rows to sort.
    objects = (
        wanted.without_objects(
            Finding.object_key, func.min(RANK).label("rank"), func.count().label("findings")
        )
        .group_by(col(Finding.cluster_id), col(Finding.object_key))
        .subquery()
    )
    ranking: Query = Select(*_WORKLOAD, func.count().over())
    ranking = (
        ranking.join_from(objects, ObjectRow, col(ObjectRow.key) == objects.c.object_key)
        .where(*wanted.on_objects())
        .group_by(*_WORKLOAD)
        .order_by(func.min(objects.c.rank), func.sum(objects.c.findings).desc(), *_WORKLOAD)
    )
    page = page_of(session, ranking, number, WORKLOADS_PER_PAGE)
    workloads = [Workload(*row[:-1]) for row in page.rows]
    problems = problems_of(session, wanted, workloads) if workloads else {}
    rows = [(each, problems[each]) for each in workloads]
    return Page(rows, number, page.has_next), page.rows[0][-1] if rows else 0


def problems_of(
    session: Session, wanted: FindingFilter, workloads: Sequence[Workload]
) -> dict[Workload, list[Problem]]:
    """Worst first."""
    grouping = (
        *_WORKLOAD,
        RANK.label("rank"),
        POLICY_NAME.label("policy"),
        col(VerdictRow.rule),
        col(VerdictRow.result),
        col(Finding.resolution),
        col(ObjectRow.kind),
    )
    query = wanted.with_objects(
        *grouping,
        func.count(distinct(col(Finding.object_key))).label("objects"),
        func.min(VerdictRow.message).label("message"),
        func.min(Finding.first_seen).label("first_seen"),
        func.max(Finding.resolved_at).label("resolved_at"),
    )
    members = select(ObjectRow.key).where(_belongs_to(workloads)).correlate(None)
    query = query.where(col(Finding.object_key).in_(members)).group_by(*grouping)
    rows = defaultdict(list)
    for row in session.connection().execute(query):
        rows[Workload(*row[: len(_WORKLOAD)])].append(row)
    return {each: _merged(rows[each]) for each in workloads}


def members_of(session: Session, workload: Workload, number: int, *, dormant: bool) -> Page[Any]:
    """Rows of `objects`: the workload itself, then those with findings, and the gone last."""
    findings = col(ObjectRow.fail_count) + ObjectRow.warn_count + ObjectRow.error_count
    query = (
        select(ObjectRow)
        .where(_belongs_to([workload]), *([] if dormant else [~col(ObjectRow.dormant)]))
        .order_by(col(ObjectRow.set_id).is_(None), col(ObjectRow.kind) != workload.kind)
        .order_by(findings.desc(), ObjectRow.kind, ObjectRow.name, col(ObjectRow.key))
    )
    return page_of(session, query, number)


def _belongs_to(workloads: Sequence[Workload]) -> ColumnElement[bool]:
    def is_in(workload: Workload) -> ColumnElement[bool]:
        return and_(*(column == value for column, value in zip(_WORKLOAD, workload, strict=True)))

    return or_(*map(is_in, workloads))


def _merged(rows: Iterable[Any]) -> list[Problem]:
    problems: dict[tuple[Any, ...], Problem] = {}
    # The workload's own message comes first: its paths are those of the manifest to edit.
    for row in sorted(rows, key=lambda row: (row.kind != row.workload_kind, row.kind)):
        identity = (row.policy, _AUTOGEN.sub("", row.rule), row.result, row.resolution)
        blank = Problem(GRADES[row.rank], *identity, row.message, row.first_seen, row.resolved_at)
        problem = problems.setdefault((row.rank, *identity), blank)
        problem.objects_by_kind[row.kind] += row.objects
        problem.first_seen = min(problem.first_seen, row.first_seen)
        if problem.resolved_at:
            problem.resolved_at = max(problem.resolved_at, row.resolved_at)
    return [problems[key] for key in sorted(problems, key=lambda key: key[:-1])]
