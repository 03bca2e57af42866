"""Applies a plan: safeguards first, then a canary if asked for, then the rest."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from backscan.errors import InputError
from backscan.text import counted
from backscan_models.plans import changes_of, get_plan
from backscan_models.tables import CanaryStatus, ChangeRow, ChangeStatus, PlanRow
from backscan_tasks.deployment import Deployment
from backscan_tasks.remediation.canary import await_health, checks_for
from backscan_tasks.remediation.safeguards import check_cluster, holds
from backscan_tasks.remediation.target import Target
from backscan_tasks.remediation.undoing import UNDOABLE, undo_change
from backscan_tasks.remediation.writing import PENDING, Writer
from backscan_tasks.scope import Scope


class Terms(NamedTuple):
    max_changes: int | None
    canary: int
    canary_seconds: float
    # Nobody has looked at the plan.
    unattended: bool = False

    @classmethod
    def configured(cls, deployment: Deployment) -> "Terms":
        seconds = deployment.canary_timeout_seconds
        return cls(deployment.max_changes, deployment.canary, seconds, unattended=True)


class Application:
    """Making one writes nothing to the cluster. Raises InputError if the plan is refused."""

    def __init__(self, scope: Scope, terms: Terms) -> None:
        self._scope = scope
        self._terms = terms
        self._writer = Writer(scope, unattended=terms.unattended)
        with scope.database.reading() as session:
            self._plan = get_plan(session, scope.run.id)
            self.changes = changes_of(session, scope.run.id)
        check_cluster(scope, self._plan)
        self._hold = holds(scope, unattended=terms.unattended)
        self._pending = [each for each in self.changes if each.status in PENDING]
        self.writable = [each for each in self._pending if not self._hold(each)]
        if terms.max_changes is not None and len(self.writable) > terms.max_changes:
            refusal = (
                f"plan {self._plan.id} has {counted(len(self.writable), 'change')}, above the "
                f"limit of {terms.max_changes}, so none was applied"
            )
            self._skip(self.writable, lambda _change: refusal)
            raise InputError(refusal, remedy="narrow the policy, or raise the limit")

    def run(self, done: Callable[[ChangeRow], None] = lambda _change: None) -> list[str]:
        """Calls `done` with each change that it has dealt with. Returns what went wrong."""
        for change in self._pending:
            self._writer.settle(change)
        self._skip([each for each in self._pending if self._hold(each)], self._hold)
        if trouble := self._try_canary(done):
            return [trouble]
        for change in self.writable:
            if not (change.is_canary and change.status == ChangeStatus.APPLIED):
                self._writer.apply(change)
                done(change)
        failed = [each for each in self.writable if each.status == ChangeStatus.FAILED]
        return [f"{counted(len(failed), 'change')} failed: {failed[0].reason}"] if failed else []

    def _try_canary(self, done: Callable[[ChangeRow], None]) -> str:
        # A canary that was begun is seen through, whatever this attempt was asked for.
        size = max(self._terms.canary, len(self._canaries()))
        if self._plan.canary == CanaryStatus.FAILED:
            return self._roll_back("it failed in an earlier attempt")
        if not size or self._plan.canary == CanaryStatus.PASSED:
            return ""
        checks = checks_for(self._scope)
        # A change that cannot be undone makes the worst canary.
        for change in sorted(self.writable, key=lambda each: (not each.is_canary, each.sensitive)):
            if len(self._canaries()) < size:
                self._writer.apply(change, is_canary=True)
                if change.status == ChangeStatus.APPLIED:
                    done(change)
        canaries = self._canaries()
        trouble = await_health(self._scope, checks, canaries, self._terms.canary_seconds)
        if canaries:
            with self._scope.writing() as session:
                outcome = CanaryStatus.FAILED if trouble else CanaryStatus.PASSED
                session.get_one(PlanRow, self._plan.id).canary = outcome
        return self._roll_back(trouble) if trouble else ""

    def _canaries(self) -> list[ChangeRow]:
        return [e for e in self.changes if e.is_canary and e.status == ChangeStatus.APPLIED]

    def _roll_back(self, trouble: str) -> str:
        reason = f"the canary failed: {trouble}"
        for change in self.changes:
            if change.is_canary and change.status in UNDOABLE:
                undo_change(self._scope, change, reason)
        self._skip(self.writable, lambda _change: reason)
        return reason

    def _skip(self, changes: Sequence[ChangeRow], reason: Callable[[ChangeRow], str]) -> None:
        for change in changes:
            if change.status in (ChangeStatus.PLANNED, ChangeStatus.SKIPPED):
                Target(self._scope, change).move(ChangeStatus.SKIPPED, reason(change))
