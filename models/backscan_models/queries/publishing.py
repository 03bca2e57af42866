"""How each cluster's publishing stands."""

from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Select, exists, func
from sqlmodel import Session, col, select

from backscan.text import counted
from backscan_models.db.keys import key_prefix, starts_with
from backscan_models.results.pending_reports import is_due
from backscan_models.tables import (
    Action,
    ClusterRow,
    PendingReport,
    Publication,
    PublishedReport,
    Run,
    RunStatus,
    now,
)

_STALL_SECONDS = 120


class Standing(NamedTuple):
    """What a publisher needs to tell whether there is work."""

    cluster: ClusterRow
    publication: Publication | None
    # The end of the last scan by stored policies, catch-ups aside.
    scanned_at: datetime | None
    has_due: bool


class Backlog(NamedTuple):
    publication: Publication
    pending: int
    failed: int
    # Why one of them failed.
    failure: str
    # In nanoseconds since 1970.
    earliest_change: int

    @property
    def is_reconciled(self) -> bool:
        return bool(self.publication.format and self.publication.reconciled_at)

    @property
    def is_stalled(self) -> bool:
        """Reports wait, and no process has been at work on them of late."""
        latest = max(self.publication.worked_at.timestamp(), self.earliest_change / 1e9)
        return self.pending > self.failed and latest < now().timestamp() - _STALL_SECONDS

    @property
    def gap(self) -> str:
        gaps = [self.publication.problem] if self.publication.problem else []
        if self.failed:
            gaps.append(f"{counted(self.failed, 'report')} could not be written: {self.failure}")
        return "; ".join(gaps)


def standings(session: Session, names: list[str]) -> dict[str, Standing]:
    scanned = (
        select(Run.finished_at)
        .where(Run.cluster_id == ClusterRow.id, Run.stored, ~col(Run.catches_up))
        .where(col(Run.action).in_([Action.SCAN, Action.PLAN]))
        .where(col(Run.status).in_([RunStatus.COMPLETE, RunStatus.PARTIAL]))
        .order_by(col(Run.finished_at).desc())
        .limit(1)
    )
    due = exists().where(col(PendingReport.cluster_id) == ClusterRow.id, is_due())
    query = select(ClusterRow, Publication, scanned.scalar_subquery(), due).outerjoin(Publication)
    rows = session.exec(query.where(col(ClusterRow.name).in_(names)))
    return {row[0].name: Standing(*row) for row in rows}


def backlogs(session: Session) -> dict[str, Backlog]:
    problem = col(PendingReport.problem)
    counts: Select[*tuple[Any, ...]] = Select(
        col(PendingReport.cluster_id),
        func.count(),
        func.count().filter(problem != ""),
        func.max(problem),
        func.min(PendingReport.priority),
    ).group_by(col(PendingReport.cluster_id))
    waiting = {id: rest for id, *rest in session.connection().execute(counts)}
    return {
        name: Backlog(row, *waiting.get(row.cluster_id, (0, 0, "", 0)))
        for name, row in session.exec(select(ClusterRow.name, Publication).join(Publication))
    }


def count_published(session: Session, cluster_id: int) -> int:
    in_cluster = starts_with(PublishedReport.object_key, key_prefix(cluster_id))
    return session.exec(select(func.count()).select_from(PublishedReport).where(in_cluster)).one()
