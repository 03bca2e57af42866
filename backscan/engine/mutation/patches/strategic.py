"""Strategic merge of a patch whose anchors are already resolved."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

from jsonpointer import escape

from backscan.changes.edits import ABSENT
from backscan.cluster.shapes import Shape
from backscan.engine.mutation.patches.effects import Effects, Shift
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


class ElementPatch(NamedTuple):
    """A patch for the element that an anchor picked."""

    position: int
    patch: Json


class AnchoredList(list[Any]):
    """A list that had anchors. Whether or not it has a merge key, it never replaces another."""


def strategic_merge(
    resource: Json, patch: Json, shape: Shape | None, effects: Effects | None = None
) -> Any:
    return _merged(resource, patch, shape, "", effects or Effects())


def _merged(old: Any, patch: Any, shape: Shape | None, path: str, effects: Effects) -> Any:
    """ABSENT stands for no value, on the way in and out."""
    if patch is None:
        return ABSENT
    if old is not ABSENT and old is not None and _sort_of(old) != _sort_of(patch):
        raise EvaluationError(f"{path} is {_sort_of(old)}, but the patch has {_sort_of(patch)}")
    if isinstance(patch, dict):
        return _merged_map(old, patch, shape, path, effects)
    is_list = isinstance(patch, list)
    new = _merged_list(old, patch, shape, path, effects) if is_list else _scalar(old, patch, path)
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


def _merged_map(old: Any, patch: Json, shape: Shape | None, path: str, effects: Effects) -> Any:
    strategy = _strategy(patch, path)
    if strategy == "delete":
        return ABSENT
    base = old if isinstance(old, dict) and strategy == "merge" else {}
    changes = {}
    for key, value in patch.items():
        if not key.startswith(_DIRECTIVES):
            current = base.get(key, ABSENT)
            child = shape and shape.child(key)
            new = _merged(current, value, child, f"{path}/{escape(key)}", effects)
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
    if strategy == "replace":
        effects.replaced(path, old, merged, is_deliberate=True)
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


def _merged_list(
    old: Any, patch: list[Any], shape: Shape | None, path: str, effects: Effects
) -> Any:
    strategy, elements = "merge", []
    for element in patch:
        if isinstance(element, dict) and element.keys() == {_PATCH}:
            strategy = _strategy(element, path)
        else:
            elements.append(element)
    if strategy == "delete":
        return ABSENT
    shape, existing = _keyed(shape or Shape(), elements), old if isinstance(old, list) else []
    if strategy == "merge" and (shape.merges or isinstance(patch, AnchoredList)):
        return _merged_elements(existing, elements, shape, path, effects)
    new = [_whole_element(each, existing, shape, path) for each in elements]
    new = [each for each in new if each is not ABSENT]
    effects.replaced(path, existing, new)
    return new


def _keyed(shape: Shape, elements: list[Any]) -> Shape:
    """A custom resource's schema gives a list its keys, though never a patch strategy."""
    if shape.merges or not (shape.list_keys and elements):
        return shape
    key = shape.list_keys[0]
    has_keys = all(key in each for each in elements if isinstance(each, dict))
    return replace(shape, merges=True, merge_key=key) if has_keys else shape


def _whole_element(element: Any, existing: list[Any], shape: Shape, path: str) -> Any:
    if element is None:
        return None
    if isinstance(element, ElementPatch):
        return _merged(existing[element.position], element.patch, shape.items, path, Effects())
    new = _merged(ABSENT, element, shape.items, path, Effects())
    if new is ABSENT and not shape.merges:
        raise EvaluationError(
            f"{path} has no merge key; pick the element to delete with a conditional anchor"
        )
    return new


def _merged_elements(
    existing: list[Any], patches: list[Any], shape: Shape, path: str, effects: Effects
) -> list[Any]:
    """New elements go first, as in Kyverno. Without a merge key, those after an anchor go last."""
    first: list[Any] = []
    last: list[Any] = []
    kept, added = list(existing), first
    for patch in patches:
        if isinstance(patch, ElementPatch):
            _merge_at(kept, [patch.position], patch.patch, shape, path, effects)
            added = added if shape.merges else last
        elif places := _places(patch, kept, shape, path):
            _merge_at(kept, places, patch, shape, path, effects)
        elif places := _places(patch, added, shape, path):
            _merge_at(added, places, patch, shape, path, Effects())
        else:
            added.append(_whole_element(patch, [], shape, path))
    gone = [index for index, each in enumerate(kept) if each is ABSENT]
    effects.shifts += (Shift(path, index, is_insertion=False) for index in reversed(gone))
    effects.shifts += (Shift(path, 0, is_insertion=True) for each in first if each is not ABSENT)
    return [element for element in first + kept + last if element is not ABSENT]


def _places(patch: Any, elements: list[Any], shape: Shape, path: str) -> list[int]:
    if shape.merge_key and not (isinstance(patch, dict) and shape.merge_key in patch):
        raise EvaluationError(f"each element of {path} needs its merge key, {shape.merge_key}")
    if not shape.merges and isinstance(patch, dict) and "name" in patch:
        shape = Shape(merge_key="name")
    return [index for index, each in enumerate(elements) if _names(patch, each, shape)]


def _merge_at(
    elements: list[Any], places: list[int], patch: Any, shape: Shape, path: str, effects: Effects
) -> None:
    for at in places:
        if elements[at] is not ABSENT:
            elements[at] = _merged(elements[at], patch, shape.items, f"{path}/{at}", effects)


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
