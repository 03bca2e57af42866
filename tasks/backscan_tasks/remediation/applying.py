"""Applies a plan: safeguards first, then a canary if asked for, then the rest."""

from collections.abc import Callable, Sequence

from backscan.changes.change import ChangeAction
from backscan.changes.holds import Hold
from backscan.errors import InputError
from backscan.text import counted
from backscan_models.runs.trigger_objects import written_by_catch_ups
from backscan_models.tables import PENDING, UNDOABLE, CanaryStatus, ChangeRow, ChangeStatus, PlanRow
from backscan_tasks.remediation.canary import await_health
from backscan_tasks.remediation.undoing import cancel_unwritten, undo_change
from backscan_tasks.remediation.writing import ChangeWriter
from backscan_tasks.runs.spec import Approval


def apply_plan(writer: ChangeWriter, progress: Callable[[int, int], None]) -> list[str]:
    """Returns what went wrong. Raises InputError if the plan is refused whole."""
    plan, settings = writer.plan, writer.safeguards.settings()
    terms = writer.safeguards.approval or Approval(
        settings.max_changes, settings.canary, settings.canary_timeout_seconds
    )
    if plan.row.canary == CanaryStatus.FAILED:
        return [_roll_back(writer, "the canary failed in an earlier attempt")]
    writable = _unobstructed(writer, [each for each in plan.changes if each.status in PENDING])
    earlier = _written_this_hour(writer) if writable else 0
    if terms.max_changes is not None and len(writable) + earlier > terms.max_changes:
        besides = f" besides {earlier} that catch-ups have written within an hour"
        refusal = (
            f"plan {plan.id} has {counted(len(writable), 'change')}{besides if earlier else ''}, "
            f"above the limit of {terms.max_changes}, so none was applied"
        )
        for change in writable:
            if change.status != ChangeStatus.APPLYING:
                writer.skip(change, refusal)
        remedy = "narrow the policy, or raise --max-changes or the setting max_changes"
        raise InputError(refusal, remedy=remedy)
    rest = writable
    # A canary that was begun is seen through, whatever this attempt was asked for.
    if not plan.row.canary and (size := max(terms.canary, len(_canaries(writer)))):
        rest = _write_canaries(writer, writable, size)
        if any(each.status == ChangeStatus.APPLYING for each in _canaries(writer)):
            return _problems(writable)
        trouble = await_health(writer, _canaries(writer), terms.canary_seconds)
        if failure := _record_canary(writer, trouble):
            return [_roll_back(writer, failure)]
    waiting = rest[::-1]
    while waiting:
        writer.apply(change := waiting.pop())
        if change.status in (ChangeStatus.SKIPPED, ChangeStatus.CANCELLED):
            # Whatever stopped this one may stop the others, which then need not wait their turn.
            waiting = _unobstructed(writer, waiting)
        progress(len(writable) - len(waiting), len(writable))
    return _problems(writable)


def _written_this_hour(writer: ChangeWriter) -> int:
    """A catch-up comes too often for a limit on each plan to mean much."""
    run = writer.run_writer.run
    if not run.catches_up:
        return 0
    with writer.run_writer.database.reading() as session:
        return written_by_catch_ups(session, run)


def _unobstructed(writer: ChangeWriter, changes: Sequence[ChangeRow]) -> list[ChangeRow]:
    """The others are recorded as skipped."""
    obstacles = list(zip(changes, writer.safeguards.obstacles(changes), strict=True))
    for change, obstacle in obstacles:
        if obstacle:
            writer.skip(change, obstacle)
    return [change for change, obstacle in obstacles if not obstacle]


def _canaries(writer: ChangeWriter) -> list[ChangeRow]:
    return [each for each in writer.plan.changes if each.is_canary and each.status in UNDOABLE]


def _write_canaries(writer: ChangeWriter, writable: list[ChangeRow], size: int) -> list[ChangeRow]:
    """Returns the changes that it did not try."""
    rest = []
    for change in sorted(writable, key=_fitness_as_canary):
        if change.status == ChangeStatus.APPLYING or len(_canaries(writer)) < size:
            writer.apply(change, is_canary=True)
        else:
            rest.append(change)
    return rest


def _record_canary(writer: ChangeWriter, trouble: str) -> str:
    """Why to stop, if at all. Of two processes' verdicts, a failure holds."""
    with writer.run_writer.transaction() as session:
        plan = session.get_one(PlanRow, writer.plan.id)
        if trouble:
            plan.canary = CanaryStatus.FAILED
        elif _canaries(writer):
            plan.canary = plan.canary or CanaryStatus.PASSED
    if plan.canary != CanaryStatus.FAILED:
        return ""
    return f"the canary failed: {trouble or 'another process saw it fail'}"


def _roll_back(writer: ChangeWriter, reason: str) -> str:
    cancel_unwritten(writer, reason)
    for change in _canaries(writer):
        undo_change(writer, change, reason, is_rollback=True)
    left = len(_canaries(writer))
    return f"{reason}; {counted(left, 'change')} could not be undone" if left else reason


def _problems(changes: Sequence[ChangeRow]) -> list[str]:
    bad = (ChangeStatus.FAILED, ChangeStatus.APPLYING, ChangeStatus.REFUSED)
    wrong = [each for each in changes if each.status in bad or each.is_partial]
    total = f"{counted(len(wrong), 'change')} did not go through"
    return [f"{total}; {first.target}: {first.reason}" for first in wrong[:1]]


def _fitness_as_canary(change: ChangeRow) -> tuple[bool, ...]:
    """First any that were begun, then those that can be undone, and that restart something."""
    return (
        change.status != ChangeStatus.APPLYING,
        Hold.NO_UNDO in change.holds or (change.sensitive and change.action != ChangeAction.CREATE),
        not change.restarts,
    )
