"""A change as a list of field edits: plain JSON, small, and free of list positions.

An edit has a `path`, an `old` value unless the field was absent, and a `new` value unless it was
removed. A step of the path is a mapping's key, `{"keys": {...}}` for the list element with those
fields, or `{"value": ...}` for the element equal to that value.
"""

import json
from collections.abc import Iterator
from typing import Any

from backscan.cluster.shapes import Shape
from backscan.objects import Json
from backscan.values.equality import json_equal

PathSegment = str | Json

ABSENT: Any = object()

_SERVER_FIELDS = [["metadata", name] for name in ("resourceVersion", "generation", "managedFields")]


def edits_between(before: Json, after: Json, shape: Shape | None) -> list[Json]:
    return [edit for edit in _edits(before, after, shape, []) if edit["path"] not in _SERVER_FIELDS]


def finest_edits(edit: Json, shape: Shape | None) -> Iterator[Json]:
    """Splits an added or removed mapping or list into its fields or elements."""
    path, side = edit["path"], "new" if "new" in edit else "old"
    whole = edit[side]
    parts: list[tuple[PathSegment, Any]] = []
    if ("old" in edit) != ("new" in edit) and isinstance(path[-1], str):
        if isinstance(whole, dict):
            parts = list(whole.items())
        elif isinstance(whole, list):
            steps = _element_steps([], whole, _shape_at(shape, path))
            parts = list(zip(steps[1], whole, strict=True)) if steps else []
    if not parts:
        yield edit
    for step, value in parts:
        yield from finest_edits({"path": [*path, step], side: value}, shape)


def value_at(value: Any, path: list[PathSegment]) -> Any:
    for step in path:
        place = locate(value, step)
        if place is None:
            return ABSENT
        value = value[place]
    return value


def locate(container: Any, step: PathSegment) -> str | int | None:
    """The key or index that a step leads to."""
    if isinstance(step, str):
        return step if isinstance(container, dict) and step in container else None
    elements = container if isinstance(container, list) else []
    return next((index for index, each in enumerate(elements) if _is_element(each, step)), None)


def describe_path(path: list[PathSegment]) -> str:
    """Such as `spec.containers[name=app].image`."""
    return "".join(map(_describe_step, path)).removeprefix(".")


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _describe_step(step: PathSegment) -> str:
    if isinstance(step, str):
        return f".{step}"
    if "value" in step:
        return f"[{canonical(step['value'])}]"
    return "[" + ",".join(f"{key}={value}" for key, value in step["keys"].items()) + "]"


def _is_element(element: Any, step: Json) -> bool:
    if "value" in step:
        return json_equal(element, step["value"])
    defaults = step.get("defaults", {})
    return isinstance(element, dict) and all(
        json_equal(element.get(key, defaults.get(key)), value)
        for key, value in step["keys"].items()
    )


def _shape_at(shape: Shape | None, path: list[PathSegment]) -> Shape | None:
    for step in path:
        shape = shape and (shape.child(step) if isinstance(step, str) else shape.items)
    return shape


def _edits(old: Any, new: Any, shape: Shape | None, path: list[PathSegment]) -> Iterator[Json]:
    if old is new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            child = shape and shape.child(key)
            yield from _edits(old.get(key, ABSENT), new.get(key, ABSENT), child, [*path, key])
    elif old is ABSENT:
        yield {"path": path, "new": new}
    elif new is ABSENT:
        yield {"path": path, "old": old}
    elif json_equal(old, new):
        return
    elif isinstance(old, list) and isinstance(new, list):
        yield from _list_edits(old, new, shape, path)
    else:
        yield {"path": path, "old": old, "new": new}


def _list_edits(
    old: list[Any], new: list[Any], shape: Shape | None, path: list[PathSegment]
) -> Iterator[Json]:
    steps = _element_steps(old, new, shape)
    if steps is None:
        yield {"path": path, "old": old, "new": new}
        return
    added = {canonical(step): (step, value) for step, value in zip(steps[1], new, strict=True)}
    for index, (step, value) in enumerate(zip(steps[0], old, strict=True)):
        if kept := added.pop(canonical(step), None):
            yield from _edits(value, kept[1], shape and shape.items, [*path, step])
        else:
            yield {"path": [*path, step], "old": value, "index": index}
    for step, value in added.values():
        yield {"path": [*path, step], "new": value}


def _element_steps(
    old: list[Any], new: list[Any], shape: Shape | None
) -> tuple[list[Json], list[Json]] | None:
    """Names for the elements of both lists, or None where only the whole list can be named."""
    keys = (shape and (shape.list_keys or (shape.merge_key and (shape.merge_key,)))) or ("name",)
    defaults = shape.key_defaults if shape else {}
    keyed = all(
        isinstance(element, dict) and all(key in element or key in defaults for key in keys)
        for element in old + new
    )

    def step_for(element: Any) -> Json:
        if not keyed:
            return {"value": element}
        step = {"keys": {key: element.get(key, defaults.get(key)) for key in keys}}
        return step | {"defaults": defaults} if defaults else step

    steps = list(map(step_for, old)), list(map(step_for, new))
    old_names, new_names = (dict.fromkeys(map(canonical, side)) for side in steps)
    if len(old_names) != len(old) or len(new_names) != len(new):
        return None
    kept = [name for name in old_names if name in new_names]
    if kept != [name for name in new_names if name in old_names]:
        return None
    # Without keys, one element gone and another come may be the same element, edited.
    is_set = shape is not None and (shape.merges or shape.list_type == "set")
    return steps if keyed or is_set or len(kept) in (len(old), len(new)) else None
