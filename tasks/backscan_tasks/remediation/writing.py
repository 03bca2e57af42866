"""Applies one change exactly once.

The intent, with the version that the write is guarded by, is recorded first. So a repeat of the
write can land only if the first did not, and an object at a later version shows whether it did.
"""

from functools import cached_property

from backscan.errors import (
    ClusterError,
    ConflictError,
    ForbiddenError,
    NotFoundError,
    RefusedError,
    UnknownOutcomeError,
)
from backscan.mutation.planner import Planner
from backscan.mutation.undo import is_applied, same_change
from backscan.objects import Json
from backscan.side_effects import UNSETTLED
from backscan_models.tables import ChangeRow, ChangeStatus
from backscan_tasks.remediation.planning import edits_of, planner_for
from backscan_tasks.remediation.safeguards import wait_for_turn
from backscan_tasks.remediation.target import GONE, RESTLESS, WRITE_ATTEMPTS, Target
from backscan_tasks.scope import Scope

PENDING = (ChangeStatus.PLANNED, ChangeStatus.SKIPPED, ChangeStatus.APPLYING, ChangeStatus.FAILED)
_PERHAPS_WRITTEN = (ChangeStatus.APPLYING, ChangeStatus.FAILED)


class Writer:
    def __init__(self, scope: Scope, *, unattended: bool = False) -> None:
        self._scope = scope
        self._unattended = unattended

    @cached_property
    def _planner(self) -> Planner:
        return planner_for(self._scope, self._scope.lookups)

    def apply(self, change: ChangeRow, *, is_canary: bool = False) -> None:
        """Raises ClusterUnavailableError only when the object cannot even be read."""
        target = Target(self._scope, change)
        try:
            for _ in range(WRITE_ATTEMPTS):
                if change.status not in PENDING or self._attempt(target, is_canary):
                    return
        except ForbiddenError as error:
            target.move(ChangeStatus.FAILED, str(error))
        else:
            self.settle(change)
            if change.status in PENDING:
                target.move(ChangeStatus.FAILED, RESTLESS)

    def settle(self, change: ChangeRow) -> None:
        """Finds out whether a write whose outcome was never recorded has landed."""
        target = Target(self._scope, change)
        if change.status == ChangeStatus.APPLYING and (current := target.read()):
            self._settle(target, current)

    def _attempt(self, target: Target, is_canary: bool) -> bool:
        """False to try again."""
        wait_for_turn(self._scope)
        current = target.read()
        if current is None:
            return target.move(ChangeStatus.STALE, GONE)
        if self._settle(target, current):
            return True
        patch = self._declare(target, current, is_canary)
        return patch is not None and self._write(target, patch)

    def _settle(self, target: Target, current: Json) -> bool:
        change = target.change
        if change.status not in _PERHAPS_WRITTEN or not _has_moved(change, current):
            return False
        if not change.sensitive:
            has_landed = is_applied(change.edits, current, target.shape)
        elif change.settles:
            has_landed = self._planner.replan(target.ref, current) is None
        else:
            reason = "an interrupted write of a Secret's values may have landed; check the object"
            return target.move(ChangeStatus.STALE, reason)
        if has_landed:
            target.mark_applied(current, "confirmed by reading the object back")
        return has_landed

    def _declare(self, target: Target, current: Json, is_canary: bool) -> list[Json] | None:
        """Records the intent and returns the patch, or records why there is nothing to write."""
        change, patch = target.change, target.change.patch
        intent: Json = {"is_canary": change.is_canary or is_canary}
        if change.sensitive or _has_moved(change, current):
            fresh = self._planner.replan(target.ref, current)
            if fresh is None:
                if is_applied(change.edits, current, target.shape):
                    target.move(ChangeStatus.UNCHANGED, "the object already has this change")
                else:
                    target.move(ChangeStatus.STALE, "the rules no longer call for this change")
                return None
            edits = edits_of(self._scope, fresh)
            if not same_change(change.edits, edits, target.shape):
                target.move(ChangeStatus.STALE, "the object now needs a different change")
                return None
            if self._unattended and not fresh.settles:
                target.move(ChangeStatus.STALE, UNSETTLED)
                return None
            patch = fresh.patch
            intent |= {"patch": fresh.shown_patch, "edits": edits, "sensitive": fresh.sensitive}
        version = current["metadata"]["resourceVersion"]
        is_mine = target.move(ChangeStatus.APPLYING, resource_version=version, **intent)
        return patch if is_mine else None

    def _write(self, target: Target, patch: list[Json]) -> bool:
        version, stored, failure = target.change.resource_version, None, None
        try:
            for answer in target.write(patch, version):
                stored = answer
        except ClusterError as error:
            failure = error
        if stored and stored["metadata"]["resourceVersion"] != version:
            target.mark_applied(stored, f"only in part: {failure}" if failure else "")
            return True
        match failure:
            case None:
                return target.move(ChangeStatus.UNCHANGED, "the server normalised it away")
            case ConflictError():
                return False
            case NotFoundError():
                return target.move(ChangeStatus.STALE, GONE)
            case RefusedError():
                return target.move(ChangeStatus.REFUSED, f"the server refused it: {failure}")
            case UnknownOutcomeError():
                current = target.read()
                if current is None or _has_moved(target.change, current):
                    return False
        return target.move(ChangeStatus.FAILED, str(failure))


def _has_moved(change: ChangeRow, current: Json) -> bool:
    return bool(current["metadata"]["resourceVersion"] != change.resource_version)
