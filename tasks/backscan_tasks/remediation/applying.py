"""Applies a plan: safeguards first, then a canary if asked for, then the rest."""

from collections.abc import Callable
from typing import NamedTuple

from backscan.changes.side_effects import RESTARTS
from backscan.errors import InputError
from backscan.text import counted
from backscan_models.plans import changes_of, get_plan, target_of
from backscan_models.tables import CanaryStatus, ChangeRow, ChangeStatus, PlanRow
from backscan_tasks.deployment import Deployment
from backscan_tasks.remediation.canary import await_health, checks_for
from backscan_tasks.remediation.safeguards import check_cluster, holds
from backscan_tasks.remediation.target import PARTLY, Target
from backscan_tasks.remediation.undoing import UNDOABLE, cancel_unwritten, undo_change
from backscan_tasks.remediation.writing import PENDING, UNWRITTEN, Writer
from backscan_tasks.scope import RunScope


class ApplyOptions(NamedTuple):
    max_changes: int | None
    canary: int
    canary_seconds: float
    # Nobody has looked at the plan.
    unattended: bool = False

    @classmethod
    def configured(cls, deployment: Deployment) -> "ApplyOptions":
        seconds = deployment.canary_timeout_seconds
        return cls(deployment.max_changes, deployment.canary, seconds, unattended=True)


class Application:
    """Making one writes nothing to the cluster. Raises InputError if the plan is refused."""

    def __init__(self, scope: RunScope, options: ApplyOptions) -> None:
        self._scope = scope
        self._options = options
        self._writer = Writer(scope, unattended=options.unattended)
        with scope.database.reading() as session:
            self._plan = get_plan(session, scope.run.id)
            self.changes = changes_of(session, scope.run.id)
        check_cluster(scope, self._plan)
        hold = holds(scope, unattended=options.unattended)
        pending = [(each, hold(each)) for each in self.changes if each.status in PENDING]
        self._held = [(each, reason) for each, reason in pending if reason]
        self.writable = [each for each, reason in pending if not reason]
        if options.max_changes is not None and len(self.writable) > options.max_changes:
            refusal = (
                f"plan {self._plan.id} has {counted(len(self.writable), 'change')}, above the "
                f"limit of {options.max_changes}, so none was applied"
            )
            for change in self.writable:
                if change.status in UNWRITTEN:
                    Target(scope, change).move(ChangeStatus.SKIPPED, refusal)
            raise InputError(refusal, remedy="narrow the policy, or raise the limit")

    def run(self, done: Callable[[ChangeRow], None] = lambda _change: None) -> list[str]:
        """Calls `done` with each change that it has dealt with. Returns what went wrong."""
        if self._plan.canary == CanaryStatus.FAILED:
            return [self._roll_back("the canary failed in an earlier attempt")]
        for change, reason in self._held:
            if change.status in UNWRITTEN or self._writer.is_unwritten(change):
                Target(self._scope, change).move(ChangeStatus.SKIPPED, reason)
        rest = self.writable
        # A canary that was begun is seen through, whatever this attempt was asked for.
        if not self._plan.canary and (size := max(self._options.canary, len(self._canaries()))):
            checks = checks_for(self._scope)
            rest = self._write_canaries(size, done)
            if any(each.status == ChangeStatus.APPLYING for each in self._canaries()):
                return self._problems()
            trouble = await_health(
                self._scope, checks, self._canaries(), self._options.canary_seconds
            )
            if failure := self._record_canary(trouble):
                return [self._roll_back(failure)]
        for change in rest:
            self._writer.apply(change)
            done(change)
        return self._problems()

    def _canaries(self) -> list[ChangeRow]:
        return [each for each in self.changes if each.is_canary and each.status in UNDOABLE]

    def _write_canaries(self, size: int, done: Callable[[ChangeRow], None]) -> list[ChangeRow]:
        """Returns the changes that it did not try."""
        rest = []
        for change in sorted(self.writable, key=_fitness_as_canary):
            if change.status == ChangeStatus.APPLYING or len(self._canaries()) < size:
                self._writer.apply(change, is_canary=True)
                done(change)
            else:
                rest.append(change)
        return rest

    def _record_canary(self, trouble: str) -> str:
        """Why to stop, if at all. Of two processes' verdicts, a failure holds."""
        with self._scope.writing() as session:
            plan = session.get_one(PlanRow, self._plan.id)
            if trouble:
                plan.canary = CanaryStatus.FAILED
            elif self._canaries():
                plan.canary = plan.canary or CanaryStatus.PASSED
        if plan.canary != CanaryStatus.FAILED:
            return ""
        return f"the canary failed: {trouble or 'another process saw it fail'}"

    def _roll_back(self, reason: str) -> str:
        cancel_unwritten(self._scope, self.changes, reason)
        for change in self._canaries():
            undo_change(self._writer, Target(self._scope, change), reason)
        left = len(self._canaries())
        return f"{reason}; {counted(left, 'change')} could not be undone" if left else reason

    def _problems(self) -> list[str]:
        wrong = [each for each in self.writable if _went_wrong(each)]
        total = f"{counted(len(wrong), 'change')} did not go through"
        return [f"{total}; {target_of(first)}: {first.reason}" for first in wrong[:1]]


def _fitness_as_canary(change: ChangeRow) -> tuple[bool, bool, bool]:
    """First any that were begun, then those that can be undone, and that restart something."""
    restarts = any(each.startswith(RESTARTS) for each in change.warnings)
    return change.status != ChangeStatus.APPLYING, change.sensitive, not restarts


def _went_wrong(change: ChangeRow) -> bool:
    bad = (ChangeStatus.FAILED, ChangeStatus.APPLYING, ChangeStatus.REFUSED)
    return change.status in bad or change.reason.startswith(PARTLY)
