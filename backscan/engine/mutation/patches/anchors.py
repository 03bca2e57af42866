"""Resolves the anchors of a patchStrategicMerge against an object, leaving a plain patch."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from backscan.changes.edits import ABSENT
from backscan.cluster.shapes import Shape
from backscan.engine.classic.anchors import Anchor, split_anchor
from backscan.engine.classic.patterns import mismatches
from backscan.engine.mutation.patches.strategic import AnchoredList, ElementPatch
from backscan.objects import Json
from backscan.values.json_text import write_json
from backscan.values.wildcards import wildcard_match

_CONDITIONS = (Anchor.GLOBAL, Anchor.CONDITION)
MUTATION_ANCHORS = (*_CONDITIONS, Anchor.ADD_IF_ABSENT)


class _UnmetError(Exception):
    pass


def resolve_anchors(patch: Json, resource: Json, shape: Shape | None) -> Json:
    """Empty if a condition that gates the whole patch is not met."""
    try:
        resolved = _resolved(patch, resource, shape)
    except _UnmetError:
        return {}
    return {} if resolved is ABSENT else resolved


def anchors_in(patch: Any) -> Iterator[Anchor]:
    if isinstance(patch, dict):
        for key, value in patch.items():
            if anchor := split_anchor(key)[0]:
                yield anchor
            yield from anchors_in(value)
    elif isinstance(patch, list):
        for element in patch:
            yield from anchors_in(element)


def _resolved(patch: Any, value: Any, shape: Shape | None) -> Any:
    """ABSENT where anchors leave nothing to merge. A mapping that was written empty stays."""
    if isinstance(patch, dict) and patch:
        return _resolved_map(patch, value if isinstance(value, dict) else {}, shape) or ABSENT
    if isinstance(patch, list) and patch:
        resolved = [new for each in patch for new in _resolved_element(each, value, shape)]
        return (AnchoredList(resolved) if any(map(_is_anchored, patch)) else resolved) or ABSENT
    return patch


def _is_anchored(element: Any) -> bool:
    return isinstance(element, dict) and not set(anchors_in(element)).isdisjoint(MUTATION_ANCHORS)


def _resolved_map(patch: Json, fields: Json, shape: Shape | None) -> Json:
    entries = [(*split_anchor(key), value) for key, value in patch.items()]
    for anchor, key, value in entries:
        if anchor in _CONDITIONS and not (key in fields and _fits(value, fields[key])):
            raise _UnmetError
    resolved = {}
    for anchor, key, value in entries:
        if (
            anchor is None
            or (anchor is Anchor.ADD_IF_ABSENT and key not in fields)
            or (anchor in _CONDITIONS and _adds_fields(value))
        ):
            new = _resolved(value, fields.get(key), shape and shape.child(key))
            if new is not ABSENT:
                resolved[key] = new
    return resolved


def _adds_fields(pattern: Any) -> bool:
    """`(emptyDir): {+(sizeLimit): 1Gi}` asks only that the field exist, and patches it."""
    return isinstance(pattern, dict) and any(
        split_anchor(key)[0] is Anchor.ADD_IF_ABSENT for key in pattern
    )


def _fits(pattern: Any, value: Any) -> bool:
    return _adds_fields(pattern) or not mismatches(_spelt(pattern), _spelt(value))


def _spelt(value: Any) -> Any:
    """Kyverno compares an anchor's own scalars as text, so `"true"` fits `true`."""
    return value if isinstance(value, dict | list | str) else write_json(value)


def _resolved_element(patch: Any, elements: Any, shape: Shape | None) -> list[Any]:
    items = shape and shape.items
    if not _is_anchored(patch):
        plain = _resolved(patch, None, items)
        return [] if plain is ABSENT else [plain]
    matches = []
    for index, element in enumerate(elements if isinstance(elements, list) else []):
        if isinstance(element, dict):
            with suppress(_UnmetError):
                matches.append((index, element, _resolved_map(patch, element, items)))
    anchors = set(anchors_in(patch))
    if Anchor.GLOBAL in anchors:
        if not matches:
            raise _UnmetError
        return []
    keys = tuple(filter(None, ("name", *((shape.merge_key, *shape.list_keys) if shape else ()))))
    return [
        ElementPatch(index, resolved | {key: element[key] for key in keys if key in element})
        for index, element, resolved in matches
        if resolved and _is_meant(element, patch, keys)
        if Anchor.CONDITION in anchors or element.keys() & keys or _has_values(element, patch)
    ]


def _has_values(element: Json, patch: Json) -> bool:
    """With no key and no condition, only its plain values say which element a patch is about."""
    return all(
        element.get(key) == value
        for key, value in patch.items()
        if not (split_anchor(key)[0] or isinstance(value, dict | list))
    )


def _is_meant(element: Json, patch: Json, keys: tuple[str, ...]) -> bool:
    """A name that is not a condition narrows the patch to the elements of that name."""
    return all(
        wildcard_match(str(patch[written]), str(element[key]))
        for key in keys
        for written in (key, f"{Anchor.ADD_IF_ABSENT.value}({key})")
        if written in patch and key in element
    )
