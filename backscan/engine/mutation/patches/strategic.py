"""Strategic merge of a patch whose anchors are already resolved."""

import re
from typing import Any

from backscan.changes.edits import ABSENT
from backscan.cluster.shapes import Shape
from backscan.errors import EvaluationError
from backscan.objects import Json
from backscan.values.equality import json_equal
from backscan.values.json_text import write_json

_PATCH = "$patch"
_RETAIN_KEYS = "$retainKeys"
_DELETE_VALUES = "$deleteFromPrimitiveList/"
_ORDER = "$setElementOrder/"
_DIRECTIVES = (_PATCH, _RETAIN_KEYS, _DELETE_VALUES, _ORDER)
_NUMBER_OR_STRING = re.compile(
    r"/spec(?!.*/metadata/).*/(?:port|targetPort|maxSurge|maxUnavailable|minAvailable)"
)


def strategic_merge(resource: Json, patch: Json, shape: Shape | None) -> Any:
    return _merged(resource, patch, shape, "")


def _merged(old: Any, patch: Any, shape: Shape | None, path: str) -> Any:
    """ABSENT stands for no value, on the way in and out."""
    if patch is None:
        return ABSENT
    if old is not ABSENT and old is not None and _sort_of(old) != _sort_of(patch):
        raise EvaluationError(f"{path} is {_sort_of(old)}, but the patch has {_sort_of(patch)}")
    if isinstance(patch, dict):
        return _merged_map(old, patch, shape, path)
    is_list = isinstance(patch, list)
    new = _merged_list(old, patch, shape, path) if is_list else _scalar(old, patch, path)
    return old if json_equal(old, new) else new


def _scalar(old: Any, new: Any, path: str) -> Any:
    """As in Kyverno, a number or a boolean that replaces a string becomes one."""
    if not isinstance(old, str) or isinstance(new, str):
        return new
    # Where the string was a port's name or a percentage, the server refuses a quoted number.
    return new if _NUMBER_OR_STRING.fullmatch(path) and not old.isdigit() else write_json(new)


def _sort_of(value: Any) -> str:
    if isinstance(value, dict):
        return "a mapping"
    return "a list" if isinstance(value, list) else "a single value"


def _strategy(patch: Json, path: str) -> Any:
    strategy = patch.get(_PATCH, "merge")
    if strategy not in ("merge", "replace", "delete"):
        raise EvaluationError(f"{path}/{_PATCH} must be merge, replace or delete")
    return strategy


def _merged_map(old: Any, patch: Json, shape: Shape | None, path: str) -> Any:
    strategy = _strategy(patch, path)
    if strategy == "delete":
        return ABSENT
    base = old if isinstance(old, dict) and strategy == "merge" else {}
    changes = {}
    for key, value in patch.items():
        if not key.startswith(_DIRECTIVES):
            current = base.get(key, ABSENT)
            new = _merged(current, value, shape and shape.child(key), f"{path}/{key}")
            if new is not current:
                changes[key] = new
    merged = base | changes if changes else base
    for key, new in changes.items():
        if new is ABSENT:
            del merged[key]
    for key, value in patch.items():
        if key != _PATCH and key.startswith(_DIRECTIVES):
            if not isinstance(value, list):
                raise EvaluationError(f"{path}/{key} must be a list")
            merged = _directed(merged, key, value, shape)
    return merged


def _directed(merged: Json, directive: str, listed: list[Any], shape: Shape | None) -> Json:
    if directive == _RETAIN_KEYS:
        return {key: value for key, value in merged.items() if key in listed}
    key = directive.partition("/")[2]
    elements = merged.get(key)
    if not isinstance(elements, list):
        return merged
    if directive.startswith(_DELETE_VALUES):
        return merged | {key: [element for element in elements if element not in listed]}
    list_shape = (shape and shape.child(key)) or Shape()

    def rank(element: Any) -> int:
        fits = (index for index, each in enumerate(listed) if _names(each, element, list_shape))
        return next(fits, len(listed))

    return merged | {key: sorted(elements, key=rank)}


def _merged_list(old: Any, patch: list[Any], shape: Shape | None, path: str) -> Any:
    strategy, elements = "merge", []
    for element in patch:
        if isinstance(element, dict) and element.keys() == {_PATCH}:
            strategy = _strategy(element, path)
        else:
            elements.append(element)
    if strategy == "delete":
        return ABSENT
    if shape is None or not shape.merges:
        return [_whole_element(element, shape and shape.items, path) for element in elements]
    kept = list(old) if isinstance(old, list) and strategy == "merge" else []
    added: list[Any] = []
    for element in elements:
        if shape.merge_key and not (isinstance(element, dict) and shape.merge_key in element):
            raise EvaluationError(f"each element of {path} needs its merge key, {shape.merge_key}")
        if not (
            _merge_into(kept, element, shape, path) or _merge_into(added, element, shape, path)
        ):
            added.append(_merged(ABSENT, element, shape.items, path))
    return [element for element in added + kept if element is not ABSENT]


def _whole_element(element: Any, shape: Shape | None, path: str) -> Any:
    if element is None:
        return None
    new = _merged(ABSENT, element, shape, path)
    if new is ABSENT:
        raise EvaluationError(f"{path} has no merge key, so its elements cannot be deleted by one")
    return new


def _merge_into(elements: list[Any], patch: Any, shape: Shape, path: str) -> bool:
    places = [index for index, each in enumerate(elements) if _names(patch, each, shape)]
    for index in places:
        elements[index] = _merged(elements[index], patch, shape.items, f"{path}/{index}")
    return bool(places)


def _names(patch: Any, element: Any, shape: Shape) -> bool:
    """Whether an element of a patch means this one. Ports differ by protocol too."""
    if not (shape.merge_key and isinstance(patch, dict) and isinstance(element, dict)):
        return json_equal(patch, element)
    # A schema gives "" as the default of a key that is in fact required.
    defaults = {key: value for key, value in shape.key_defaults.items() if value}
    return all(
        json_equal(patch.get(key, defaults.get(key)), element.get(key, defaults.get(key)))
        for key in (shape.merge_key, *shape.list_keys)
        if key in patch or key in defaults
    )
