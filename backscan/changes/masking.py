"""Hides what came from a Secret, by origin and never by searching for its text.

A rule that can see a Secret runs twice: as it is, and blind, with a stand-in for every value.
Only what both runs agree on may be shown.
"""

from collections.abc import Container
from typing import Any

from jsonpointer import escape

from backscan.changes.diffs import steps_of
from backscan.changes.edits import ABSENT, edits_between
from backscan.cluster.shapes import Shape
from backscan.objects import Json
from backscan.secrets import MASK

# The mask in base64, so that a blind run gets through base64_decode.
STAND_IN = "Kioq"


def hidden(real: Any, blind: Any, earlier: Any, public_keys: Container[str]) -> Any:
    """`real` with its structure and order, and a mask wherever the blind run came out otherwise.

    `earlier` is what could be shown before the rule ran; it vouches where `blind` has nothing.
    The result is `real` itself if nothing in it is hidden.
    """
    if real == (earlier if blind is ABSENT else blind):
        return real
    if isinstance(real, dict):
        blind, earlier = (each if isinstance(each, dict) else {} for each in (blind, earlier))
        shown, masks = {}, 0
        for key, value in real.items():
            name = key
            if not (key in blind or key in earlier or key in public_keys):
                while name in real:
                    name, masks = f"{MASK}{masks or ''}", masks + 1
            shown[name] = hidden(
                value, blind.get(key, ABSENT), earlier.get(key, ABSENT), public_keys
            )
        return real if shown == real else shown
    if isinstance(real, list):
        elements = [
            hidden(each, _peer(real, at, blind), _peer(real, at, earlier), public_keys)
            for at, each in enumerate(real)
        ]
        return real if elements == real else elements
    return MASK


def hidden_alike(before: Any, after: Any, shown_after: Any) -> Any:
    """`before`, masked in the same places: what a Secret's value replaces is likely its last."""
    if after is shown_after or after is ABSENT:
        return before
    if isinstance(before, dict) and isinstance(after, dict):
        names = dict(zip(after, shown_after, strict=True))
        return {
            names.get(key, key): hidden_alike(
                value, after.get(key, ABSENT), shown_after.get(names.get(key))
            )
            for key, value in before.items()
        }
    if isinstance(before, list) and isinstance(after, list):
        places = [_place_of_peer(before, at, after) for at in range(len(before))]
        return [
            MASK if at is None else hidden_alike(each, after[at], shown_after[at])
            for each, at in zip(before, places, strict=True)
        ]
    return MASK


def hidden_patch(
    patch: list[Json], real: tuple[Json, Json], shown: tuple[Json, Json], shape: Shape | None
) -> tuple[list[Json], bool]:
    """The patch to show, and whether it writes or replaces anything hidden. Each pair is a
    before and an after."""
    shown_patch = [hidden_operation(each, real[1], shown[1]) for each in patch]
    # An edit holds the old value too, and the whole of a list that has no keys.
    is_edit_hidden = edits_between(*real, shape) != edits_between(*shown, shape)
    return shown_patch, shown_patch != patch or is_edit_hidden


def hidden_operation(operation: Json, after: Json, shown_after: Json) -> Json:
    """For an operation of `patch_between`, whose paths are all places in `after`."""
    real: Any = after
    shown: Any = shown_after
    steps = steps_of(operation["path"])
    for position, step in enumerate(steps[:-1] if operation["op"] == "remove" else steps):
        if isinstance(real, list):
            real, shown = real[int(step)], shown[int(step)]
        else:
            steps[position] = step if step in shown else list(shown)[list(real).index(step)]
            real, shown = real[step], shown[steps[position]]
    path = "".join(f"/{escape(step)}" for step in steps)
    return operation | {"path": path} | ({"value": shown} if "value" in operation else {})


def _peer(elements: list[Any], index: int, others: Any) -> Any:
    place = _place_of_peer(elements, index, others) if isinstance(others, list) else None
    return ABSENT if place is None else others[place]


def _place_of_peer(elements: list[Any], index: int, others: list[Any]) -> int | None:
    """Where another version of the list has the same element, going by its name or its value."""
    if len(elements) == len(others):
        return index
    names = [
        each.get("name", each) if isinstance(each, dict) else each
        for each in (elements[index], *others)
    ]
    return names.index(names[0], 1) - 1 if names.count(names[0]) > 1 else None
