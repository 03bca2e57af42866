"""A run's last step."""

from sqlmodel import select

from backscan_models import runs
from backscan_models.closing import close_run
from backscan_models.database import Database, lock_cluster
from backscan_models.precedence import Precedence
from backscan_models.tables import Action, Run, RunStatus
from backscan_tasks import events
from backscan_tasks.policies.removal import forget_removed
from backscan_tasks.scope import RunScope


def finish(scope: RunScope, failure: str = "") -> Run:
    with scope.writing() as session:
        listings = runs.listings_of(session, scope.run.id)
        is_empty = all(each.objects == 0 for each in listings)
        if is_empty and not failure and scope.run.action == Action.SCAN:
            note = "nothing was scanned: there is no object of a kind that the policies select"
            runs.remark(session, scope.run.id, notes=[note])
        if not failure:
            broken = Precedence(session, scope.run).broken_off(scope.jobs.keys(), listings)
            gaps = [f"run {id} overtook this one and then failed" for id in broken]
            runs.remark(session, scope.run.id, gaps=gaps)
        # A policy that was removed during the run has just had its results written again.
        if scope.run.stored and not failure:
            forget_removed(session, scope.deployment, scope.cluster_row)
        run = close_run(session, scope.run.id, failure)
        events.run_ended(session, run)
        return run


def fail_run(database: Database, run_id: int, reason: str) -> None:
    """Leaves a run that has already ended as it is."""
    with database.writing() as session:
        lock_cluster(session, session.exec(select(Run.cluster_id).where(Run.id == run_id)).one())
        if session.get_one(Run, run_id).status == RunStatus.RUNNING:
            events.run_ended(session, close_run(session, run_id, reason))
