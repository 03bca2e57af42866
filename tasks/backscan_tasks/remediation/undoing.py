"""Takes back the fields that a plan changed. A repeat finds them restored and writes nothing."""

from collections.abc import Callable, Sequence

from backscan.changes.undo import undo_patch
from backscan.errors import (
    ClusterError,
    ClusterUnavailableError,
    ConflictError,
    NotFoundError,
    UnknownOutcomeError,
)
from backscan.text import bounded, counted
from backscan_models.plans import changes_of, get_plan
from backscan_models.tables import ChangeRow, ChangeStatus, now
from backscan_tasks.remediation.safeguards import check_cluster, protection, wait_for_turn
from backscan_tasks.remediation.target import GONE, RESTLESS, WRITE_ATTEMPTS, Target
from backscan_tasks.remediation.writing import UNWRITTEN, Writer
from backscan_tasks.scope import RunScope

UNDOABLE = (ChangeStatus.APPLIED, ChangeStatus.APPLYING, ChangeStatus.CONFLICT)

_ASKED = "the plan was undone"


class Reversal:
    """Making one writes nothing. Raises InputError if the plan is not for this cluster."""

    def __init__(self, scope: RunScope) -> None:
        self._scope = scope
        with scope.database.reading() as session:
            plan, self._all = get_plan(session, scope.run.id), changes_of(session, scope.run.id)
        check_cluster(scope, plan)
        self.changes = self._undoable()

    def run(self, done: Callable[[ChangeRow], None] = lambda _change: None) -> list[str]:
        """Calls `done` with each change that it has dealt with. Returns what went wrong."""
        if self.changes:
            cancel_unwritten(self._scope, self._all, _ASKED)
            # An apply that was still running may have written more by now.
            self.changes[:] = self._undoable()
        writer = Writer(self._scope)
        for change in self.changes:
            undo_change(writer, Target(self._scope, change), _ASKED)
            done(change)
        left = len(self._undoable())
        return [f"{counted(left, 'change')} could not be wholly undone"] if left else []

    def _undoable(self) -> list[ChangeRow]:
        return [each for each in reversed(self._all) if each.status in UNDOABLE]


def cancel_unwritten(scope: RunScope, changes: Sequence[ChangeRow], reason: str) -> None:
    """Stops every process that is applying the plan, and brings all its `changes` up to date."""
    with scope.writing() as session:
        for change, row in zip(changes, changes_of(session, scope.run.id), strict=True):
            if row.status in UNWRITTEN:
                row.status, row.reason = ChangeStatus.CANCELLED, bounded(reason)
            change.sqlmodel_update(row)


def undo_change(writer: Writer, target: Target, reason: str) -> None:
    change = target.change
    if change.status == ChangeStatus.APPLYING and writer.is_unwritten(change):
        target.move(ChangeStatus.CANCELLED, reason)
    if change.status not in (ChangeStatus.APPLIED, ChangeStatus.CONFLICT):
        return
    if change.sensitive:
        obstacle = "a Secret's values are never stored"
    else:
        obstacle = protection(target.scope.deployment, target.ref) or _revert(target, reason)
    if obstacle:
        target.move(ChangeStatus(change.status), f"it cannot be undone: {obstacle}")


def _revert(target: Target, reason: str) -> str:
    """What stood in the way, if anything did."""
    for _ in range(WRITE_ATTEMPTS):
        wait_for_turn(target.scope)
        try:
            current = target.read()
            if current is None:
                target.move(ChangeStatus.CONFLICT, GONE)
                return ""
            patch, changed_since = undo_patch(target.change.edits, current, target.shape)
            list(target.write(patch, current["metadata"]["resourceVersion"]))
        except (ConflictError, NotFoundError):
            continue
        except UnknownOutcomeError as error:
            if target.read() == current:
                return str(error)
            continue
        except ClusterUnavailableError:
            raise
        except ClusterError as error:
            return str(error)
        if changed_since:
            kept = f"changed since, and left as it is: {', '.join(changed_since)}"
            target.move(ChangeStatus.CONFLICT, kept, undone_at=now())
        else:
            target.move(ChangeStatus.UNDONE, reason, undone_at=now())
        return ""
    return RESTLESS
