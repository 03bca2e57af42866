"""What a run's end does for problems, owners and the outbox. Callers hold the cluster's lock."""

from collections.abc import Sequence

from sqlmodel import Session, col, select

from backscan.objects import Ref
from backscan_models.db import bulk
from backscan_models.db.keys import object_key
from backscan_models.results.ownership import resolve_owners
from backscan_models.results.problems import settle_problems
from backscan_models.tables import Action, Announced, ChangeRow, Job, Run, UnsentRun, now


def settle(session: Session, run: Run, jobs: Sequence[Job]) -> None:
    """Also for a run that has failed, since what it wrote before that stands."""
    resolve_owners(session, run)
    settle_problems(session, run, run.finished_at or now())
    if run.plan_id:
        session.flush()
        _key_changes(session, run.cluster_id, run.plan_id)
    # A person who makes a plan is there to see it.
    has_planned = run.options.get("is_configured") and any(e.action == Action.PLAN for e in jobs)
    announced = session.get(Announced, run.cluster_id)
    if announced and (has_planned or run.action == Action.APPLY):
        bulk.insert(session, UnsentRun, [(run.id,)])


def _key_changes(session: Session, cluster_id: int, plan_id: int) -> None:
    names = (ChangeRow.api_version, ChangeRow.kind, ChangeRow.namespace, ChangeRow.name)
    unkeyed = (col(ChangeRow.plan_id) == plan_id, col(ChangeRow.object_key).is_(None))
    rows = session.connection().execute(
        select(*names).add_columns(col(ChangeRow.id)).where(*unkeyed)
    )
    keyed = [(object_key(cluster_id, Ref(*ref)), id) for *ref, id in rows]
    bulk.update(session, ChangeRow, ("object_key",), keyed)
