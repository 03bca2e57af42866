"""Creates an object exactly once, and deletes it again if nobody has changed it since.

Its name guards the write, and its labels show whether a write of unknown outcome has landed.
"""

from collections.abc import Callable

from backscan.changes.change import Change, ChangeAction
from backscan.changes.deletions import may_hold_data
from backscan.changes.dependents import Dependents
from backscan.changes.diffs import differs
from backscan.engine.generation.drift import synchronized
from backscan.engine.generation.ownership import has_same_maker
from backscan.errors import ConflictError, NotFoundError
from backscan.objects import Json, dig, labels_of, without_server_fields
from backscan_models.tables import ChangeRow, ChangeStatus, now
from backscan_tasks.remediation.target import GONE, Target

_TAKEN = "an object that this rule did not generate has taken its name"
# The controller of Deployments writes this on each new one.
_REVISION = "deployment.kubernetes.io/revision"


def creation_due(target: Target, replan: Callable[[], tuple[Change | None, str]]) -> Change | None:
    """None, with the reason recorded, if there is nothing to write."""
    change, current = target.change, target.find()
    if current and not has_same_maker(current, change.body):
        target.move(ChangeStatus.STALE, _TAKEN)
    elif current and change.status != ChangeStatus.APPLYING:
        target.move(ChangeStatus.UNCHANGED, "the object has been generated meanwhile")
    elif current:
        fresh = replan()[0] if change.sensitive else None
        _confirm(target, current, fresh.after if fresh else change.body)
    else:
        fresh, gap = replan()
        if fresh and _is_same(change, fresh):
            return fresh
        if gap:
            target.leave_for_later(f"it could not be worked out again: {gap}")
        else:
            what = "a different object" if fresh else "no such object"
            target.move(ChangeStatus.STALE, f"the rules now call for {what}")
    return None


def object_to_create(change: ChangeRow, fresh: Change) -> Json:
    """A time stamp or a random value stays the one that the plan showed."""
    return fresh.after if change.sensitive else change.body


def create(target: Target, resource: Json, *, was_in_doubt: bool) -> bool:
    """False to try again. Other errors of the cluster pass through."""
    change = target.change
    try:
        stored = target.create(resource)
    except ConflictError as error:
        if not was_in_doubt:
            target.move(ChangeStatus.FAILED, str(error))
        return False
    except NotFoundError:
        return target.move(ChangeStatus.FAILED, f"there is no namespace {change.namespace}")
    target.mark_done("created as planned", **_record_of(change, stored))
    return True


def undo_creation(dependents: Dependents, target: Target, reason: str) -> str:
    """What stands in the way, if anything does. Errors of the cluster pass through."""
    change, current = target.change, target.read()
    if current is None and target.find():
        target.move(ChangeStatus.CONFLICT, GONE)
    elif current is None or dig(current, "metadata", "deletionTimestamp"):
        target.move(ChangeStatus.UNDONE, reason, undone_at=now())
    elif may_hold_data(current, dependents):
        return f"{change.target} may hold data by now, so it is left; delete it by hand"
    elif not _is_unchanged(change, current):
        target.move(ChangeStatus.CONFLICT, "changed since it was created, and left as it is")
    else:
        target.delete(current["metadata"]["resourceVersion"], "Background")
        target.move(ChangeStatus.UNDONE, reason, undone_at=now())
    return ""


def _is_same(change: ChangeRow, fresh: Change) -> bool:
    if fresh.action is not ChangeAction.CREATE or fresh.sensitive != change.sensitive:
        return False
    if fresh.is_volatile:
        return has_same_maker(fresh.shown_after, change.body)
    return not differs(change.body, fresh.shown_after)


def _confirm(target: Target, current: Json, sent: Json) -> None:
    """Someone's edit since the write must not pass for ours, or an undo would delete it."""
    record = _record_of(target.change, current)
    in_line = synchronized(current, sent, is_clone=False, shares_fields=False)
    is_intact = labels_of(current) == labels_of(sent) and not differs(current, in_line)
    fields = record if is_intact else {"uid": record["uid"]}
    target.mark_done("confirmed by reading the object back", **fields)


def _record_of(change: ChangeRow, stored: Json) -> Json:
    metadata = stored["metadata"]
    guards = {"uid": metadata["uid"], "resource_version": metadata["resourceVersion"]}
    return guards if change.sensitive else guards | {"body": without_server_fields(stored)}


def _is_unchanged(change: ChangeRow, current: Json) -> bool:
    if current["metadata"]["resourceVersion"] == change.resource_version:
        return True
    return not change.sensitive and not differs(_content(change.body), _content(current))


def _content(resource: Json) -> Json:
    """Without what controllers write as a matter of course."""
    bare = without_server_fields(resource)
    annotations = (bare["metadata"].get("annotations") or {}) | {_REVISION: ""}
    return bare | {"metadata": bare["metadata"] | {"annotations": annotations}}
