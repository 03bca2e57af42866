"""What reports say of findings besides their verdicts: whose they are, and since when."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import Select, or_
from sqlmodel import Session, col, select

from backscan.objects import Ref
from backscan.problems import Workload, rule_identity
from backscan.reports.heading import Heading
from backscan.results import Judgement
from backscan_models.db import bulk
from backscan_models.db.keys import key_prefix, starts_with
from backscan_models.tables import ClusterRow, Coverage, ObjectRow, ProblemRow

_NAMES = (ObjectRow.api_version, ObjectRow.kind, ObjectRow.namespace, ObjectRow.name)
_WORKLOAD = (
    *(ObjectRow.workload_group, ObjectRow.workload_kind),
    *(ObjectRow.namespace, ObjectRow.workload_name),
)


def failing_workloads(
    session: Session, cluster_id: int, namespace: str
) -> Iterator[tuple[Ref, Workload]]:
    """The workload of each object that has a controller, and a failure or a warning."""
    query: Select[*tuple[Any, ...]] = Select(*map(col, (*_NAMES, *_WORKLOAD))).where(
        starts_with(ObjectRow.key, key_prefix(cluster_id)),
        col(ObjectRow.owner_key).is_not(None),
        col(ObjectRow.fail_count) + ObjectRow.warn_count > 0,
    )
    if namespace:
        query = query.where(col(ObjectRow.namespace) == namespace)
    query = query.order_by(*_NAMES).execution_options(yield_per=bulk.BATCH)
    for rows in session.connection().execute(query).partitions():
        yield from [(Ref(*row[:4]), Workload(*row[4:])) for row in rows]


def first_sightings(
    session: Session, clusters: Sequence[ClusterRow], moment: datetime
) -> Callable[[str, Ref, Judgement], datetime | None]:
    """Of the problems that stood at that time, so that a rollout does not reset them."""
    names, ended = {each.id: each.name for each in clusters}, col(ProblemRow.resolved_at)
    problem = (ProblemRow.workload_key, ProblemRow.policy, ProblemRow.rule, ProblemRow.first_seen)
    standing = select(*problem).where(
        col(ProblemRow.cluster_id).in_(names),
        ProblemRow.opened_at <= moment,
        or_(ended.is_(None), ended > moment),
    )
    since = {
        (key, policy, rule_identity(rule)): first_seen
        for key, policy, rule, first_seen in session.exec(standing)
    }
    objects: Select[*tuple[Any, ...]] = Select(
        col(ObjectRow.cluster_id), col(ObjectRow.workload_key), *map(col, _NAMES)
    ).where(col(ObjectRow.workload_key).in_(standing.with_only_columns(col(problem[0]))))
    workloads = {
        (names[id], Ref(*ref)): key for id, key, *ref in session.connection().execute(objects)
    }

    def first_seen(cluster: str, ref: Ref, judgement: Judgement) -> datetime | None:
        key, (policy, verdict) = workloads.get((cluster, ref), b""), judgement
        return since.get((key, policy.qualified_name, rule_identity(verdict.rule)))

    return first_seen


def with_scan_times(session: Session, heading: Heading, clusters: Sequence[ClusterRow]) -> Heading:
    """Each policy's last scan of each whole cluster."""
    names = {each.id: each.name for each in clusters}
    query = select(Coverage).where(col(Coverage.cluster_id).in_(names))
    rows = session.exec(query.order_by(col(Coverage.finished_at)))
    times = {(names[each.cluster_id], each.policy): each.finished_at for each in rows}
    return replace(heading, scanned_at=dict.fromkeys(names.values()), policy_scanned_at=times)
