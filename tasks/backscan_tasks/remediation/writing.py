"""Applies one change exactly once.

The intent, with the version that the write is guarded by, is recorded first. So a repeat of the
write can land only if the first did not, and an object at a later version shows whether it did:
rules that still call for the same change, from the same old values, mean that it has not.
"""

from functools import cached_property, partial

from backscan.changes.change import Change, ChangeAction
from backscan.changes.dependents import Dependents
from backscan.changes.edits import ABSENT, finest_edits, value_at
from backscan.changes.side_effects import UNSETTLED
from backscan.changes.undo import is_applied, same_change
from backscan.engine.planner import Planner
from backscan.errors import (
    ClusterError,
    ClusterUnavailableError,
    ConflictError,
    ForbiddenError,
    NotFoundError,
    RefusedError,
    UnknownOutcomeError,
)
from backscan.lookups.lookups import Lookups
from backscan.objects import Json, dig
from backscan.policies.triggering import triggered_by
from backscan.values.images import default_registry
from backscan_models.tables import PENDING, ChangeRow, ChangeStatus
from backscan_tasks.remediation.creating import create, creation_due, object_to_create
from backscan_tasks.remediation.deleting import delete, deletion_due
from backscan_tasks.remediation.planning import edits_of
from backscan_tasks.remediation.safeguards import Safeguards, wait_for_turn
from backscan_tasks.remediation.stored_plan import StoredPlan, planner_for
from backscan_tasks.remediation.target import GONE, RESTLESS, WRITE_ATTEMPTS, Target
from backscan_tasks.runs.writer import RunWriter

_SENT = "the write has been sent, and its outcome is not recorded yet"
_PARTLY_THERE = "the object has part of it, perhaps from an interrupted write; check it by hand"
_UNREPEATABLE = "the object changed during a write that is not safe to repeat; check it by hand"


