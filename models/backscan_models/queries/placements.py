"""What a report needs, besides results, to count problems as the dashboard does."""

from collections.abc import Collection
from dataclasses import replace

from sqlalchemy import Select
from sqlmodel import Session, col, select

from backscan.objects import api_group
from backscan.problems import Workload
from backscan.reports.heading import Heading
from backscan.results import Outcome
from backscan_models.db.keys import key_prefix, starts_with
from backscan_models.queries.selection import OF_REVISION, Query
from backscan_models.tables import Action, ClusterRow, ObjectRow, RevisionRow, VerdictRow


def with_placements(session: Session, heading: Heading, clusters: Collection[str]) -> Heading:
    workloads: dict[tuple[str, ...], tuple[Workload, bool]] = {}
    columns = "api_version kind namespace name workload_group workload_kind workload_name dormant"
    query: Query = Select(*(getattr(ObjectRow, name) for name in columns.split()))
    query = query.where(col(ObjectRow.owner_key).is_not(None))
    for cluster in session.exec(select(ClusterRow).where(col(ClusterRow.name).in_(clusters))).all():
        rows = session.connection().execute(
            query.where(starts_with(ObjectRow.key, key_prefix(cluster.id)))
        )
        for version, kind, namespace, name, group, workload_kind, workload_name, dormant in rows:
            workload = Workload(group, workload_kind, namespace, workload_name)
            workloads[cluster.name, api_group(version), kind, namespace, name] = workload, dormant
    planning = select(RevisionRow.id).where(RevisionRow.action == Action.PLAN).correlate(None)
    rules = (
        select(RevisionRow.kind, RevisionRow.namespace, RevisionRow.name, VerdictRow.rule)
        .join(VerdictRow, OF_REVISION)
        .where(col(VerdictRow.revision_id).in_(planning), VerdictRow.result != Outcome.ERROR)
    )
    mutating = frozenset(tuple(row) for row in session.exec(rules.distinct()))
    return replace(heading, clusters=clusters, placements=workloads, mutating_rules=mutating)
