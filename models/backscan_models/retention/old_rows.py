"""Removes what has grown old, in transactions short enough not to hold up a scan."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, delete, exists, func, or_
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select

from backscan_models.db import bulk
from backscan_models.db.connection import Database
from backscan_models.db.keys import key_prefix, starts_with
from backscan_models.db.locks import lock_cluster
from backscan_models.queries.monitoring import last_tallied_run
from backscan_models.retention.unused_rows import remove_unused_rows
from backscan_models.tables import (
    CanaryStatus,
    ChangeRow,
    ChangeStatus,
    Chunk,
    ClusterRow,
    Coverage,
    EarlierVerdict,
    Finding,
    HealthRow,
    Listing,
    Message,
    ObjectRow,
    Ownership,
    PlanRow,
    ProblemRow,
    ProblemState,
    RequestRow,
    Run,
    RunStatus,
    now,
)

# A run takes its jobs, listings and changes with it, and a chunk is a whole page of objects.
HEAVY_BATCH = 20
_SUPERSEDED = timedelta(days=1)


def prune(database: Database, keep_runs_days: int, keep_findings_days: int) -> dict[str, int]:
    """How many rows went, by what they were. Any number of processes may prune at once."""
    with database.reading() as session:
        cluster_ids = session.exec(select(ClusterRow.id)).all()
    removed = Counter(dict.fromkeys(("runs", "changes", "chunks", "findings", "objects"), 0))
    runs_before = now() - timedelta(days=keep_runs_days)
    ended_long_ago = col(Finding.resolved_at) < now() - timedelta(days=keep_findings_days)
    for id in cluster_ids:
        rows = _ClusterRows(database, id)
        removed["runs"] += rows.remove(Run.id, _old_runs(id, runs_before), HEAVY_BATCH)
        removed["changes"] += rows.remove(ChangeRow.id, _superseded_changes(id))
        removed["chunks"] += rows.remove(Chunk.id, _leftover_chunks(id), HEAVY_BATCH)
        removed["findings"] += rows.remove(
            Finding.id, [col(Finding.cluster_id) == id, ended_long_ago]
        )
        removed["objects"] += rows.remove(ObjectRow.key, _forgotten_objects(id))
        rows.remove(ProblemRow.id, _old_problems(id, now() - timedelta(days=keep_findings_days)))
        rows.remove(Ownership.key, _unused_owners(id))
    with database.writing() as session:
        delete_where(session, RequestRow.id, col(RequestRow.answered_at) < runs_before)
        is_old = col(EarlierVerdict.replaced_at) < now() - timedelta(days=keep_findings_days)
        delete_where(session, EarlierVerdict.finding_id, is_old)
        delete_where(session, Message.id, col(Message.created_at) < runs_before)
    return dict(removed) | remove_unused_rows(database)


class _ClusterRows:
    def __init__(self, database: Database, cluster_id: int) -> None:
        self._database = database
        self._cluster_id = cluster_id

    def remove(
        self, key: Any, conditions: Sequence[ColumnElement[bool]], size: int = bulk.BATCH
    ) -> int:
        """Searches without the cluster's lock, and tests again under it."""
        removed = 0
        while True:
            with self._database.reading() as session:
                found = session.exec(select(key).where(*conditions).limit(50 * size)).all()
            if not found:
                return removed
            for start in range(0, len(found), size):
                chosen = key.in_(found[start : start + size])
                with self._database.writing() as session:
                    lock_cluster(session, self._cluster_id)
                    removed += delete_where(session, key, chosen, *conditions)


def _old_runs(cluster_id: int, before: datetime) -> list[ColumnElement[bool]]:
    other = aliased(Run)
    siblings = col(other.cluster_id) == cluster_id
    running = select(func.min(other.id)).where(siblings, other.status == RunStatus.RUNNING)
    latest = select(func.max(other.id)).where(siblings)
    tallied = last_tallied_run(cluster_id).correlate(None).scalar_subquery()
    is_in_play = or_(
        col(ChangeRow.status) == ChangeStatus.APPLYING,
        col(ChangeRow.applied_at) >= before,
        col(ChangeRow.undone_at) >= before,
    )
    return [
        col(Run.cluster_id) == cluster_id,
        col(Run.finished_at) < before,
        # A running run looks at every newer one, so as not to overwrite its results.
        col(Run.id) < func.coalesce(running.scalar_subquery(), latest.scalar_subquery()),
        col(Run.id).is_distinct_from(tallied),
        col(Run.id).not_in(select(Coverage.run_id).where(Coverage.cluster_id == cluster_id)),
        ~exists().where(col(ChangeRow.plan_id) == Run.id, is_in_play),
        # A run that has found its plan unchanged, or is applying it, still leads to it.
        ~exists().where(
            col(other.plan_id) == Run.id, func.coalesce(other.finished_at, before) >= before
        ),
        # This is what keeps workers from trying that version of the policy again.
        ~exists().where(col(PlanRow.id) == Run.id, col(PlanRow.canary) == CanaryStatus.FAILED),
    ]


def _superseded_changes(cluster_id: int) -> list[ColumnElement[bool]]:
    """A plan that differs by one change repeats all the others, so these cannot stay for long."""
    old = select(Run.id).where(Run.cluster_id == cluster_id, Run.started_at < now() - _SUPERSEDED)
    return [col(ChangeRow.status) == ChangeStatus.SUPERSEDED, col(ChangeRow.plan_id).in_(old)]


def _leftover_chunks(cluster_id: int) -> list[ColumnElement[bool]]:
    has_ended = exists().where(
        col(Listing.id) == Chunk.listing_id,
        col(Run.id) == Listing.run_id,
        col(Run.cluster_id) == cluster_id,
        col(Run.status) != RunStatus.RUNNING,
    )
    return [has_ended]


def _forgotten_objects(cluster_id: int) -> list[ColumnElement[bool]]:
    return [
        starts_with(ObjectRow.key, key_prefix(cluster_id)),
        col(ObjectRow.set_id).is_(None),
        ~exists().where(col(Finding.object_key) == ObjectRow.key),
    ]


def _old_problems(cluster_id: int, before: datetime) -> list[ColumnElement[bool]]:
    return [
        col(ProblemRow.state) == ProblemState.RESOLVED,
        col(ProblemRow.cluster_id) == cluster_id,
        col(ProblemRow.resolved_at) < before,
    ]


def _unused_owners(cluster_id: int) -> list[ColumnElement[bool]]:
    heir = aliased(Ownership)
    users = (ObjectRow.key, HealthRow.key, heir.parent_key, heir.namespace_key)
    changed = select(ChangeRow.object_key).where(col(ChangeRow.object_key).is_not(None))
    # A running run's labels can be ahead of its results.
    is_busy = exists().where(col(Run.id) == Ownership.seen_run, col(Run.finished_at).is_(None))
    return [
        starts_with(Ownership.key, key_prefix(cluster_id)),
        *(~exists().where(col(each) == Ownership.key) for each in users),
        ~is_busy,
        col(Ownership.key).not_in(changed),
    ]


def delete_where(session: Session, key: Any, *conditions: ColumnElement[bool]) -> int:
    return session.connection().execute(delete(key.class_).where(*conditions)).rowcount
