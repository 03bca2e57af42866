"""Counts for monitoring. None reads objects or findings, so a large cluster costs no more."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import distinct, exists, func, or_
from sqlmodel import Session, col, select
from sqlmodel.sql.expression import SelectOfScalar

from backscan.policies.roles import Role
from backscan_models.tables import (
    UNREAD,
    ChangeRow,
    ClusterRow,
    Run,
    RunStatus,
    StoredDocument,
    Tally,
    Work,
    now,
)

_OF_RUN = col(ClusterRow.id) == Run.cluster_id
_IS_RUNNING = col(Run.status) == RunStatus.RUNNING


def last_tallied_run(cluster_id: int) -> SelectOfScalar[int]:
    """By its end rather than its id: runs overlap, and a tally counts the whole cluster."""
    is_tallied = exists().where(col(Tally.run_id) == Run.id)
    query = select(Run.id).where(Run.cluster_id == cluster_id, is_tallied)
    return query.order_by(col(Run.finished_at).desc()).limit(1)


def latest_tallies(session: Session) -> list[tuple[str, Tally]]:
    """Of every real cluster, with its name."""
    return [
        (cluster.name, tally)
        for cluster in session.exec(select(ClusterRow).where(ClusterRow.live)).all()
        for tally in session.exec(
            select(Tally).where(Tally.run_id == last_tallied_run(cluster.id).scalar_subquery())
        )
    ]


def run_counts(session: Session, since: datetime) -> Sequence[tuple[str, str, str, int]]:
    """By cluster, action and status."""
    query = select(ClusterRow.name, Run.action, Run.status, func.count()).join(ClusterRow, _OF_RUN)
    query = query.where(ClusterRow.live, or_(_IS_RUNNING, col(Run.finished_at) >= since))
    return session.exec(query.group_by(ClusterRow.name, Run.action, Run.status)).all()


def last_ended_runs(session: Session) -> Sequence[tuple[str, Run]]:
    """One for each cluster and action, and no catch-up."""
    latest = select(func.max(Run.id)).where(~_IS_RUNNING, ~col(Run.catches_up))
    latest = latest.group_by(col(Run.cluster_id), Run.action)
    query = select(ClusterRow.name, Run).join(ClusterRow, _OF_RUN)
    return session.exec(query.where(ClusterRow.live, col(Run.id).in_(latest))).all()


def running_since(session: Session) -> dict[str, datetime]:
    """When each busy cluster's oldest running run began."""
    query = select(ClusterRow.name, func.min(Run.started_at)).join(ClusterRow, _OF_RUN)
    return dict(session.exec(query.where(_IS_RUNNING).group_by(ClusterRow.name)).all())


def change_counts(session: Session, since: datetime) -> Sequence[tuple[str, str, int]]:
    """By cluster and status. Objects, since several plans can have one change."""
    # An object that is yet to be created has no uid.
    names = col(ChangeRow.kind) + "/" + col(ChangeRow.namespace) + "/" + col(ChangeRow.name)
    query = (
        select(ClusterRow.name, ChangeRow.status, func.count(distinct(names)))
        .select_from(ChangeRow)
        .join(Run, col(Run.id) == ChangeRow.plan_id)
        .join(ClusterRow, _OF_RUN)
    )
    recent = select(Run.plan_id).where(Run.started_at >= since).correlate(None)
    query = query.where(ClusterRow.live, col(ChangeRow.plan_id).in_(recent))
    return session.exec(query.group_by(ClusterRow.name, ChangeRow.status)).all()


def open_steps(session: Session) -> dict[str, int]:
    is_leased = col(Work.leased_until) >= now()
    query = (
        select(func.count(), func.count().filter(is_leased))
        .select_from(Work)
        .where(Work.step != "local")
    )
    total, leased = session.exec(query).one()
    return {"waiting": total - leased, "leased": leased}


def policy_states(session: Session) -> Counter[str]:
    """How many stored policies, and files that could not be read, are in each state."""
    is_policy = col(StoredDocument.role).in_([Role.POLICY, UNREAD])
    return Counter(session.exec(select(StoredDocument.state).where(is_policy)))


def ignored_exceptions(session: Session) -> Sequence[StoredDocument]:
    query = select(StoredDocument).where(StoredDocument.role == Role.EXCEPTION)
    return session.exec(query.where(~col(StoredDocument.ready))).all()
