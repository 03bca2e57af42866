"""Variations of an object, with each field that a policy reads absent, empty and changed."""

import re
from collections.abc import Iterator
from typing import Any

from backscan.convert.expressions import field_types as types
from backscan.convert.expressions.field_types import NUMBERS, Sort, Type
from backscan.convert.rules.drafts import expressions_in
from backscan.objects import Json, group_of
from backscan.values.images import parse_image

_STRING = r"'((?:\\.|[^'\\])*)'"
_WORD = re.compile(rf"\.\??(\w+)|{_STRING}")
_STEPS = re.compile(rf"(?=\.\??(\w+)(?:\.\??(\w+)|\[\??{_STRING}\]))")
_PLAIN = re.compile(r"[\w./:@-]+")
_MOST_CONSTANTS = 4
_DEEPEST_ADDITION = 4
_IDENTITY = ("/apiVersion", "/kind", "/metadata/name", "/metadata/namespace")
_EMPTY: dict[Sort, Any] = {
    **{Sort.TEXT: "", Sort.FLAG: False, Sort.LIST: [], Sort.MAP: {}},
    **{Sort.WHOLE: 0, Sort.NUMBER: 0, Sort.QUANTITY: "0", Sort.NUMBER_OR_TEXT: 0},
}
# Where it differs, how, and the value in place of the original.
_Variation = tuple[str, str, Any]


class Variations:
    """Only those that keep to the kind's schema, as far as that is known."""

    def __init__(self, documents: list[Json]) -> None:
        text = "\n".join(expressions_in(documents))
        self._words = {field or string for field, string in _WORD.findall(text)}
        self._steps = sorted({(a, b or c) for a, b, c in _STEPS.findall(text)})
        plain = [each for each in re.findall(_STRING, text) if _PLAIN.fullmatch(each)]
        self._texts = [each for each in dict.fromkeys(plain) if each not in ("Pod", "CronJob")]
        numbers = re.findall(r"[=<>] (\d{1,9})\b", text)
        self._numbers = list(dict.fromkeys(int(each) + step for each in numbers for step in (0, 1)))
        self._source = text

    def of(self, resource: Json) -> Iterator[tuple[str, Json]]:
        """Each with what was done, such as `/spec/hostPID changed`."""
        entry = types.kind_entry(group_of(resource), resource["kind"])
        for path, how, varied in self._inside(
            resource, types.type_of([entry] if entry else []), ""
        ):
            if path not in _IDENTITY and path != "/metadata":
                yield f"{path} {how}", varied

    def _inside(self, value: Any, found: Type, name: str) -> Iterator[_Variation]:
        if isinstance(value, list) and value:
            for path, how, varied in self._of_value(value[0], found.element, name):
                yield f"/0{path}", how, [varied, *value[1:]]
                if how == "changed" and not isinstance(value[0], dict):
                    yield "", "extended", [*value, varied]
        if not isinstance(value, dict):
            return
        for key in self._keys(value, found, name):
            inner = types.metadata_type() if key == "metadata" else found.child(key)
            if key not in value or value[key] is None:
                yield from (
                    (f"/{key}{p}", "added", value | {key: v}) for p, v in self._new(inner, key, 0)
                )
                continue
            is_needed = found.always_has(key) or found.requires(key) or key in ("spec", "metadata")
            if not is_needed:
                yield f"/{key}", "absent", {k: v for k, v in value.items() if k != key}
            for path, how, varied in self._of_value(value[key], inner, key):
                if path or how != "empty" or not is_needed:
                    yield f"/{key}{path}", how, value | {key: varied}

    def _of_value(self, value: Any, found: Type, name: str) -> Iterator[_Variation]:
        found = types.type_of_constant(value) if found.sort is Sort.UNKNOWN else found
        if found.sort in _EMPTY and not any(each.get("required") for each in found.records):
            yield from [("", "empty", _EMPTY[found.sort])] if value != _EMPTY[found.sort] else []
        yield from (("", "changed", each) for each in self._others(found, name) if each != value)
        yield from self._inside(value, found, name)

    def _keys(self, value: Json, found: Type, name: str) -> list[str]:
        known = [key for each in found.records for key in each["fields"]]
        named = [] if found.records else [key for parent, key in self._steps if parent == name]
        keys = (key for key in (*value, *known) if key in self._words or key == "spec")
        # A policy that loops over keys reads those that it does not name, too.
        unnamed = [key for key in known if key not in self._words and "(key," in self._source][:1]
        return list(dict.fromkeys((*keys, *unnamed, *(named if found.sort is Sort.MAP else ()))))

    def _new(self, found: Type, name: str, depth: int) -> Iterator[tuple[str, Any]]:
        """Values for a field that the object lacks."""
        yield from (("", each) for each in self._others(found, name))
        if depth == _DEEPEST_ADDITION:
            return
        if found.sort is Sort.LIST:
            yield from ((f"/0{p}", [v]) for p, v in self._new(found.element, name, depth))
        elif found.sort is Sort.MAP:
            base = _least(found)
            yield "", base
            for key in self._keys({}, found, name):
                for path, value in self._new(found.child(key), key, depth + 1):
                    yield f"/{key}{path}", base | {key: value}

    def _others(self, found: Type, name: str) -> list[Any]:
        if found.sort is Sort.FLAG:
            return [True, False]
        if found.sort in NUMBERS:
            return list(dict.fromkeys([0, 1, *self._numbers[:_MOST_CONSTANTS]]))
        if found.sort is Sort.QUANTITY:
            return ["1m", "64Gi"]
        if found.sort not in (Sort.TEXT, Sort.NUMBER_OR_TEXT):
            return []
        # The constants that follow the field's name are likely the ones that it is compared with.
        rest = self._source.partition(name)[2]
        near = sorted(
            (each for each in self._texts if f"'{each}'" in rest),
            key=lambda e: rest.index(f"'{e}'"),
        )
        near = list(filter(parse_image, near)) if name == "image" else near
        return ["changed", *near[:_MOST_CONSTANTS]]


def _least(found: Type) -> Any:
    """A value that has only what its schema requires."""
    if found.sort is not Sort.MAP:
        return _EMPTY.get(found.sort) if found.sort not in (Sort.TEXT, Sort.UNKNOWN) else "added"
    keys = (key for each in found.records for key in each["fields"] if found.requires(key))
    return {key: _least(found.child(key)) for key in keys}
