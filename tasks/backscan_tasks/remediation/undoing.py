"""Takes back what a plan did. A repeat finds it restored and writes nothing."""

from collections.abc import Callable
from functools import partial

from backscan.changes.change import ChangeAction
from backscan.changes.undo import undo_patch
from backscan.errors import (
    ClusterError,
    ClusterUnavailableError,
    ConflictError,
    NotFoundError,
    UnknownOutcomeError,
)
from backscan.text import bounded, counted
from backscan_models.runs.plans import changes_of
from backscan_models.tables import UNDOABLE, UNWRITTEN, ChangeRow, ChangeStatus, now
from backscan_tasks.remediation.creating import undo_creation
from backscan_tasks.remediation.deleting import undo_deletion
from backscan_tasks.remediation.target import GONE, RESTLESS, WRITE_ATTEMPTS, Target
from backscan_tasks.remediation.writing import ChangeWriter

_ASKED = "the plan was undone"


def undo_plan(writer: ChangeWriter, progress: Callable[[int, int], None]) -> list[str]:
    """Returns what went wrong."""
    cancel_unwritten(writer, _ASKED)
    written = [each for each in reversed(writer.plan.changes) if each.status in UNDOABLE]
    for done, change in enumerate(written, 1):
        undo_change(writer, change, _ASKED)
        progress(done, len(written))
    left = sum(each.status in UNDOABLE for each in written)
    return [f"{counted(left, 'change')} could not be wholly undone"] if left else []


def cancel_unwritten(writer: ChangeWriter, reason: str) -> None:
    """Stops every process that is applying the plan, and brings all its changes up to date."""
    with writer.run_writer.transaction() as session:
        rows = {row.id: row for row in changes_of(session, writer.plan.id)}
        for change in writer.plan.changes:
            row = rows.get(change.id, change)
            if row.status in UNWRITTEN:
                row.status, row.reason = ChangeStatus.CANCELLED, bounded(reason)
            change.sqlmodel_update(row)


def undo_change(
    writer: ChangeWriter, change: ChangeRow, reason: str, *, is_rollback: bool = False
) -> None:
    target = writer.target(change)
    if change.status == ChangeStatus.APPLYING and writer.is_unwritten(change):
        target.move(ChangeStatus.CANCELLED, reason)
    if change.status not in (ChangeStatus.APPLIED, ChangeStatus.CONFLICT):
        return
    if change.sensitive and change.action == ChangeAction.PATCH:
        obstacle = "a Secret's values are never stored"
    else:
        obstacle = writer.safeguards.undo_obstacle(change, is_rollback=is_rollback)
    if obstacle := obstacle or _revert(writer, target, reason):
        target.move(ChangeStatus(change.status), f"it cannot be undone: {obstacle}")


def _revert(writer: ChangeWriter, target: Target, reason: str) -> str:
    """What stood in the way, if anything did."""
    by_action: dict[str, Callable[[Target, str], str]] = {
        ChangeAction.PATCH: _undo_patch,
        ChangeAction.CREATE: partial(undo_creation, writer.dependents),
        ChangeAction.DELETE: undo_deletion,
    }
    in_doubt = ""
    for _ in range(WRITE_ATTEMPTS):
        writer.wait_for_turn()
        try:
            return by_action[target.change.action](target, reason)
        except (ConflictError, NotFoundError):
            continue
        except UnknownOutcomeError as error:
            # Each write is guarded, so one more attempt either sees it or repeats it safely.
            if in_doubt:
                return in_doubt
            in_doubt = str(error)
        except ClusterUnavailableError:
            raise
        except ClusterError as error:
            return str(error)
    return RESTLESS


def _undo_patch(target: Target, reason: str) -> str:
    current = target.read()
    if current is None:
        target.move(ChangeStatus.CONFLICT, GONE)
        return ""
    patch, changed_since = undo_patch(target.change.edits, current, target.shape)
    list(target.write(patch, current["metadata"]["resourceVersion"]))
    if changed_since:
        kept = f"changed since, and left as it is: {', '.join(changed_since)}"
        target.move(ChangeStatus.CONFLICT, kept, undone_at=now())
    else:
        target.move(ChangeStatus.UNDONE, reason, undone_at=now())
    return ""
