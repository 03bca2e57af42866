"""Which problems a page is about."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, case, false, func, or_, tuple_
from sqlmodel import col, select

from backscan.problems import AUTOGEN_PREFIXES, TELLING_CHARACTERS
from backscan_models.db.keys import starts_with, workloads_prefix
from backscan_models.queries.severities import GRADES
from backscan_models.tables import (
    Finding,
    ObjectRow,
    ProblemRow,
    ProblemState,
    RevisionRow,
    VerdictRow,
    now,
)

Query = Select[*tuple[Any, ...]]

POLICY_NAME = case(
    (col(RevisionRow.namespace) == "", col(RevisionRow.name)),
    else_=col(RevisionRow.namespace) + "/" + col(RevisionRow.name),
)
OF_REVISION = col(RevisionRow.id) == VerdictRow.revision_id


def _phrase(*parts: Any) -> Any:
    text = col(parts[0])
    for each in parts[1:]:
        text = text + each
    return text


_OBJECT_TEXT = _phrase(
    ObjectRow.kind, " ", ObjectRow.namespace, "/", ObjectRow.name, " ", ObjectRow.containers
)
_PROBLEM_TEXT = _phrase(
    *(ProblemRow.workload_kind, " ", ProblemRow.namespace, "/", ProblemRow.workload_name),
    *(" ", ProblemRow.policy, "/", ProblemRow.rule),
)
_WRITTEN_RULE = case(
    *(
        (col(VerdictRow.rule).startswith(prefix), func.substr(VerdictRow.rule, len(prefix) + 1))
        for prefix in AUTOGEN_PREFIXES
    ),
    else_=col(VerdictRow.rule),
)


class ProblemFilter(NamedTuple):
    """An empty field lets everything through, except that it takes some `cluster_ids`."""

    cluster_ids: Collection[int]
    state: str = ProblemState.OPEN
    namespace: str = ""
    kind: str = ""
    policy: str = ""
    grade: str = ""
    result: str = ""
    owner: str = ""
    # Each must occur in the names of an object or its containers, or in the rule or a message.
    words: Sequence[str] = ()
    resolved_since: datetime | None = None
    dormant: bool = False

    def select(self, *columns: Any) -> Query:
        query: Query = Select(*columns)
        return query.select_from(ProblemRow).where(*self._conditions())

    def _conditions(self) -> Iterator[ColumnElement[bool]]:
        with_dormant = self.dormant and self.state == ProblemState.OPEN
        yield col(ProblemRow.state).in_([self.state, *[ProblemState.DORMANT] * with_dormant])
        yield col(ProblemRow.cluster_id).in_(self.cluster_ids)
        if self.resolved_since:
            yield col(ProblemRow.resolved_at) >= self.resolved_since
            yield col(ProblemRow.final_at) <= now()
        if self.namespace:
            yield col(ProblemRow.namespace) == self.namespace
            prefixes = (workloads_prefix(id, self.namespace) for id in self.cluster_ids)
            yield or_(false(), *(starts_with(ProblemRow.workload_key, each) for each in prefixes))
        if self.kind:
            yield or_(
                _lists(ProblemRow.kinds, self.kind), col(ProblemRow.workload_kind) == self.kind
            )
        if self.policy:
            yield col(ProblemRow.policy) == self.policy
        if self.grade:
            yield col(ProblemRow.rank) == GRADES.index(self.grade)
        if self.result:
            yield _lists(ProblemRow.results, self.result)
        if self.owner:
            yield _lists(ProblemRow.owners, self.owner)
        yield from map(self._mentions, self.words)

    def _mentions(self, word: str) -> ColumnElement[bool]:
        def has(text: Any) -> Any:
            return text.icontains(word, autoescape=True)

        named = select(ObjectRow.workload_key).where(
            col(ObjectRow.cluster_id).in_(self.cluster_ids), has(_OBJECT_TEXT)
        )
        # Findings share verdicts, so each message is searched once.
        verdicts = select(VerdictRow.id).where(has(col(VerdictRow.message))).correlate(None)
        ended = col(Finding.resolved_at)
        said = (
            select(col(ObjectRow.workload_key), POLICY_NAME, _telling(_WRITTEN_RULE))
            .select_from(Finding)
            .join(ObjectRow, col(ObjectRow.key) == Finding.object_key)
            .join(VerdictRow, col(VerdictRow.id) == Finding.verdict_id)
            .join(RevisionRow, OF_REVISION)
            .where(col(Finding.cluster_id).in_(self.cluster_ids))
            .where(col(Finding.verdict_id).in_(verdicts))
            .where(ended >= self.resolved_since if self.resolved_since else ended.is_(None))
        )
        key = col(ProblemRow.workload_key)
        subject = tuple_(key, col(ProblemRow.policy), _telling(ProblemRow.rule))
        return or_(has(_PROBLEM_TEXT), key.in_(named), subject.in_(said))


def _telling(rule: Any) -> ColumnElement[str]:
    return func.substr(rule, 1, TELLING_CHARACTERS)


def _lists(column: Any, value: str) -> ColumnElement[bool]:
    """Whether a column of names with commas between has that one. LIKE can ignore case."""
    listed = "," + col(column) + ","
    return func.replace(listed, f",{value},", "") != listed
