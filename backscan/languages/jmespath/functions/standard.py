"""The functions of the JMESPath specification. Kyverno replaces `sum`: see `arithmetic`."""

import math
import re
from typing import Any

from backscan.languages.jmespath.budget import Budget, check_length
from backscan.languages.jmespath.comparisons import NUMBERS
from backscan.languages.jmespath.functions.signatures import Library, type_name
from backscan.languages.jmespath.paths import Search
from backscan.values.equality import json_equal
from backscan.values.json_text import plain_number, write_json

_DECIMAL = re.compile(r"[-+._0-9eE]+")
_HEXADECIMAL = re.compile(r"[+-]?0[xX](?=\.?[0-9a-fA-F])[0-9a-fA-F]*+\.?[0-9a-fA-F]*+[pP][+-]?\d++")

library = Library()
library.add("abs", abs, "number")
library.add("ceil", lambda number: plain_number(float(math.ceil(number))), "number")
library.add("floor", lambda number: plain_number(float(math.floor(number))), "number")
library.add("length", len, "string|array|object")
library.add("starts_with", str.startswith, "string", "string")
library.add("ends_with", str.endswith, "string", "string")
library.add("keys", list, "object")
library.add("values", lambda mapping: list(mapping.values()), "object")
library.add("reverse", lambda sequence: sequence[::-1], "string|array")
library.add("type", type_name, "any")
library.add("to_array", lambda value: value if isinstance(value, list) else [value], "any")
library.add("map", lambda each, elements: list(map(each, elements)), "expression", "array")
library.add("max", lambda elements: max(_ordered(elements), default=None), "array")
library.add("min", lambda elements: min(_ordered(elements), default=None), "array")
library.add("sort", lambda elements: sorted(_ordered(elements)), "array")


@library.define("array")
def avg(numbers: list[Any]) -> float:
    if not numbers or any(type(number) not in NUMBERS for number in numbers):
        raise ValueError("needs one or more numbers")
    return plain_number(sum(numbers) / len(numbers))


@library.define("string|array", "any")
def contains(whole: str | list[Any], part: Any) -> bool:
    if isinstance(part, str):
        return part in whole
    return isinstance(whole, list) and any(json_equal(element, part) for element in whole)


@library.define("string", "array")
def join(separator: str, parts: list[Any]) -> str:
    if not all(isinstance(part, str) for part in parts):
        raise ValueError("can only join strings")
    check_length(sum(map(len, parts)) + len(separator) * len(parts))
    return separator.join(parts)


@library.define("object", variadic=True)
def merge(*mappings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for mapping in mappings for key, value in mapping.items()}


@library.define("any", variadic=True)
def not_null(*values: Any) -> Any:
    return next((value for value in values if value is not None), None)


@library.define("array", "expression")
def max_by(elements: list[Any], key: Search) -> Any:
    keys = _sort_keys(elements, key)
    return elements[keys.index(max(keys))] if elements else None


@library.define("array", "expression")
def min_by(elements: list[Any], key: Search) -> Any:
    keys = _sort_keys(elements, key)
    return elements[keys.index(min(keys))] if elements else None


@library.define("array", "expression")
def sort_by(elements: list[Any], key: Search) -> list[Any]:
    keys = _sort_keys(elements, key)
    return [elements[position] for position in sorted(range(len(keys)), key=keys.__getitem__)]


@library.define("any")
def to_number(value: Any) -> Any:
    if not isinstance(value, str):
        return value if type(value) in NUMBERS else None
    try:
        if _HEXADECIMAL.fullmatch(value):
            return plain_number(float.fromhex(value))
        return plain_number(float(value)) if _DECIMAL.fullmatch(value) else None
    except (ValueError, OverflowError):
        return None


@library.define("any")
def to_string(value: Any) -> str:
    return value if isinstance(value, str) else write_json(Budget().weigh(value))


def _sort_keys(elements: list[Any], key: Search) -> list[Any]:
    """Kyverno never evaluates the key of a lone element."""
    return [0] if len(elements) == 1 else _ordered(list(map(key, elements)))


def _ordered(values: list[Any]) -> list[Any]:
    types = set(map(type, values))
    if types != {str} and not types.issubset(NUMBERS):
        raise ValueError("can only order numbers, or else strings")
    return values
