"""Which findings a page is about."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, case, or_
from sqlmodel import col, select

from backscan_models.queries.severities import severity_of
from backscan_models.tables import Finding, ObjectRow, RevisionRow, VerdictRow

Query = Select[*tuple[Any, ...]]

POLICY_NAME = case(
    (col(RevisionRow.namespace) == "", col(RevisionRow.name)),
    else_=col(RevisionRow.namespace) + "/" + col(RevisionRow.name),
)
OF_REVISION = col(RevisionRow.id) == VerdictRow.revision_id

_OBJECT_TEXT = (
    col(ObjectRow.kind)
    + " "
    + col(ObjectRow.namespace)
    + "/"
    + col(ObjectRow.name)
    + " "
    + col(ObjectRow.workload_name)
)
_VERDICT_TEXT = POLICY_NAME + "/" + col(VerdictRow.rule) + " " + col(VerdictRow.message)


class FindingFilter(NamedTuple):
    """An empty field lets everything through, except that it takes some `cluster_ids`."""

    cluster_ids: Collection[int]
    namespace: str = ""
    kind: str = ""
    policy: str = ""
    grade: str = ""
    result: str = ""
    # Each must occur in the object's names, or in the policy, rule or message.
    words: Sequence[str] = ()
    # None asks for open findings.
    resolved_since: datetime | None = None
    dormant: bool = False

    def without_objects(self, *columns: Any) -> Query:
        """The findings with their verdicts and revisions. It may include dormant objects'."""
        query = self._findings(columns)
        return self._joined(query) if self.namespace or self.kind or self.words else query

    def with_objects(self, *columns: Any) -> Query:
        return self._joined(self._findings(columns))

    def on_objects(self) -> Iterator[ColumnElement[bool]]:
        if self.namespace:
            yield col(ObjectRow.namespace) == self.namespace
        if self.kind:
            yield or_(col(ObjectRow.kind) == self.kind, col(ObjectRow.workload_kind) == self.kind)
        if not self.dormant:
            yield ~col(ObjectRow.dormant)

    def _findings(self, columns: Sequence[Any]) -> Query:
        query: Query = Select(*columns)
        return (
            query.select_from(Finding)
            .join(VerdictRow, col(VerdictRow.id) == Finding.verdict_id)
            .join(RevisionRow, OF_REVISION)
            .where(*self._on_findings())
        )

    def _joined(self, query: Query) -> Query:
        joined = query.join(ObjectRow, col(ObjectRow.key) == Finding.object_key)
        return joined.where(*self.on_objects(), *map(_mentions, self.words))

    def _on_findings(self) -> Iterator[ColumnElement[bool]]:
        ended = col(Finding.resolved_at)
        yield col(Finding.cluster_id).in_(self.cluster_ids)
        yield ended >= self.resolved_since if self.resolved_since else ended.is_(None)
        if self.policy:
            yield POLICY_NAME.in_([self.policy])
        if self.grade:
            yield col(RevisionRow.severity) == severity_of(self.grade)
        if self.result:
            yield col(VerdictRow.result) == self.result


def _mentions(word: str) -> ColumnElement[bool]:
    # Findings share verdicts, so each message is searched once.
    verdicts = (
        select(VerdictRow.id)
        .join(RevisionRow, OF_REVISION)
        .where(_VERDICT_TEXT.icontains(word, autoescape=True))
        .correlate(None)
    )
    return or_(col(Finding.verdict_id).in_(verdicts), _OBJECT_TEXT.icontains(word, autoescape=True))
