"""Answers questions about stored results."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, or_
from sqlmodel import Session, col, select

from backscan.objects import Ref
from backscan.results import Judgement, Report, Result
from backscan_models import bulk
from backscan_models.keys import key_prefix, key_range
from backscan_models.object_states import read_states, refs_of
from backscan_models.shared_rows import SharedRows
from backscan_models.standing import Standing
from backscan_models.tables import Cluster, Finding, ObjectRow, Run


class ResultFilter(NamedTuple):
    """An empty field lets everything through."""

    namespaces: Collection[str] = ()
    policies: Collection[str] = ()
    severities: Collection[str] = ()
    results: Collection[str] = ()

    def admits(self, judgement: Judgement) -> bool:
        policy, verdict = judgement
        asked = (
            (self.policies, policy.qualified_name),
            (self.severities, policy.severity),
            (self.results, verdict.outcome),
        )
        return all(value in allowed for allowed, value in asked if allowed)


class Difference(NamedTuple):
    result: Result
    first_seen: datetime
    resolution: str | None


def stored_reports(
    session: Session, cluster: Cluster, wanted: ResultFilter, *, name_cluster: bool = False
) -> Iterator[Report]:
    """Streams a cluster's current results. `name_cluster` adds a `cluster` property to each."""
    names = (ObjectRow.api_version, ObjectRow.kind, ObjectRow.namespace, ObjectRow.name)
    query: Select[*tuple[Any, ...]] = (
        Select(*map(col, (ObjectRow.key, ObjectRow.uid, *names)))
        .where(col(ObjectRow.key).between(*key_range(key_prefix(cluster.id))))
        .order_by(ObjectRow.namespace, ObjectRow.kind, ObjectRow.name)
        .execution_options(yield_per=bulk.BATCH)
    )
    if wanted.namespaces:
        query = query.where(col(ObjectRow.namespace).in_(wanted.namespaces))
    extra = (("cluster", cluster.name),) if name_cluster else ()

    def judgements(standing: Standing) -> tuple[Judgement, ...]:
        said = sorted(
            (saying.revision.info, saying.verdict)
            for entry in standing.entries.values()
            for saying in entry.sayings
        )
        return tuple(
            (policy, verdict._replace(properties=verdict.properties + extra) if extra else verdict)
            for policy, verdict in filter(wanted.admits, said)
        )

    shared = SharedRows()
    for rows in session.connection().execute(query).partitions():
        states = read_states(session, shared, [row[0] for row in rows])
        judgements_of = cache(judgements)
        for key, uid, *ref in rows:
            if found := judgements_of(states[key].standing):
                yield Report(Ref(*ref), uid, found)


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
        _, revision, verdict = shared.saying(verdict_id)
        result = Result(revision.info, verdict, refs[key])
        differences.append(Difference(result, first_seen, resolution))
    return differences
