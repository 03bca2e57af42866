"""Problems by workload, and their counts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import func
from sqlmodel import Session, col, select

from backscan.problems import Workload
from backscan_models.db.keys import starts_with, workload_prefix
from backscan_models.queries.paging import Page, page_of
from backscan_models.queries.problem_details import Problem, with_details
from backscan_models.queries.selection import ProblemFilter
from backscan_models.queries.severities import GRADES
from backscan_models.tables import ObjectRow, ProblemRow

WORKLOADS_PER_PAGE = 25

# Names are not in the index. Beyond this, equals come by key, which keeps a namespace together.
_MOST_SORTED_BY_NAME = 20_000
_CLUSTER = col(ProblemRow.cluster_id)
_KEY = col(ProblemRow.workload_key)


class Ranking(NamedTuple):
    # Each row is one workload's problems.
    page: Page[list[Problem]]
    workloads: int
    problems: int


def worst_workloads(session: Session, wanted: ProblemFilter, number: int) -> Ranking:
    """Ordered by their worst severity, then by their number of problems."""
    counting = wanted.select(_KEY, func.count().label("problems")).group_by(_CLUSTER, _KEY)
    totals = None
    # A search costs more than the rest, so its one pass counts too.
    if not wanted.words:
        each = counting.subquery()
        totals = session.exec(select(func.count(), func.sum(each.c.problems))).one()
    names = (ProblemRow.namespace, ProblemRow.workload_kind, ProblemRow.workload_name)
    by_name = map(func.min, names) if not totals or totals[0] <= _MOST_SORTED_BY_NAME else ()
    order = (func.min(ProblemRow.rank), func.count().desc(), _CLUSTER, *by_name, _KEY)
    if not totals:
        counting = counting.add_columns(func.count().over(), func.sum(func.count()).over())
    page = page_of(session, counting.order_by(*order), number, WORKLOADS_PER_PAGE)
    if not page.rows:
        return Ranking(page, 0, 0)
    keys = [row[0] for row in page.rows]
    problems = problems_of(session, wanted, keys)
    listed = Page([problems[key] for key in keys], number, page.has_next)
    return Ranking(listed, *map(int, totals or page.rows[0][2:]))


def problems_of(
    session: Session, wanted: ProblemFilter, keys: Collection[bytes]
) -> dict[bytes, list[Problem]]:
    """By workload, worst first."""
    order = (ProblemRow.rank, ProblemRow.policy, ProblemRow.rule, ProblemRow.id)
    query = wanted.select(ProblemRow).where(_KEY.in_(keys)).order_by(*map(col, order))
    found = defaultdict(list)
    rows = session.connection().execute(query).all()
    for each in with_details(session, rows, dormant=wanted.dormant):
        shown = each.of_owners(wanted.owner.__eq__) if wanted.owner else each
        found[each.row.workload_key].append(shown)
    return found


def counts_by(session: Session, wanted: ProblemFilter, column: Any) -> dict[Any, Counter[str]]:
    """By that column of `problems`, then by severity."""
    query = wanted.select(column, ProblemRow.rank, func.count())
    counts: dict[Any, Counter[str]] = defaultdict(Counter)
    for value, rank, count in session.connection().execute(
        query.group_by(column, col(ProblemRow.rank))
    ):
        counts[value][GRADES[rank]] = count
    return counts


def counts_by_cluster(session: Session, wanted: ProblemFilter) -> dict[int, Counter[str]]:
    return counts_by(session, wanted, col(ProblemRow.cluster_id))


def open_by_policy_and_owner(
    session: Session, cluster_ids: Collection[int]
) -> Counter[tuple[int, str, str]]:
    """With the cluster's id. A problem with several owners counts for each."""
    grouping = (col(ProblemRow.cluster_id), col(ProblemRow.policy), col(ProblemRow.owners))
    query = ProblemFilter(cluster_ids).select(*grouping, func.count()).group_by(*grouping)
    counts = Counter[tuple[int, str, str]]()
    for cluster_id, policy, owners, count in session.connection().execute(query):
        for owner in owners.split(","):
            counts[cluster_id, policy, owner] += count
    return counts


def workloads_named(
    session: Session, cluster_id: int, kind: str, namespace: str, name: str
) -> Sequence[tuple[bytes, Workload]]:
    """One for each API group that has such a workload, with its key."""
    prefix = workload_prefix(cluster_id, kind, namespace, name)
    key: Any = ObjectRow.workload_key
    query = select(key, func.max(ObjectRow.workload_group)).where(starts_with(key, prefix))
    rows = session.exec(query.group_by(key).order_by(key))
    return [(key, Workload(group, kind, namespace, name)) for key, group in rows]


def members_of(session: Session, key: bytes, number: int, *, dormant: bool) -> Page[Any]:
    """Rows of `objects`: the workload itself, then those with findings, and the gone last."""
    findings = col(ObjectRow.fail_count) + ObjectRow.warn_count + ObjectRow.error_count
    query = (
        select(ObjectRow)
        .where(ObjectRow.workload_key == key, *([] if dormant else [~col(ObjectRow.dormant)]))
        .order_by(col(ObjectRow.set_id).is_(None), col(ObjectRow.kind) != ObjectRow.workload_kind)
        .order_by(findings.desc(), ObjectRow.kind, ObjectRow.name, col(ObjectRow.key))
    )
    return page_of(session, query, number)
