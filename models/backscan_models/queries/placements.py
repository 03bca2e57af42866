"""What a report needs, besides results, to count problems as the dashboard does."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

from sqlmodel import col, select

from backscan.problems import Workload
from backscan.reports.heading import Heading, InCluster, Placed
from backscan.results import Outcome
from backscan_models.db import bulk
from backscan_models.db.connection import Database
from backscan_models.db.keys import object_key
from backscan_models.queries.selection import OF_REVISION
from backscan_models.tables import Action, ClusterRow, RevisionRow, VerdictRow

_PLACEMENTS = """SELECT "key", workload_group, workload_kind, namespace, workload_name, dormant
    FROM objects WHERE "key" {among} AND owner_key IS NOT NULL"""


def with_placements(database: Database, heading: Heading, clusters: Collection[str]) -> Heading:
    """The heading asks the database as the report is written, for some objects at a time."""
    named = select(ClusterRow.name, ClusterRow.id).where(col(ClusterRow.name).in_(clusters))
    planning = select(RevisionRow.id).where(RevisionRow.action == Action.PLAN).correlate(None)
    rules = (
        select(RevisionRow.kind, RevisionRow.namespace, RevisionRow.name, VerdictRow.rule)
        .join(VerdictRow, OF_REVISION)
        .where(col(VerdictRow.revision_id).in_(planning), VerdictRow.result != Outcome.ERROR)
    )
    with database.reading() as session:
        ids = dict(session.exec(named).all())
        mutating = frozenset(tuple(row) for row in session.exec(rules.distinct()))
    placements = partial(_placements, database, ids)
    return replace(heading, clusters=clusters, placements=placements, mutating_rules=mutating)


def _placements(
    database: Database, ids: Mapping[str, int], objects: Collection[InCluster]
) -> dict[InCluster, Placed]:
    by_key = {object_key(ids[name], ref): (name, ref) for name, ref in objects if name in ids}
    with database.reading() as session:
        rows = bulk.select_among(session, _PLACEMENTS, by_key)
    return {by_key[key]: (Workload(*names), bool(dormant)) for key, *names, dormant in rows}
