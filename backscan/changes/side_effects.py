"""What a person should know about a change before it is applied."""

from collections.abc import Iterator
from typing import Any

from backscan.changes.change import Change, ChangeAction
from backscan.changes.deletions import HOLDS_DATA
from backscan.objects import Json, dig

_ROLLING_KINDS = frozenset(
    {"Deployment", "StatefulSet", "DaemonSet", "Rollout", "DeploymentConfig"}
)
UNSETTLED = "a second pass would change it again"


def side_effects(change: Change) -> Iterator[str]:
    yield from change.warnings
    if change.action is ChangeAction.CREATE and change.resource.identity[:2] in HOLDS_DATA:
        yield "undo will leave it, since it may hold data by then"
    if restarted := restarts(change):
        yield f"it restarts {restarted}"
    if not change.settles:
        yield f"{UNSETTLED}, so the scheduler never applies it"


def restarts(change: Change) -> str:
    """What it restarts and why, if anything."""
    if change.action is not ChangeAction.PATCH:
        return ""
    before, after = change.shown_before, change.shown_after
    if _rolls_out(after) and _touches(change, "/spec/template"):
        return "the pods, because it changes the pod template"
    if change.resource.kind == "Pod" and _images(before) != _images(after):
        return "a container, because it changes the image"
    return ""


def _rolls_out(workload: Json) -> bool:
    is_manual = dig(workload, "spec", "updateStrategy", "type") == "OnDelete"
    return workload.get("kind") in _ROLLING_KINDS and not is_manual


def _touches(change: Change, pointer: str) -> bool:
    return any(f"{each['path']}/".startswith(f"{pointer}/") for each in change.shown_patch)


def _images(pod: Json) -> list[Any]:
    containers = dig(pod, "spec", "containers")
    return [dig(each, "image") for each in containers] if isinstance(containers, list) else []
