"""The condition operators that look for keys among values. With a null operand, none holds."""

import json
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from backscan.engine.classic.comparisons import COMPARISONS, IncomparableError, Operator
from backscan.engine.classic.scalars import compile_scalar, range_bounds
from backscan.engine.classic.variables import VARIABLE
from backscan.values.go_text import as_written
from backscan.values.wildcards import has_wildcard, wildcard_match

_Quantifier = Callable[[Iterable[bool]], bool]
# Says of a position in the key whether its wildcards count.
_IsPattern = Callable[[int], bool]

# How many keys each operator asks about, and whether they are to be among the values.
MEMBERSHIPS: dict[str, tuple[_Quantifier, bool]] = {
    "AnyIn": (any, True),
    "AllIn": (all, True),
    "AnyNotIn": (any, False),
    "AllNotIn": (all, False),
    "In": (all, True),
    "NotIn": (any, False),
}
_DEPRECATED = ("In", "NotIn")


def compile_membership(name: str, written_key: Any) -> Operator:
    """The operator raises IncomparableError. `written_key` still has its variables."""
    quantifier, inside = MEMBERSHIPS[name]
    is_pattern = _always if inside else _written_patterns(written_key)
    is_deprecated = name in _DEPRECATED

    def holds(key: Any, value: Any) -> bool:
        if key is None or value is None or (is_deprecated and value == "" and key != ""):
            return False
        if isinstance(key, dict) or isinstance(value, dict):
            if key == "" or value == "":
                return False
            raise IncomparableError("a mapping is neither a list nor a single value")
        is_list = isinstance(key, list)
        keys, counts = key if is_list else [key], is_pattern
        if isinstance(value, str):
            if not is_list and wildcard_match(value, as_written(key)):
                return inside
            if not is_deprecated and (bounds := range_bounds(value)):
                return _in_range(keys, value, bounds[0], quantifier, inside)
            value, counts = _listed(value), is_pattern if is_list else _never
        values = value if isinstance(value, list) else [value]
        texts, wild = _texts(values)
        if is_list and is_deprecated:
            # There a list of keys is `In` when it is a subset, and no wildcard counts.
            wild, counts = False, _never
        if wild or not values or not _has_nested(keys) or _has_nested(values):
            plain = list(enumerate(keys))
        else:
            plain = [(at, each) for at, each in enumerate(keys) if not _has_nested([each])]
        found = [_is_among(as_written(k), texts, wild, counts(at)) is inside for at, k in plain]
        problem = "the key has lists or mappings in it, and the value has none"
        return _decided(quantifier, found, problem if len(plain) < len(keys) else "")

    return holds


def _decided(quantifier: _Quantifier, found: list[bool], problem: str) -> bool:
    """`problem` is why some keys are not in `found`. It is an error unless the others decide."""
    holds = quantifier(found)
    if problem and holds is not (quantifier is any):
        raise IncomparableError(problem)
    return holds


def _has_nested(values: list[Any]) -> bool:
    return not {dict, list}.isdisjoint(map(type, values))


def _always(_position: int) -> bool:
    return True


def _never(_position: int) -> bool:
    return False


def _written_patterns(key: Any) -> _IsPattern:
    """Only the author's wildcards count: an object's `*` is not one of the allowed values."""
    wild = [
        isinstance(each, str) and has_wildcard(_without_variables(each))
        for each in (key if isinstance(key, list) else [key])
    ]
    if isinstance(key, list):
        return wild.__getitem__
    return _always if wild[0] else _never


def _without_variables(text: str) -> str:
    while VARIABLE.search(text):
        text = VARIABLE.sub("", text)
    return text


def _texts(values: list[Any]) -> tuple[list[str], bool]:
    """The values as text, and whether any of them has a wildcard."""
    try:
        return values, has_wildcard("".join(values))
    except TypeError:
        return _texts([as_written(each) for each in values])


def _is_among(key: str, values: list[str], values_are_patterns: bool, key_is_pattern: bool) -> bool:
    if key in values or (values_are_patterns and any(wildcard_match(each, key) for each in values)):
        return True
    return key_is_pattern and has_wildcard(key) and any(wildcard_match(key, v) for v in values)


@lru_cache(maxsize=1024)
def _listed(text: str) -> list[Any]:
    """The elements of a JSON list. Any other text is one value."""
    try:
        values = json.loads(text, parse_constant=int)
    except (ValueError, RecursionError):
        if "".join(text.split()).startswith('["'):
            raise IncomparableError("the value begins as a JSON list, but is not one") from None
        return [text]
    if isinstance(values, list):
        return ["" if each is None else each for each in values]
    return [] if values is None else [text]


def _in_range(keys: list[Any], text: str, low: str, quantifier: _Quantifier, inside: bool) -> bool:
    fits = compile_scalar(text)
    found, problem = [], ""
    for key in ("" if each is None else as_written(each) for each in keys):
        try:
            # Only to learn whether the key has a place on the range's scale.
            if not fits(key):
                COMPARISONS["LessThan"](key, low)
            found.append(fits(key) is inside)
        except IncomparableError:
            problem = "a key is not an amount of the same kind as the range"
    return _decided(quantifier, found, problem)
