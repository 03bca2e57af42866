"""How a workers' plan follows on from those before it, so that waiting changes do not pile up."""

from collections.abc import Collection, Sequence

from sqlalchemy import update
from sqlmodel import Session, col

from backscan.changes.change import ChangeAction
from backscan.changes.holds import Hold
from backscan.digests import digest_of
from backscan_models.db import bulk
from backscan_models.runs import records as runs
from backscan_models.runs.plans import plans_being_applied, waiting_changes
from backscan_models.tables import UNWRITTEN, ChangeRow, ChangeStatus, PlanRow, Run
from backscan_tasks.runs.spec import RunSpec


class EarlierPlans:
    """Their waiting changes, as far as `run` has covered both their rules and their objects."""

    def __init__(self, session: Session, run: Run, covered_jobs: Collection[str]) -> None:
        self._run = run
        self._digests = _digests(session, run.id)
        waiting = waiting_changes(session, run) if RunSpec.of(run).is_configured else ()
        # Going on with one of these plans would delete outside the schedule of another policy.
        self._deleting = {
            each.plan_id
            for each in waiting
            if each.action == ChangeAction.DELETE and not each.job_keys <= self._digests.keys()
        }
        # A job that fell short may still find the very same changes.
        mine = [
            each
            for each in waiting
            if each.job_keys <= self._digests.keys() and run.namespace in ("", each.namespace)
        ]
        # Only its trigger can bring a triggered change back.
        self._covered = [
            each
            for each in mine
            if each.job_keys.issubset(covered_jobs) and Hold.TRIGGERED not in each.holds
        ]
        self._triggers = set(RunSpec.of(run).triggers)
        plan_ids = {each.plan_id for each in mine}
        self._specs = {id: RunSpec.of(runs.get_run(session, id)) for id in plan_ids}
        self._retriggered = [
            each
            for each in mine
            if (earlier := self._specs[each.plan_id].triggers) and self._triggers >= set(earlier)
        ]
        digests = {id: _digests(session, id) for id in plan_ids}
        self._same = {_fingerprint(each, digests[each.plan_id]): each for each in mine}

    def lend_dry_run(self, change: ChangeRow) -> bool:
        """Whether the server has passed this very change before. If so, copies what it said."""
        twin = self._twin(change)
        if not (twin and twin.dry_ran) or twin.status == ChangeStatus.REFUSED:
            return False
        change.dry_ran, change.warnings = True, twin.warnings
        change.holds = change.holds | {
            hold: reason for hold, reason in twin.holds.items() if hold == Hold.SERVER_WARNING
        }
        if twin.status == ChangeStatus.UNCHANGED:
            change.status, change.reason = twin.status, twin.reason
        return True

    def unchanged_plan(
        self, session: Session, plan: PlanRow, changes: Sequence[ChangeRow]
    ) -> int | None:
        """The earlier plan that says just what this one would, if there is one."""
        twins = [twin for each in changes if (twin := self._twin(each)) and _is_alike(twin, each)]
        plan_ids = {each.plan_id for each in twins}
        is_all = len(twins) == len(changes) and {e.id for e in self._covered} <= {
            e.id for e in twins
        }
        if not is_all or len(plan_ids) != 1 or plan_ids & self._deleting:
            return None
        earlier = session.get_one(PlanRow, plan_ids.pop())
        made_by = runs.get_run(session, earlier.id)
        is_same = (earlier.remediation, earlier.identity, made_by.policies_in_doubt) == (
            plan.remediation,
            plan.identity,
            self._run.policies_in_doubt,
        )
        # Applying it works its changes out again, from its own triggers.
        spec, made_for = RunSpec.of(self._run), self._specs[earlier.id]
        is_same &= (spec.operation, spec.triggers) == (made_for.operation, made_for.triggers)
        if not is_same or earlier.canary:
            return None
        earlier.error_count, earlier.errors = plan.error_count, plan.errors
        return earlier.id

    def supersede(self, session: Session, changes: Sequence[ChangeRow]) -> None:
        """Leaves alone a plan that is being applied, and keeps no patch of what it ends."""
        busy = plans_being_applied(session, self._run)
        repeated = [twin for each in changes if (twin := self._twin(each))]
        renewed = {digest_of([each.target, each.causes]) for each in changes}
        repeated += [e for e in self._retriggered if digest_of([e.target, e.causes]) in renewed]
        ids = {each.id for each in (*self._covered, *repeated) if each.plan_id not in busy}
        ending = {"status": ChangeStatus.SUPERSEDED, "reason": f"superseded by plan {self._run.id}"}
        is_unwritten = col(ChangeRow.status).in_(_NEVER_WRITTEN)
        for batch in bulk.batches(ids):
            statement = update(ChangeRow).where(col(ChangeRow.id).in_(batch), is_unwritten)
            session.exec(
                statement.values(**ending, patch=[], edits=[], body={}, diff="", warnings=[])
            )

    def _twin(self, change: ChangeRow) -> ChangeRow | None:
        return self._same.get(_fingerprint(change, self._digests)) if self._same else None


_NEVER_WRITTEN = (*UNWRITTEN, ChangeStatus.REFUSED, ChangeStatus.UNCHANGED)


def _digests(session: Session, run_id: int) -> dict[str, str]:
    return {job.job_key: job.digest for job in runs.jobs_of(session, run_id)}


def _fingerprint(change: ChangeRow, digests: dict[str, str]) -> str:
    """Only a deletion's has the version: a patch is worked out again if its object has moved."""
    policies = [digests.get(key) for key in sorted(change.job_keys)]
    return digest_of(
        [
            change.action,
            change.target,
            change.uid,
            change.patch,
            change.edits,
            change.body,
            change.triggers,
            change.resource_version if change.action == ChangeAction.DELETE else "",
            change.causes,
            policies,
            change.settles,
        ]
    )


def _is_alike(old: ChangeRow, new: ChangeRow) -> bool:
    status = ChangeStatus.PLANNED if old.status in UNWRITTEN else old.status
    return (status, old.holds, old.dry_ran) == (new.status, new.holds, new.dry_ran)