class ChangeWriter:
    """Of the cluster's errors only ClusterUnavailableError passes through, when reading fails."""

    def __init__(
        self, writer: RunWriter, plan: StoredPlan, lookups: Lookups, safeguards: Safeguards
    ) -> None:
        self.run_writer, self.plan, self.lookups = writer, plan, lookups
        self.safeguards = safeguards
        self._trusts_patches = plan.is_of_this_engine
        self.dependents = Dependents(lookups.cluster)

    @cached_property
    def _planner(self) -> Planner:
        return planner_for(self.plan.policies, self.plan.spec, self.lookups)

    def target(self, change: ChangeRow) -> Target:
        return Target(self.run_writer, self.lookups, self.plan.policies.jobs, change)

    def wait_for_turn(self) -> None:
        wait_for_turn(self.run_writer, self.safeguards.settings())

    def skip(self, change: ChangeRow, reason: str) -> None:
        is_news = (change.status, change.reason) != (ChangeStatus.SKIPPED, reason)
        if is_news and (change.status != ChangeStatus.APPLYING or self.is_unwritten(change)):
            self.target(change).move(ChangeStatus.SKIPPED, reason)

    def apply(self, change: ChangeRow, *, is_canary: bool = False) -> None:
        target = self.target(change)
        try:
            for _ in range(WRITE_ATTEMPTS):
                if change.status not in PENDING or self._attempt(target, is_canary):
                    return
        except ForbiddenError as error:
            target.leave_for_later(str(error))
        else:
            if change.status in PENDING:
                target.leave_for_later(RESTLESS)

    def is_unwritten(self, change: ChangeRow) -> bool:
        """For a change whose outcome was never recorded. Any other finding is recorded here."""
        target = self.target(change)
        try:
            return self._still_due(target) is not None
        except ForbiddenError as error:
            target.leave_for_later(str(error))
            return False

    def _attempt(self, target: Target, is_canary: bool) -> bool:
        """False to try again."""
        self.wait_for_turn()
        change = target.change
        known = change.status, change.resource_version
        if (due := self._still_due(target)) is None:
            # If another process is writing it, the next attempt sees how that went.
            is_news = known != (change.status, change.resource_version)
            return not (is_news and change.status == ChangeStatus.APPLYING)
        version, fresh = due
        intent: Json = {"resource_version": version, "is_canary": change.is_canary or is_canary}
        if fresh:
            intent |= {"patch": fresh.shown_patch, "edits": edits_of(self.lookups.cluster, fresh)}
        patch = fresh.patch if fresh else change.patch
        holds = change.holds | {
            hold.value: why for hold, why in (fresh.holds if fresh else {}).items()
        }
        is_creation = change.action == ChangeAction.CREATE
        created = object_to_create(change, fresh) if fresh and is_creation else {}
        try:
            holds |= target.server_holds(patch, version, created)
        except ClusterUnavailableError as error:
            target.leave_for_later(str(error))
            return True
        # Last of all, so that nothing slow comes between the decision and the write.
        if (
            obstacle := self.safeguards.held(change, holds)
            or self.safeguards.obstacles([change])[0]
        ):
            return target.move(ChangeStatus.SKIPPED, obstacle, holds=holds)
        was_in_doubt = change.status == ChangeStatus.APPLYING
        if not target.move(ChangeStatus.APPLYING, _SENT, holds=holds, **intent):
            return False
        if change.action == ChangeAction.PATCH:
            return _write(target, patch)
        return _write_whole(target, created, was_in_doubt=was_in_doubt)

    def _still_due(self, target: Target) -> tuple[str, Change | None] | None:
        """The version to write to, and the change if it had to be worked out again.

        None, with the reason recorded, if there is nothing to write.
        """
        change = target.change
        if change.action == ChangeAction.PATCH:
            return self._patch_due(target)
        if change.action == ChangeAction.CREATE:
            fresh = creation_due(target, partial(self._replan, self._planner, target, None))
        else:
            # No earlier answer may decide a deletion.
            lookups = self.lookups.renewed()
            planner = planner_for(self.plan.policies, self.plan.spec, lookups, self.dependents)
            fresh = deletion_due(target, partial(self._replan, planner, target))
        return (change.resource_version, fresh) if fresh else None

    def _replan(
        self, planner: Planner, target: Target, current: Json | None
    ) -> tuple[Change | None, str]:
        """Also something that could not be read, if there is anything."""
        spec = self.plan.spec
        with default_registry(spec.default_registry), triggered_by(spec.operation):
            return planner.replan(target.ref, current), min(planner.gaps, default="")

    def _patch_due(self, target: Target) -> tuple[str, Change | None] | None:
        change, current = target.change, target.read()
        if current is None:
            target.move(ChangeStatus.STALE, GONE)
            return None
        version = current["metadata"]["resourceVersion"]
        has_moved = version != change.resource_version
        if not has_moved and not change.sensitive and self._trusts_patches:
            return version, None
        may_have_landed = has_moved and change.status == ChangeStatus.APPLYING
        if may_have_landed and change.sensitive and not change.settles:
            # Its masked form is the same after the write as before it.
            target.move(ChangeStatus.STALE, _UNREPEATABLE)
            return None
        fresh = self._replan(self._planner, target, current)[0]
        if not (fresh and self._is_same(target, fresh)):
            self._conclude(target, current, fresh, may_have_landed=may_have_landed)
        elif not self.safeguards.approval and not fresh.settles:
            target.move(ChangeStatus.STALE, UNSETTLED)
        else:
            return version, fresh
        return None

    def _is_same(self, target: Target, fresh: Change) -> bool:
        change = target.change
        # A masked value that replaces another makes no edit, so only the patch shows it.
        return (
            fresh.action is ChangeAction.PATCH
            and fresh.sensitive == change.sensitive
            and (not change.sensitive or fresh.shown_patch == change.patch)
            and same_change(change.edits, edits_of(self.lookups.cluster, fresh), target.shape)
        )

    def _conclude(
        self, target: Target, current: Json, fresh: Change | None, *, may_have_landed: bool
    ) -> None:
        change, gaps = target.change, self._planner.gaps
        parts = [part for edit in change.edits for part in finest_edits(edit, target.shape)]
        # An absent field passes for a `false` or `0` that the server left out, so it is no proof.
        has_trace = any(
            value_at(current, part["path"]) != part.get("old", ABSENT)
            and is_applied([part], current, target.shape)
            for part in parts
        )
        if change.sensitive:
            is_there = may_have_landed and not fresh and not gaps
        else:
            is_there = has_trace and is_applied(change.edits, current, target.shape)
        if is_there and may_have_landed:
            # Field by field, or what others have since put beside them would count as ours.
            target.mark_applied("confirmed by reading the object back", parts, current)
        elif is_there:
            target.move(ChangeStatus.UNCHANGED, "the object already has this change")
        elif gaps:
            target.leave_for_later(f"it could not be worked out again: {gaps[0]}")
        elif has_trace and may_have_landed:
            target.move(ChangeStatus.STALE, _PARTLY_THERE)
        elif fresh:
            target.move(ChangeStatus.STALE, "the object now needs a different change")
        else:
            target.move(ChangeStatus.STALE, "the rules no longer call for this change")


def _write(target: Target, patch: list[Json]) -> bool:
    """False to try again."""
    change = target.change
    version, stored, failure = change.resource_version, None, None
    try:
        for answer in target.write(patch, version):
            stored = answer
    except ClusterError as error:
        failure = error
    if stored and stored["metadata"]["resourceVersion"] != version:
        reason = f"written only in part: {failure}" if failure else "written as planned"
        target.mark_applied(reason, change.edits, stored, is_partial=bool(failure))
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
            if current is None or current["metadata"]["resourceVersion"] != version:
                return False
            # The request may still be on its way.
            return target.move(ChangeStatus.APPLYING, str(failure))
    return target.move(ChangeStatus.FAILED, str(failure))


def _write_whole(target: Target, created: Json, *, was_in_doubt: bool) -> bool:
    """A creation or a deletion. False to try again."""
    try:
        if target.change.action == ChangeAction.CREATE:
            return create(target, created, was_in_doubt=was_in_doubt)
        return delete(target, was_in_doubt=was_in_doubt)
    except UnknownOutcomeError as error:
        # Unless the object shows what became of it, the request may still be on its way.
        version = dig(target.find(), "metadata", "resourceVersion") or ""
        is_as_before = version == target.change.resource_version
        return is_as_before and target.move(ChangeStatus.APPLYING, str(error))
    except RefusedError as error:
        return target.move(ChangeStatus.REFUSED, f"the server refused it: {error}")
    except ClusterError as error:
        return target.move(ChangeStatus.FAILED, str(error))
