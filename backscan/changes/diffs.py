"""The JSON patch from one object to another.

Its operations name whole fields and list elements, so that people can read it. The diffs of
jsonpatch move values between unrelated fields, which would defeat masking by field.
"""

from collections.abc import Iterator
from typing import Any

from jsonpointer import escape, unescape

from backscan.objects import Json
from backscan.values.equality import json_equal


def patch_between(before: Json, after: Json) -> list[Json]:
    return list(_operations(before, after, ""))


def differs(before: Json, after: Json) -> bool:
    return before is not after and not json_equal(before, after)


def steps_of(pointer: str) -> list[str]:
    return [unescape(step) for step in pointer.split("/")[1:]]


def _operations(old: Any, new: Any, path: str) -> Iterator[Json]:
    if old is new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            if key not in new:
                yield {"op": "remove", "path": f"{path}/{escape(key)}"}
        for key, value in new.items():
            if key not in old:
                yield {"op": "add", "path": f"{path}/{escape(key)}", "value": value}
            elif old[key] is not value:
                yield from _operations(old[key], value, f"{path}/{escape(key)}")
    elif isinstance(old, list) and isinstance(new, list):
        yield from _list_operations(old, new, path)
    elif not json_equal(old, new):
        yield {"op": "replace", "path": path, "value": new}


def _list_operations(old: list[Any], new: list[Any], path: str) -> Iterator[Json]:
    """Walks both lists once. `index` is the position in the list as patched so far."""
    old_names, new_names = list(map(_identity, old)), list(map(_identity, new))
    last_old = {name: position for position, name in enumerate(old_names)}
    last_new = {name: position for position, name in enumerate(new_names)}
    taken = index = 0
    while taken < len(old) and index < len(new):
        stays = last_new.get(old_names[taken], -1) >= index
        was_there = last_old.get(new_names[index], -1) >= taken
        if stays == was_there:
            yield from _operations(old[taken], new[index], f"{path}/{index}")
            taken, index = taken + 1, index + 1
        elif stays:
            yield {"op": "add", "path": f"{path}/{index}", "value": new[index]}
            index += 1
        else:
            yield {"op": "remove", "path": f"{path}/{index}"}
            taken += 1
    for _ in old[taken:]:
        yield {"op": "remove", "path": f"{path}/{index}"}
    for position in range(index, len(new)):
        yield {"op": "add", "path": f"{path}/{position}", "value": new[position]}


def _identity(element: Any) -> str:
    """What lines two elements up. A poor guess makes the patch longer, never wrong."""
    return repr(element.get("name", element) if isinstance(element, dict) else element)
