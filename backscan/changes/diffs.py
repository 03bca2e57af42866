"""The JSON patch from one object to another, as jsonpatch makes it."""

from typing import Any

import jsonpatch
from jsonpointer import escape, unescape

from backscan.objects import Json
from backscan.values.equality import json_equal


def patch_between(before: Json, after: Json) -> list[Json]:
    """It has no `move`, which between unrelated fields would defeat masking by field."""
    operations: list[Json] = []
    lined_up = _lined_up(before, after, "", operations)
    return operations + _diff(lined_up, after)


def differs(before: Json, after: Json) -> bool:
    return before is not after and not json_equal(before, after)


def steps_of(pointer: str) -> list[str]:
    return [unescape(step) for step in pointer.split("/")[1:]]


def _diff(old: Any, new: Any) -> list[Json]:
    return list(jsonpatch.JsonPatch.from_diff(old, new, optimization=False).patch)


def _lined_up(old: Any, new: Any, path: str, operations: list[Json]) -> Any:
    """`old` with named elements added and removed as in `new`, by the operations that it appends.

    jsonpatch pairs changed elements by position: given a new sidecar ahead of an edited
    container, it would rewrite the container into the sidecar, field by field.
    """
    if old is new:
        return old
    if isinstance(old, dict) and isinstance(new, dict):
        return {
            key: _lined_up(value, new.get(key), f"{path}/{escape(key)}", operations)
            for key, value in old.items()
        }
    if not (_has_names(old) and _has_names(new)):
        return old
    elements = list(old)
    for operation in _diff(*([each["name"] for each in side] for side in (old, new))):
        index = int(operation["path"][1:])
        if operation["op"] == "add":
            elements.insert(index, new[index])
            operations.append({"op": "add", "path": f"{path}/{index}", "value": new[index]})
        elif operation["op"] == "remove":
            del elements[index]
            operations.append({"op": "remove", "path": f"{path}/{index}"})
    return [
        _lined_up(element, new[index], f"{path}/{index}", operations)
        for index, element in enumerate(elements)
    ]


def _has_names(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(each, dict) and isinstance(each.get("name"), str) for each in value
    )
