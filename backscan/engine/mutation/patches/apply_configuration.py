"""Merges an ApplyConfiguration as server-side apply does, without field ownership."""

from typing import Any

from backscan.changes.edits import canonical
from backscan.cluster.shapes import Shape
from backscan.errors import EvaluationError
from backscan.objects import Json
from backscan.values.equality import json_equal


def apply_configuration(resource: Json, configuration: Any, shape: Shape | None) -> Any:
    if not isinstance(configuration, dict):
        raise _invalid("the expression must give an Object")
    return _merged(resource, configuration, shape, "")


def _invalid(problem: str) -> EvaluationError:
    return EvaluationError(f"invalid ApplyConfiguration: {problem}")


def _merged(old: Any, patch: Any, shape: Shape | None, path: str) -> Any:
    if patch is None:
        raise _invalid(f"{path} is null; use a JSONPatch to remove a field")
    if old is not None and any(isinstance(old, t) != isinstance(patch, t) for t in (dict, list)):
        raise _invalid(f"{path} has the wrong type")
    if isinstance(patch, dict):
        if shape and shape.atomic_map:
            raise _atomic(path)
        base = old or {}
        changes = {
            key: new
            for key, value in patch.items()
            if (new := _merged(base.get(key), value, shape and shape.child(key), f"{path}.{key}"))
            is not base.get(key)
        }
        return base | changes if changes or old is None else old
    if isinstance(patch, list):
        if shape is None or shape.list_type not in ("set", "map"):
            raise _atomic(path)
        patch = _merged_list(old or [], patch, shape, path)
    return old if json_equal(old, patch) else patch


def _atomic(path: str) -> EvaluationError:
    return _invalid(f"may not mutate atomic arrays, maps or structs: {path}; use a JSONPatch")


def _merged_list(old: list[Any], patch: list[Any], shape: Shape, path: str) -> list[Any]:
    """Elements that the patch names take its order. Others stay ahead of the next named one
    that they preceded, and new ones follow them."""
    names = [_name(element, shape, path) for element in patch]
    named = set(names)
    if len(named) != len(names):
        raise _invalid(f"{path} names an element twice")
    old_names = [_name(element, shape, path) for element in old]
    places = {name: index for index, name in enumerate(old_names)}
    if len(places) != len(old) and any(old_names.count(name) > 1 for name in names):
        raise _invalid(f"{path} has two elements with the key that the patch names")
    shared = [places[name] for name in reversed(names) if name in places]
    merged: list[Any] = []
    passed = 0

    def keep_until(stop: int) -> int:
        merged.extend(old[index] for index in range(passed, stop) if old_names[index] not in named)
        return stop

    for position, (name, element) in enumerate(zip(names, patch, strict=True)):
        passed = keep_until(shared[-1] if shared and shared[-1] >= passed else len(old))
        current = old[shared.pop()] if name in places else None
        merged.append(_merged(current, element, shape.items, f"{path}[{position}]"))
    keep_until(len(old))
    return merged


def _name(element: Any, shape: Shape, path: str) -> str:
    if shape.list_type == "set":
        return canonical(element)
    fields = shape.key_defaults | element if isinstance(element, dict) else {}
    if not any(key in element for key in shape.list_keys if key in fields):
        raise _invalid(f"each element of {path} needs {' and '.join(shape.list_keys)}")
    return canonical([fields.get(key) for key in shape.list_keys])
