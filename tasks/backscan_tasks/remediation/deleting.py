"""Deletes the very version of an object that was planned, and creates it again on an undo."""

from collections.abc import Callable

from backscan.changes.change import Change, ChangeAction
from backscan.changes.deletions import NEVER_RESTORED
from backscan.changes.diffs import differs
from backscan.changes.holds import SECRET_VALUES, Hold
from backscan.errors import ConflictError, NotFoundError
from backscan.objects import Json, dig, without_server_fields
from backscan_models.tables import ChangeRow, ChangeStatus, now
from backscan_tasks.remediation.target import Target

_REPLACED = "another object has taken its name"


def deletion_due(
    target: Target, replan: Callable[[Json], tuple[Change | None, str]]
) -> Change | None:
    """None, with the reason recorded, if there is nothing to write."""
    change, current = target.change, target.find()
    metadata = current["metadata"] if current else {}
    if metadata.get("uid") != change.uid or metadata.get("deletionTimestamp"):
        if change.status == ChangeStatus.APPLYING:
            target.mark_done("confirmed by reading the object back")
        elif metadata.get("uid") in (None, change.uid):
            target.move(ChangeStatus.UNCHANGED, "the object has been deleted meanwhile")
        else:
            target.move(ChangeStatus.STALE, f"{_REPLACED}, and is spared")
    elif metadata["resourceVersion"] != change.resource_version:
        target.move(ChangeStatus.STALE, "the object has changed since the plan, so it is spared")
    elif current:
        fresh, gap = replan(current)
        if fresh and _is_same(change, fresh):
            return fresh
        if gap:
            target.leave_for_later(f"it could not be worked out again: {gap}")
        else:
            target.move(ChangeStatus.STALE, "the rules no longer call for this deletion")
    return None


def delete(target: Target, *, was_in_doubt: bool) -> bool:
    """False to try again. Other errors of the cluster pass through."""
    change = target.change
    try:
        target.delete(change.resource_version, change.propagation)
    except (ConflictError, NotFoundError) as error:
        if not was_in_doubt:
            target.move(ChangeStatus.FAILED, str(error))
        return False
    target.mark_done("deleted as planned")
    return True


def undo_deletion(target: Target, reason: str) -> str:
    """What stands in the way, if anything does. Errors of the cluster pass through."""
    change = target.change
    if change.undone_at:
        return ""
    if not change.body:
        return NEVER_RESTORED.get(change.target.identity[:2], SECRET_VALUES)
    body, lost_owners = _with_living_owners(target, change.body)
    current = target.find()
    if current and current["metadata"]["uid"] == change.uid:
        return "it is still being deleted; undo again once it is gone"
    if current and differs(without_server_fields(current), body):
        target.move(ChangeStatus.CONFLICT, _REPLACED)
        return ""
    if not current:
        try:
            target.create(body)
        except NotFoundError:
            return f"there is no namespace {change.namespace}"
    losses = [
        change.holds.get(Hold.NO_UNDO),
        *(f"its owner {each} is gone" for each in lost_owners),
    ]
    if lost := "; ".join(filter(None, losses)):
        words = f"created again with a new uid, but not all returns: {lost}"
        target.move(ChangeStatus.CONFLICT, words, undone_at=now())
    else:
        target.move(ChangeStatus.UNDONE, f"{reason}; it has a new uid and age", undone_at=now())
    return ""


def _is_same(change: ChangeRow, fresh: Change) -> bool:
    planned = {(each["policy"], each["rule"]) for each in change.causes}
    return (
        fresh.action is ChangeAction.DELETE
        and fresh.propagation == change.propagation
        and any((policy.qualified_name, rule) in planned for policy, rule in fresh.causes)
    )


def _with_living_owners(target: Target, body: Json) -> tuple[Json, list[str]]:
    """The garbage collector would at once delete an object whose owners are gone."""
    owners = dig(body, "metadata", "ownerReferences") or []
    living = [each for each in owners if target.has_owner(each)]
    metadata = {key: each for key, each in body["metadata"].items() if key != "ownerReferences"}
    lost = [f"{each['kind']} {each['name']}" for each in owners if each not in living]
    return body | {"metadata": metadata | ({"ownerReferences": living} if living else {})}, lost
