"""All that is stored about one object."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, and_, exists
from sqlmodel import Session, col, select

from backscan.objects import Ref, api_group
from backscan.results import Judgement, Outcome
from backscan_models.db.keys import key_prefix, starts_with
from backscan_models.queries.paging import Page, page_of
from backscan_models.queries.selection import OF_REVISION, POLICY_NAME, Query
from backscan_models.queries.severities import GRADES, grade_of
from backscan_models.results.object_states import read_states
from backscan_models.results.ownership import owners_of
from backscan_models.results.shared_rows import SharedRows
from backscan_models.tables import Finding, HealthRow, ObjectRow, RevisionRow, Run, VerdictRow

_WORST_FIRST = (Outcome.ERROR, Outcome.FAIL, Outcome.WARN, Outcome.SKIP, Outcome.PASS)


class ObjectDetails(NamedTuple):
    row: ObjectRow | None
    health: HealthRow | None
    judgements: Sequence[Judgement]
    # Its findings, open and resolved, latest first.
    history: Page[Any]
    owner: str = ""


def details_of(session: Session, cluster_id: int, ref: Ref, history_page: int) -> ObjectDetails:
    row = session.exec(select(ObjectRow).where(_names(ObjectRow, cluster_id, ref))).first()
    health = session.exec(select(HealthRow).where(_names(HealthRow, cluster_id, ref))).first()
    keys = [each.key for each in (row, health) if each]
    owner = next(iter(owners_of(session, keys).values()), "")
    if row is None:
        return ObjectDetails(None, health, (), Page((), 1, has_next=False), owner)
    results = read_states(session, SharedRows(), [row.key])[row.key].results
    judgements = [each for entry in results.entries.values() for each in entry.judgements]
    history = page_of(session, _history(row.key), history_page)
    return ObjectDetails(row, health, sorted(judgements, key=_urgency), history, owner)


def groups_with(
    session: Session, cluster_id: int, kind: str, namespace: str, name: str
) -> list[str]:
    """The API groups that have such an object. It reads every object's names."""
    versions = (
        version
        for table in (ObjectRow, HealthRow)
        for version in session.exec(
            select(table.api_version)
            .where(starts_with(table.key, key_prefix(cluster_id)))
            .filter_by(kind=kind, namespace=namespace, name=name)
        )
    )
    return sorted(set(map(api_group, versions)))


def _names(table: type[ObjectRow | HealthRow], cluster_id: int, ref: Ref) -> ColumnElement[bool]:
    # The whole key cannot be made from a stored name, whose odd characters have been replaced.
    neighbours = key_prefix(cluster_id, ref.group, ref.kind, ref.namespace)
    return and_(
        starts_with(table.key, neighbours),
        col(table.namespace) == ref.namespace,
        col(table.name) == ref.name,
    )


def _history(key: bytes) -> Query:
    said = (VerdictRow.rule, VerdictRow.result, VerdictRow.message, RevisionRow.severity)
    has_run = exists().where(col(Run.id) == Finding.first_run).label("has_run")
    query: Query = Select(Finding, POLICY_NAME.label("policy"), has_run, *map(col, said))
    return (
        query.join_from(Finding, VerdictRow, col(VerdictRow.id) == Finding.verdict_id)
        .join(RevisionRow, OF_REVISION)
        .where(col(Finding.object_key) == key)
        .order_by(col(Finding.first_seen).desc(), col(Finding.id))
    )


def _urgency(judgement: Judgement) -> tuple[int, int, str, str]:
    policy, verdict = judgement
    ranks = _WORST_FIRST.index(verdict.outcome), GRADES.index(grade_of(policy.severity))
    return *ranks, policy.qualified_name, verdict.rule
