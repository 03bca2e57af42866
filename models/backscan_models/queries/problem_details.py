"""Adds to stored problems what their objects' findings say."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Select, distinct, func
from sqlmodel import Session, col

from backscan.objects import Json, Ref
from backscan.problems import RESULTS_IN_ORDER, Workload, rule_identity
from backscan.results import Result
from backscan_models.db import bulk
from backscan_models.queries.severities import GRADES, severity_of
from backscan_models.results.shared_rows import SharedRows
from backscan_models.tables import Finding, ObjectRow, Ownership, ProblemState


class Part(NamedTuple):
    """The objects of one kind and owner that have the same finding. `example` is on one of them."""

    example: Result
    objects: int
    owner: str
    dormant: bool
    resolved_at: datetime | None
    resolved_run: int | None


class Problem(NamedTuple):
    # A row of `problems`.
    row: Any
    # The workload's own comes first: its paths are those of the manifest to edit.
    parts: Sequence[Part]

    @property
    def workload(self) -> Workload:
        row = self.row
        return Workload(row.workload_group, row.workload_kind, row.namespace, row.workload_name)

    @property
    def grade(self) -> str:
        return GRADES[int(self.row.rank)]

    @property
    def result(self) -> str:
        return next(each.value for each in RESULTS_IN_ORDER if each in self.row.results.split(","))

    @property
    def message(self) -> str:
        return self.parts[0].example.verdict.message if self.parts else ""

    @property
    def owners(self) -> list[str]:
        return sorted({each.owner for each in self.parts} - {""})

    @property
    def objects_by_kind(self) -> Counter[str]:
        counts = Counter[str]()
        for each in self.parts:
            counts[each.example.resource.kind] += each.objects
        return counts

    def of_owners(self, is_wanted: Callable[[str], bool]) -> "Problem":
        return self._replace(parts=[each for each in self.parts if is_wanted(each.owner)])

    def to_json(self) -> Json:
        row = self.row
        return {
            "policy": row.policy,
            "rule": row.rule,
            "result": self.result,
            "severity": severity_of(self.grade),
            "message": self.message,
            "workload": self.workload.to_json(),
            "objects": self.objects_by_kind.total(),
            "owners": self.owners,
            "firstSeen": row.first_seen.isoformat(),
            "reopened": row.is_reopened,
            "resolution": row.resolution,
        }


def with_details(session: Session, rows: Sequence[Any], *, dormant: bool = False) -> list[Problem]:
    """`dormant` also counts old ReplicaSets among the objects of open problems."""
    ended = {row.workload_key for row in rows if row.resolved_at}
    parts = defaultdict(list)
    for keys, is_ended in (({row.workload_key for row in rows}, False), (ended, True)):
        for subject, part in _parts(session, keys, is_ended):
            parts[subject].append(part)
    problems = []
    for row in rows:
        own = _during(row, parts[row.workload_key, row.job_key, rule_identity(row.rule)], dormant)
        own.sort(key=lambda each: (each.example.resource.kind != row.workload_kind, *_order(each)))
        problems.append(Problem(row, own))
    return problems


def _order(part: Part) -> tuple[int, str, str]:
    _, verdict, resource = part.example
    return RESULTS_IN_ORDER.index(verdict.outcome), resource.kind, resource.name


def _during(row: Any, parts: Sequence[Part], dormant: bool) -> list[Part]:
    """For a resolved problem, the findings that were the last to end."""
    standing = [each for each in parts if not each.resolved_at]
    if not row.resolved_at:
        shows_dormant = dormant or row.state == ProblemState.DORMANT
        return [each for each in standing if shows_dormant or not each.dormant]
    ended = [
        e for e in parts if e.resolved_at and row.opened_at <= e.resolved_at <= row.resolved_at
    ]
    last_run = max((each.resolved_run or 0 for each in ended), default=0)
    return [each for each in ended if each.resolved_run == last_run] or standing


def _parts(
    session: Session, keys: Collection[bytes], is_ended: bool
) -> Iterator[tuple[tuple[bytes, str, str], Part]]:
    grouping: list[Any] = [
        *(ObjectRow.workload_key, Finding.verdict_id, Finding.resolved_run, Ownership.owner),
        *(ObjectRow.dormant, ObjectRow.api_version, ObjectRow.kind, ObjectRow.namespace),
    ]
    query: Select[*tuple[Any, ...]] = Select(
        *grouping,
        func.min(ObjectRow.name).label("name"),
        func.count(distinct(col(ObjectRow.key))).label("objects"),
        func.max(Finding.resolved_at).label("resolved_at"),
    )
    resolution = col(Finding.resolution)
    query = (
        query.join_from(ObjectRow, Finding, col(Finding.object_key) == ObjectRow.key)
        .outerjoin(Ownership, col(Ownership.key) == ObjectRow.key)
        .where(resolution.is_not(None) if is_ended else resolution.is_(None))
        .group_by(*grouping)
    )
    shared = SharedRows()
    for batch in bulk.batches(keys):
        chosen = query.where(col(ObjectRow.workload_key).in_(batch))
        rows = session.connection().execute(chosen).all()
        shared.load(session, (), {row.verdict_id for row in rows})
        for row in rows:
            _, revision, verdict = shared.stored_verdict(row.verdict_id)
            ref = Ref(row.api_version, row.kind, row.namespace, row.name)
            ending = row.resolved_at, row.resolved_run
            example = Result(revision.info, verdict, ref)
            part = Part(example, row.objects, row.owner or "", row.dormant, *ending)
            yield (row.workload_key, revision.job_key, rule_identity(verdict.rule)), part
