"""Reads a cluster's stored results back as reports."""

from collections.abc import Collection, Iterator
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Select
from sqlmodel import Session, col

from backscan.objects import Ref
from backscan.results import Judgement, Report
from backscan_models.db import bulk
from backscan_models.db.keys import key_prefix, starts_with
from backscan_models.results.object_results import ObjectResults
from backscan_models.results.object_states import read_states
from backscan_models.results.shared_rows import SharedRows
from backscan_models.tables import ClusterRow, ObjectRow, Ownership


class ResultFilter(NamedTuple):
    """An empty field lets everything through."""

    namespaces: Collection[str] = ()
    policies: Collection[str] = ()
    severities: Collection[str] = ()
    results: Collection[str] = ()
    job_keys: Collection[str] = ()
    owners: Collection[str] = ()

    def admits(self, judgement: Judgement) -> bool:
        policy, verdict = judgement
        asked = (
            (self.policies, policy.qualified_name),
            (self.severities, policy.severity),
            (self.results, verdict.outcome),
        )
        return all(value in allowed for allowed, value in asked if allowed)


def stored_reports(
    session: Session, cluster: ClusterRow, wanted: ResultFilter, *, name_cluster: bool = False
) -> Iterator[Report]:
    """Streams a cluster's current results. `name_cluster` adds a `cluster` property to each.

    Those of an object that has an owner have the property `owner`.
    """
    names = (ObjectRow.api_version, ObjectRow.kind, ObjectRow.namespace, ObjectRow.name)
    query: Select[*tuple[Any, ...]] = (
        Select(*map(col, (ObjectRow.key, ObjectRow.uid, Ownership.owner, *names)))
        .outerjoin_from(ObjectRow, Ownership, col(Ownership.key) == ObjectRow.key)
        .where(starts_with(ObjectRow.key, key_prefix(cluster.id)))
        .order_by(ObjectRow.namespace, ObjectRow.kind, ObjectRow.name)
        .execution_options(yield_per=bulk.BATCH)
    )
    if wanted.namespaces:
        query = query.where(col(ObjectRow.namespace).in_(wanted.namespaces))
    if wanted.owners:
        query = query.where(col(Ownership.owner).in_(wanted.owners))

    def judgements(results: ObjectResults, owner: str | None) -> tuple[Judgement, ...]:
        added = (("cluster", cluster.name if name_cluster else ""), ("owner", owner or ""))
        extra = tuple(each for each in added if each[1])
        said = sorted(
            (each.revision.info, each.verdict)
            for job_key, entry in results.entries.items()
            if job_key in wanted.job_keys or not wanted.job_keys
            for each in entry.stored_verdicts
        )
        return tuple(
            (policy, verdict._replace(properties=verdict.properties + extra) if extra else verdict)
            for policy, verdict in filter(wanted.admits, said)
        )

    shared = SharedRows()
    for rows in session.connection().execute(query).partitions():
        states = read_states(session, shared, [row[0] for row in rows])
        judgements_of = cache(judgements)
        for key, uid, owner, *ref in rows:
            if found := judgements_of(states[key].results, owner):
                yield Report(Ref(*ref), uid, found)
