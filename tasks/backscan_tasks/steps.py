"""What each step of a run does, what follows it, and what is left when it is given up."""

from enum import StrEnum

from sqlalchemy import delete
from sqlmodel import Session, col, select

from backscan_models import leases, runs
from backscan_models.leases import Lease
from backscan_models.tables import Action, Chunk, Listing, PlanRow, Work
from backscan_tasks.finishing import finish
from backscan_tasks.remediation.applying import Application, ApplyOptions
from backscan_tasks.remediation.planning import plan_once
from backscan_tasks.remediation.safeguards import check_workers_may_write
from backscan_tasks.remediation.undoing import Reversal
from backscan_tasks.scanning.chunks import chunk_ids, judge_chunk, list_into_chunks
from backscan_tasks.scanning.listed_cluster import ListedCluster
from backscan_tasks.scanning.listing import abandon_if_gone, fail_listing
from backscan_tasks.scanning.parts import parts_of
from backscan_tasks.scanning.survey import survey
from backscan_tasks.scope import RunScope


class Step(StrEnum):
    SURVEY = "survey"
    LIST = "list"
    JUDGE = "judge"
    PLAN = "plan"
    APPLY = "apply"
    UNDO = "undo"
    FINISH = "finish"


def do(scope: RunScope, lease: Lease) -> None:
    """Safe to repeat, from any point."""
    match Step(lease.step):
        case Step.SURVEY:
            survey(scope)
        case Step.LIST:
            list_into_chunks(scope, lease.subject)
        case Step.JUDGE:
            judge_chunk(scope, lease.subject)
        case Step.PLAN:
            plan_once(scope, ListedCluster(scope))
        case Step.APPLY:
            options = ApplyOptions.configured(scope.deployment)
            scope.fall_short(Action.PLAN, Application(_of_plan(scope, lease), options).run())
        case Step.UNDO:
            scope.fall_short(Action.PLAN, Reversal(_of_plan(scope, lease)).run())
        case Step.FINISH:
            scope.run = finish(scope)


def give_up(scope: RunScope, lease: Lease, reason: str) -> None:
    match Step(lease.step):
        case Step.LIST:
            with scope.database.reading() as session:
                listing = session.get_one(Listing, lease.subject)
            fail_listing(scope, listing, reason)
        case Step.JUDGE:
            with scope.database.reading() as session:
                listing = _listing_of_chunk(session, lease.subject)
            scope.remark(gaps=[f"some {parts_of(listing)[0].type} were not judged: {reason}"])
        case Step.APPLY if scope.run.action != Action.APPLY:
            scope.fall_short(Action.PLAN, [reason])
        case Step.PLAN if scope.run.action != Action.PLAN:
            scope.fall_short(Action.PLAN, [f"no plan was made: {reason}"])
        case _:
            scope.run = finish(scope, reason)


def stop_judging(scope: RunScope, lease: Lease) -> None:
    """After a look-up got no answer: every other chunk of the kind would wait for it as long."""
    with scope.writing() as session:
        listing = _listing_of_chunk(session, lease.subject)
        chunks = select(Chunk.id).where(Chunk.listing_id == listing.id)
        others = (col(Work.subject).in_(chunks), col(Work.id) != lease.work_id)
        session.exec(delete(Work).where(col(Work.step) == Step.JUDGE, *others))
    abandon_if_gone(scope)


def owe_next(session: Session, scope: RunScope, done: Lease) -> list[int]:
    """Kinds are listed one at a time, which spares the API server."""
    run_id, owed = scope.run.id, []
    if done.step in (Step.SURVEY, Step.LIST):
        listings = runs.listings_of(session, run_id)
        waiting = [each.id for each in listings if each.objects is None and not each.problem]
        owed += leases.owe(session, run_id, Step.LIST, waiting[:1])
        if any(each.id == done.subject and each.objects for each in listings):
            owed += leases.owe(session, run_id, Step.JUDGE, chunk_ids(session, done.subject))
    if leases.owed(session, run_id):
        return owed
    plans = any(job.action == Action.PLAN and job.digest for job in scope.jobs.values())
    if plans and done.step in (Step.SURVEY, Step.LIST, Step.JUDGE):
        return leases.owe(session, run_id, Step.PLAN, [run_id])
    has_plan = done.step == Step.PLAN and session.get(PlanRow, run_id) is not None
    if has_plan and scope.deployment.applies:
        return leases.owe(session, run_id, Step.APPLY, [run_id])
    return leases.owe(session, run_id, Step.FINISH, [run_id])


def _of_plan(scope: RunScope, lease: Lease) -> RunScope:
    """A scope of its own, so that nothing read for the plan is mistaken for the present."""
    check_workers_may_write(scope.deployment)
    of_plan = RunScope(scope.database, scope.deployment, lease.subject)
    of_plan.fence = scope.fence
    return of_plan


def _listing_of_chunk(session: Session, chunk_id: int) -> Listing:
    return session.exec(select(Listing).join(Chunk).where(Chunk.id == chunk_id)).one()
