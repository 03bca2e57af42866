"""The exceptions, each with what it waives."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Select, column, func, table
from sqlmodel import Session, col, select

from backscan.objects import qualified_name
from backscan.problems import written_rule
from backscan.results import EXCEPTIONS_PROPERTY, WOULD_FAIL_PROPERTY
from backscan_models.results.object_results import StoredVerdict
from backscan_models.results.shared_rows import SharedRows
from backscan_models.tables import (
    ClusterRow,
    ExceptionRow,
    ExceptionState,
    ObjectRow,
    SetMember,
    VerdictRow,
    now,
)

_VIEW = table("v_exceptions", column("id"), column("state"))
_STOCK_WORDS = "due to policy exception"
_STATES_IN_ORDER = (ExceptionState.UNUSED, ExceptionState.EXPIRED, ExceptionState.IGNORED)


class Waived(NamedTuple):
    """A rule that a workload would break."""

    cluster: str
    workload_group: str
    workload_kind: str
    namespace: str
    workload_name: str
    policy: str
    rule: str


class ExceptionSummary(NamedTuple):
    row: ExceptionRow
    state: str
    # With the number of objects.
    waived: Counter[Waived]


def exception_summaries(session: Session, clusters: Collection[str]) -> list[ExceptionSummary]:
    """Those that could go come first, then those that end soonest."""
    query = select(ExceptionRow).where(col(ExceptionRow.cluster).in_(["", *clusters]))
    rows = session.exec(query).all()
    if not rows:
        return []
    # A confined session sees no view, and could not tell that an exception waives nothing.
    view: Select[str, str] = Select(_VIEW)
    states = dict(session.connection().execute(view).all())
    waived = _waived(session, rows, clusters)
    summaries = [
        ExceptionSummary(
            row, states.get(row.id) or _seen_state(row, waived[row.id]), waived[row.id]
        )
        for row in rows
    ]
    return sorted(summaries, key=_order)


def _seen_state(row: ExceptionRow, waived: Counter[Waived]) -> ExceptionState:
    if row.is_ignored:
        return ExceptionState.IGNORED
    if row.expires_at and row.expires_at <= now():
        return ExceptionState.EXPIRED
    return ExceptionState.IN_USE if waived else ExceptionState.NOT_KNOWN


def _order(summary: ExceptionSummary) -> tuple[Any, ...]:
    row = summary.row
    rank = [*_STATES_IN_ORDER, summary.state].index(summary.state)
    return rank, row.expires_at is None, row.expires_at, row.namespace, row.name, row.id


def _waived(
    session: Session, exceptions: Collection[ExceptionRow], clusters: Collection[str]
) -> dict[str, Counter[Waived]]:
    workload = (
        *(ClusterRow.name, ObjectRow.workload_group, ObjectRow.workload_kind),
        *(ObjectRow.namespace, ObjectRow.workload_name),
    )
    grouping = [col(SetMember.verdict_id), *map(col, workload)]
    excepted = col(VerdictRow.properties).contains(f'"{EXCEPTIONS_PROPERTY}":')
    query: Select[*tuple[Any, ...]] = (
        Select(*grouping, func.count())
        .join_from(SetMember, ObjectRow, col(ObjectRow.set_id) == SetMember.set_id)
        .join(ClusterRow, col(ClusterRow.id) == ObjectRow.cluster_id)
        .where(col(SetMember.verdict_id).in_(select(VerdictRow.id).where(excepted)))
        .where(col(ClusterRow.name).in_(clusters))
        .group_by(*grouping)
    )
    groups, shared = session.connection().execute(query).all(), SharedRows()
    shared.load(session, (), {group[0] for group in groups})
    by_name = defaultdict(list)
    for each in exceptions:
        by_name[each.name].append(each)
    waived: dict[str, Counter[Waived]] = defaultdict(Counter)
    for verdict_id, cluster, group, kind, namespace, name, objects in groups:
        stored = shared.stored_verdict(verdict_id)
        rule = stored.revision.info.qualified_name, written_rule(stored.verdict.rule)
        for exception in dict(stored.verdict.properties).get(EXCEPTIONS_PROPERTY, "").split(","):
            for row in by_name.get(exception, ()):
                if row.cluster in ("", cluster) and _waives(row, stored):
                    waived[row.id][Waived(cluster, group, kind, namespace, name, *rule)] += objects
    return waived


def _waives(row: ExceptionRow, stored: StoredVerdict) -> bool:
    """As in `v_waivers`. The property has only its name, and the message also its namespace."""
    _, revision, (_, _, message, properties) = stored
    is_named = f" {qualified_name(row.namespace, row.name)}," in f"{message},"
    return (
        (WOULD_FAIL_PROPERTY, "false") not in properties
        and (is_named or _STOCK_WORDS not in message)
        and (row.document_id is not None or not revision.stored)
        and revision.info.qualified_name
        in (row.policies or revision.info.qualified_name).split(",")
    )
