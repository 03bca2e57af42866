"""Builds plain JSON values from libyaml's events, as kubectl would."""

import base64
import math
from collections.abc import Callable, Iterator
from typing import Any

import yaml
from yaml import MappingEndEvent, ScalarEvent

from backscan.errors import InputError
from backscan.files.parsed import Parsed, nested_too_deeply
from backscan.files.yaml_scalars import NUMBER_STARTS, WORDS, key_text, plain_value
from backscan.limits import NESTING_DEPTH, YAML_ALIAS_NODES

_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}
# An aliased string costs one node for each run of this many characters.
_CHARACTERS_PER_NODE = 32


class Builder:
    """Reads one stream. Errors have a line and never quote the text, which can be a Secret's."""

    def __init__(self, text: str | bytes, alias_nodes: int) -> None:
        self._next: Callable[[], Any] = yaml.CBaseLoader(text).get_event
        self._anchors: dict[str, Any] = {}
        self._item_lines: list[int] = []
        self._alias_nodes_left = alias_nodes

    def documents(self) -> Iterator[Parsed]:
        while (event := self._next()) is not None:
            if type(event) is yaml.DocumentStartEvent:
                self._anchors, self._item_lines = {}, []
                start = self._next()
                body = self._value(start, 0, holds_items=True)
                if body is not None:
                    yield Parsed(body, _line(start), self._item_lines)

    def _value(self, event: Any, depth: int, holds_items: bool = False) -> Any:
        value: Any
        if type(event) is ScalarEvent:
            value = _scalar(event)
        elif type(event) is yaml.AliasEvent:
            if event.anchor not in self._anchors:
                problem = "has an alias with no complete anchor before it"
                raise _error(event, problem, "quote a value that starts with *")
            return self._copy(self._anchors[event.anchor], depth, event)
        elif depth >= NESTING_DEPTH:
            raise nested_too_deeply(_line(event))
        elif type(event) is yaml.MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            value = self._sequence(depth + 1, holds_items)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _sequence(self, depth: int, holds_items: bool) -> list[Any]:
        elements, lines = [], []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            elements.append(self._value(event, depth))
            if holds_items:
                lines.append(_line(event))
        if holds_items:
            self._item_lines = lines
        return elements

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        written: set[str] = set()
        next_event = self._next
        while (kind := type(event := next_event())) is not MappingEndEvent:
            # Most keys and values are text as it stands, and are not worth a call.
            if (
                kind is not ScalarEvent
                or event.tag
                or event.anchor
                or event.value in WORDS
                or (key := event.value)[0] in NUMBER_STARTS
            ):
                key = self._key(event, depth)
            start = next_event()
            if (
                type(start) is not ScalarEvent
                or start.tag
                or start.anchor
                or (value := start.value) in WORDS
                or value[0] in NUMBER_STARTS
            ):
                value = self._value(start, depth, depth == 1 and key == "items")
            if key == "<<" and not getattr(event, "style", ""):
                _merge(mapping, value, event)
                continue
            if depth == 1:
                # The last of two keys wins, as in kubectl, but here a whole object would be lost.
                if key == "metadata" and {"kind", "metadata"} <= written:
                    raise _error(event, "has `metadata` twice", "put --- between documents")
                written.add(key)
            mapping[key] = value
        return mapping

    def _key(self, event: Any, depth: int) -> str:
        key = self._value(event, depth)
        if key is None or isinstance(key, dict | list):
            raise _error(event, "has a key that is not text", "quote the key")
        return key_text(key)

    def _copy(self, value: Any, depth: int, alias: Any) -> Any:
        length = len(value) if type(value) is str else 0
        self._alias_nodes_left -= 1 + length // _CHARACTERS_PER_NODE
        if self._alias_nodes_left < 0:
            raise _error(alias, f"has aliases that expand to more than {YAML_ALIAS_NODES:,} values")
        if not isinstance(value, (dict, list)):
            return value
        if depth >= NESTING_DEPTH:
            raise nested_too_deeply(_line(alias))
        if isinstance(value, list):
            return [self._copy(each, depth + 1, alias) for each in value]
        return {
            self._copy(key, depth, alias): self._copy(each, depth + 1, alias)
            for key, each in value.items()
        }


def _merge(mapping: dict[str, Any], merged: Any, event: Any) -> None:
    """kubectl lets a merge override the keys written above it."""
    for source in reversed(merged) if isinstance(merged, list) else [merged]:
        if not isinstance(source, dict):
            raise _error(event, "merges something that is not a mapping")
        mapping.update(source)


def _scalar(event: Any) -> Any:
    if event.tag:
        value = _tagged(event)
    elif event.style:
        return event.value
    else:
        value = plain_value(event.value)
    if type(value) is float and not math.isfinite(value):
        raise _error(event, "has a number that JSON cannot hold", "quote it")
    return value


def _tagged(event: Any) -> Any:
    name = event.tag.removeprefix(_TAG)
    if name == "binary":
        try:
            return base64.b64decode(event.value).decode(errors="replace")
        except ValueError:
            raise _error(event, "has a !!binary value that is not base64") from None
    if name not in _TAGGED_TYPES:
        return event.value
    value = plain_value(event.value)
    if type(value) not in _TAGGED_TYPES[name]:
        raise _error(event, f"has a value that does not fit its !!{name} tag")
    return value


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _error(event: Any, problem: str, remedy: str = "") -> InputError:
    return InputError(problem, line=_line(event), remedy=remedy)
