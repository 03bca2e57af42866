"""Kyverno's functions on objects and arrays."""

from itertools import chain, repeat
from typing import Any

from backscan.languages.jmespath.functions.signatures import Library
from backscan.languages.jmespath.functions.strings import single_precision_text
from backscan.objects import Json
from backscan.values.equality import json_equal

library = Library()


@library.define("object|array", "string", "string")
def items(collection: Json | list[Any], key_name: str, value_name: str) -> list[Json]:
    pairs = sorted(collection.items()) if isinstance(collection, dict) else enumerate(collection)
    return [{key_name: key, value_name: value} for key, value in pairs]


@library.define("object", "object")
def label_match(wanted: Json, labels: Json) -> bool:
    return all(key in labels and json_equal(labels[key], value) for key, value in wanted.items())


@library.define("object|array", "string|number")
def lookup(collection: Json | list[Any], key: str | float) -> Any:
    if isinstance(collection, dict):
        if not isinstance(key, str):
            raise ValueError("the key of an object must be a string")
        return collection.get(key)
    if isinstance(key, str) or key != int(key):
        raise ValueError("the index of an array must be a whole number")
    return collection[int(key)] if 0 <= key < len(collection) else None


@library.define("array", "array")
def object_from_lists(keys: list[Any], values: list[Any]) -> Json:
    return dict(zip(map(single_precision_text, keys), chain(values, repeat(None)), strict=False))
