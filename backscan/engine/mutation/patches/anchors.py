"""Resolves the anchors of a patchStrategicMerge against an object, leaving a plain patch."""

from collections.abc import Iterator
from typing import Any

from backscan.changes.edits import ABSENT
from backscan.cluster.shapes import Shape
from backscan.engine.classic.anchors import Anchor, split_anchor
from backscan.engine.classic.patterns import mismatches
from backscan.objects import Json
from backscan.values.json_text import write_json
from backscan.values.wildcards import wildcard_match

_CONDITIONS = (Anchor.GLOBAL, Anchor.CONDITION)
MUTATION_ANCHORS = (*_CONDITIONS, Anchor.ADD_IF_ABSENT)


class _UnmetError(Exception):
    def __init__(self, anchor: Anchor) -> None:
        self.anchor = anchor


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
    """ABSENT where nothing is left to merge. As in Kyverno, that includes an empty mapping."""
    if isinstance(patch, dict):
        return _resolved_map(patch, value if isinstance(value, dict) else {}, shape) or ABSENT
    if isinstance(patch, list) and patch:
        return [new for each in patch for new in _resolved_element(each, value, shape)] or ABSENT
    return patch


def _resolved_map(patch: Json, fields: Json, shape: Shape | None) -> Json:
    entries = [(*split_anchor(key), value) for key, value in patch.items()]
    for condition in _CONDITIONS:
        for anchor, key, value in entries:
            if anchor is condition and not (key in fields and _fits(value, fields[key])):
                raise _UnmetError(condition)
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
    anchors = set(anchors_in(patch)) if isinstance(patch, dict) else set()
    if anchors.isdisjoint(MUTATION_ANCHORS):
        plain = _resolved(patch, None, items)
        return [] if plain is ABSENT else [plain]
    matches, vetoed = [], False
    for element in elements if isinstance(elements, list) else [{}]:
        fields = element if isinstance(element, dict) else {}
        try:
            matches.append((fields, _resolved_map(patch, fields, items)))
        except _UnmetError as unmet:
            vetoed |= unmet.anchor is Anchor.GLOBAL
    if vetoed and not matches:
        raise _UnmetError(Anchor.GLOBAL)
    if Anchor.GLOBAL in anchors:
        return []
    keys = ("name", *((shape.merge_key, *shape.list_keys) if shape and shape.merges else ()))
    return [
        resolved | {key: fields[key] for key in keys if key in fields}
        for fields, resolved in matches
        if resolved and fields.get("name") and _is_meant(fields, patch, keys)
    ]


def _is_meant(element: Json, patch: Json, keys: tuple[str, ...]) -> bool:
    """A name that is not a condition narrows the patch to the elements of that name."""
    return all(
        wildcard_match(str(patch[written]), str(element[key]))
        for key in keys
        for written in (key, f"{Anchor.ADD_IF_ABSENT.value}({key})")
        if written in patch and key in element
    )
