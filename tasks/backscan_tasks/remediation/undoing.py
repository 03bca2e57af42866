"""Takes back the fields that a plan changed. A repeat finds them restored and writes nothing."""

from collections.abc import Callable

from backscan.errors import ClusterError, ClusterUnavailableError, ConflictError, NotFoundError
from backscan.mutation.undo import undo_patch
from backscan_models.plans import changes_of, get_plan
from backscan_models.tables import ChangeRow, ChangeStatus, now
from backscan_tasks.remediation.safeguards import check_cluster, wait_for_turn
from backscan_tasks.remediation.target import GONE, RESTLESS, WRITE_ATTEMPTS, Target
from backscan_tasks.remediation.writing import Writer
from backscan_tasks.scope import Scope

UNDOABLE = (ChangeStatus.APPLIED, ChangeStatus.APPLYING, ChangeStatus.CONFLICT)


class Reversal:
    """Making one writes nothing. Raises InputError if the plan is not for this cluster."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        with scope.database.reading() as session:
            plan, changes = get_plan(session, scope.run.id), changes_of(session, scope.run.id)
        check_cluster(scope, plan)
        self.changes = [each for each in reversed(changes) if each.status in UNDOABLE]

    def run(self, done: Callable[[ChangeRow], None] = lambda _change: None) -> list[str]:
        """Calls `done` with each change that it has dealt with. Returns what went wrong."""
        for change in self.changes:
            undo_change(self._scope, change)
            done(change)
        left = sum(each.status in UNDOABLE for each in self.changes)
        return [f"{left} of {len(self.changes)} changes were not wholly undone"] if left else []


def undo_change(scope: Scope, change: ChangeRow, reason: str = "") -> None:
    Writer(scope).settle(change)
    target = Target(scope, change)
    status = ChangeStatus(change.status)
    if status is ChangeStatus.APPLYING:
        target.move(ChangeStatus.FAILED, "its write was interrupted and did not land")
    elif change.sensitive:
        target.move(status, "it cannot be undone, because a Secret's values are never stored")
    elif obstacle := _revert(scope, target, reason):
        target.move(status, f"it was not undone: {obstacle}")


def _revert(scope: Scope, target: Target, reason: str) -> str:
    for _ in range(WRITE_ATTEMPTS):
        wait_for_turn(scope)
        try:
            current = target.read()
            if current is None:
                target.move(ChangeStatus.CONFLICT, GONE)
                return ""
            patch, changed_since = undo_patch(target.change.edits, current, target.shape)
            list(target.write(patch, current["metadata"]["resourceVersion"]))
        except (ConflictError, NotFoundError):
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
