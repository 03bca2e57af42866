"""Finds plans and their changes."""

from collections.abc import Sequence

from sqlmodel import Session, col, select

from backscan.errors import InputError
from backscan_models.runs.records import find_run
from backscan_models.tables import (
    UNWRITTEN,
    Action,
    CanaryStatus,
    ChangeRow,
    ChangeStatus,
    Job,
    PlanRow,
    Run,
    RunStatus,
)


def find_plan(session: Session, run_id: int) -> PlanRow | None:
    """The plan of that run, which is an earlier run's if it was found unchanged."""
    run = find_run(session, run_id)
    is_planning = run and run.action not in (Action.APPLY, Action.UNDO)
    return session.get(PlanRow, run.plan_id) if run and is_planning and run.plan_id else None


def get_plan(session: Session, plan_id: int) -> PlanRow:
    if plan := find_plan(session, plan_id):
        return plan
    raise InputError(f"there is no plan {plan_id}", remedy="`backscan plan` makes one")


def changes_of(session: Session, plan_id: int) -> Sequence[ChangeRow]:
    query = select(ChangeRow).where(ChangeRow.plan_id == plan_id).order_by(col(ChangeRow.id))
    return session.exec(query).all()


def waiting_changes(session: Session, run: Run) -> Sequence[ChangeRow]:
    """What workers' earlier plans for the run's cluster have not written, oldest first."""
    earlier = select(PlanRow.id).join(Run, col(Run.id) == PlanRow.id)
    earlier = earlier.where(Run.cluster_id == run.cluster_id, Run.id < run.id)
    query = select(ChangeRow).where(
        col(ChangeRow.plan_id).in_(earlier.where(PlanRow.remediation != "")),
        col(ChangeRow.status).in_([*UNWRITTEN, ChangeStatus.REFUSED, ChangeStatus.UNCHANGED]),
    )
    return session.exec(query.order_by(col(ChangeRow.id))).all()


def plans_being_applied(session: Session, run: Run) -> set[int | None]:
    """By other runs."""
    running = select(Run.plan_id).where(Run.status == RunStatus.RUNNING, Run.id != run.id)
    return set(session.exec(running.where(Run.cluster_id == run.cluster_id)))


def failed_canaries(session: Session, run: Run) -> dict[str, int]:
    """The run's jobs whose policy, as it is now, has had a canary undone; each with that plan."""
    digests = select(Job.digest).where(Job.run_id == run.id, Job.action == Action.PLAN)
    earlier = (
        select(Job.job_key, Job.run_id)
        .join(PlanRow, col(PlanRow.id) == Job.run_id)
        .join(Run, col(Run.id) == Job.run_id)
        .where(Run.cluster_id == run.cluster_id, PlanRow.canary == CanaryStatus.FAILED)
        .where(Job.action == Action.PLAN, col(Job.digest).in_(digests))
    )
    jobs = session.exec(earlier).all()
    tried = select(ChangeRow).where(col(ChangeRow.plan_id).in_({plan for _, plan in jobs}))
    blamed = {
        (job_key, change.plan_id)
        for change in session.exec(tried.where(ChangeRow.is_canary))
        for job_key in change.job_keys
    }
    return {job_key: plan for job_key, plan in jobs if (job_key, plan) in blamed}
