"""Cuts an object's text down to a read set. The decoder passes over all that is not read."""

from collections.abc import Callable
from typing import Any

import msgspec

from backscan.values.read_sets import ReadSet

# Takes JSON text. Equal results mean that the read set cannot tell the objects apart.
Projection = Callable[[bytes], bytes]

_SCALAR = str | int | float | bool | None
_MEMBERS = dict[str, msgspec.Raw]
_decode_members = msgspec.json.Decoder(_MEMBERS | list[_MEMBERS | _SCALAR] | _SCALAR).decode
_encode = msgspec.json.encode


def compile_projection(reads: ReadSet) -> Projection:
    if _is_taken_whole(reads):
        return lambda text: text
    if reads.is_empty:
        return lambda _text: b""
    decode = _with_keys(reads) if reads.has_keys else msgspec.json.Decoder(_struct(reads)).decode

    def project(text: bytes) -> bytes:
        try:
            return _encode(decode(text))
        except (msgspec.DecodeError, RecursionError):
            # As for a list within a list. The space sets it apart from any projection.
            return b" " + text

    return project


def _is_taken_whole(place: ReadSet) -> bool:
    """A struct's field cannot have a name that JSON escapes."""
    names = "".join(place.fields)
    return place.is_whole or not names.isprintable() or '"' in names or "\\" in names


def _struct(place: ReadSet) -> type[msgspec.Struct]:
    names: dict[str, str] = {}
    fields, keyed = [], []
    for name, inner in sorted(place.fields.items()):
        names[attribute := f"field{len(names)}"] = name
        is_whole = _is_taken_whole(inner)
        kind = msgspec.Raw if is_whole or inner.has_keys else _any_shape(inner)
        fields.append((attribute, kind, msgspec.UNSET))
        if inner.has_keys and not is_whole:
            keyed.append((attribute, _with_keys(inner)))

    def add_keys(struct: msgspec.Struct) -> None:
        for attribute, with_keys in keyed:
            if (text := getattr(struct, attribute)) is not msgspec.UNSET:
                setattr(struct, attribute, with_keys(text))

    hooks = {"__post_init__": add_keys} if keyed else {}
    return msgspec.defstruct("Place", fields, rename=names, namespace=hooks, gc=False)


def _any_shape(place: ReadSet) -> Any:
    element: Any = _struct(place) | _SCALAR
    return element | list[element]


def _with_keys(place: ReadSet) -> Callable[[bytes], object]:
    """A struct does not tell which fields it has passed over, so the text is read twice."""
    decode = msgspec.json.Decoder(_any_shape(place)).decode
    has_element_keys = place.has_element_keys

    def with_keys(text: bytes) -> object:
        value = decode(text)
        if type(value) is not list:
            members = _decode_members(text)
            return value, type(members) is dict and [*members]
        if not has_element_keys:
            return (value,)
        return value, [type(each) is dict and [*each] for each in _decode_members(text)]

    return with_keys
