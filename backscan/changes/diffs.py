"""The JSON patch from one object to another, as jsonpatch makes it."""

from collections.abc import Iterator
from typing import Any

import jsonpatch
from jsonpointer import escape, unescape

from backscan.objects import Json
from backscan.values.equality import json_equal


def patch_between(before: Json, after: Json) -> list[Json]:
    """Each list is edited from first to last. There is no `move`, which would defeat masking."""
    return list(_operations(before, after, ""))


def differs(before: Json, after: Json) -> bool:
    return before is not after and not json_equal(before, after)


def steps_of(pointer: str) -> list[str]:
    return [unescape(step) for step in pointer.split("/")[1:]]


def _diff(old: Any, new: Any, path: str = "") -> list[Json]:
    patch = jsonpatch.JsonPatch.from_diff(old, new, optimization=False).patch
    return [each | {"path": path + each["path"]} for each in patch]


def _operations(old: Any, new: Any, path: str) -> Iterator[Json]:
    """Lists of named elements are taken apart first, since jsonpatch pairs changed elements by
    position: given a new sidecar ahead of an edited container, it rewrites one into the other."""
    if not _has_named_lists(old, new):
        yield from _diff(old, new, path)
    elif isinstance(old, list):
        yield from _element_operations(old, new, path)
    else:
        apart = [key for key in new if _has_named_lists(old.get(key), new[key])]
        blanks = dict.fromkeys(apart)
        yield from _diff(old | blanks, new | blanks, path)
        for key in apart:
            yield from _operations(old[key], new[key], f"{path}/{escape(key)}")


def _element_operations(old: list[Json], new: list[Json], path: str) -> Iterator[Json]:
    """The diff of the names says which elements come and go. The others are compared in pairs."""
    remaining, done = iter(old), 0

    def compare_until(stop: int) -> Iterator[Json]:
        for index in range(done, stop):
            if (element := next(remaining)) is not new[index]:
                yield from _operations(element, new[index], f"{path}/{index}")

    for operation in _diff([each["name"] for each in old], [each["name"] for each in new]):
        index = int(operation["path"][1:])
        yield from compare_until(index)
        done = index
        if operation["op"] == "add":
            done += 1
            yield {"op": "add", "path": f"{path}/{index}", "value": new[index]}
        elif operation["op"] == "remove":
            next(remaining)
            yield {"op": "remove", "path": f"{path}/{index}"}
    yield from compare_until(len(new))


def _has_named_lists(old: Any, new: Any) -> bool:
    if old is new:
        return False
    if isinstance(old, dict) and isinstance(new, dict):
        return any(_has_named_lists(old.get(key), value) for key, value in new.items())
    return _has_names(old) and _has_names(new)


def _has_names(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(each, dict) and isinstance(each.get("name"), str) for each in value
    )
