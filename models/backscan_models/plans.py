"""Finds plans and their changes."""

from collections.abc import Sequence

from sqlmodel import Session, col, select

from backscan.errors import InputError
from backscan.objects import Ref
from backscan_models.runs import LARGEST_ID
from backscan_models.tables import Action, CanaryStatus, ChangeRow, Job, PlanRow, Run


def get_plan(session: Session, plan_id: int) -> PlanRow:
    if 0 < plan_id <= LARGEST_ID and (plan := session.get(PlanRow, plan_id)):
        return plan
    raise InputError(f"there is no plan {plan_id}", remedy="`backscan plan` makes one")


def changes_of(session: Session, plan_id: int) -> Sequence[ChangeRow]:
    query = select(ChangeRow).where(ChangeRow.plan_id == plan_id).order_by(col(ChangeRow.id))
    return session.exec(query).all()


def target_of(change: ChangeRow) -> Ref:
    return Ref(change.api_version, change.kind, change.namespace, change.name)


def failed_canaries(session: Session, run: Run) -> dict[str, int]:
    """The run's lanes whose policy, as it is now, has had a canary undone; each with that plan."""
    digests = select(Job.digest).where(Job.run_id == run.id, Job.action == Action.PLAN)
    earlier = (
        select(Job.lane, Job.run_id)
        .join(PlanRow, col(PlanRow.id) == Job.run_id)
        .join(Run, col(Run.id) == Job.run_id)
        .where(Run.cluster_id == run.cluster_id, PlanRow.canary == CanaryStatus.FAILED)
        .where(Job.action == Action.PLAN, col(Job.digest).in_(digests))
    )
    jobs = session.exec(earlier).all()
    tried = select(ChangeRow).where(col(ChangeRow.plan_id).in_({plan for _, plan in jobs}))
    blamed = {
        (cause["lane"], change.plan_id)
        for change in session.exec(tried.where(ChangeRow.is_canary))
        for cause in change.causes
    }
    return {lane: plan for lane, plan in jobs if (lane, plan) in blamed}
