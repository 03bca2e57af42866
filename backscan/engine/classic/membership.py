"""The condition operators that look for keys among values.

With operands of the wrong types, an operator and its opposite are both false.
"""

import json
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from backscan.engine.classic.comparisons import Operator
from backscan.engine.classic.scalars import compile_scalar, is_range
from backscan.values.go_text import printed
from backscan.values.wildcards import has_wildcard, wildcard_match

_Quantifier = Callable[[Iterable[bool]], bool]


def _texts(values: list[Any]) -> tuple[list[str], bool]:
    """The values as text, and whether any of them has a wildcard."""
    try:
        return values, has_wildcard("".join(values))
    except TypeError:
        return _texts([printed(each) for each in values])


def _is_among(key: str, values: list[Any]) -> bool:
    """Wildcards count on either side."""
    if key in values:
        return True
    texts, wild = _texts(values)
    if not wild and not has_wildcard(key):
        return key in texts
    return any(wildcard_match(each, key) or wildcard_match(key, each) for each in texts)


@lru_cache(maxsize=1024)
def _listed(text: str, *, or_itself: bool) -> list[str] | None:
    """The strings of a JSON list. None for other JSON, which Kyverno refuses to read as text."""
    try:
        values = json.loads(text, parse_constant=int)
    except (ValueError, RecursionError):
        return [text] if or_itself else None
    if values is None:
        return []
    if isinstance(values, list) and all(isinstance(each, str | None) for each in values):
        return [each or "" for each in values]
    return None


def _has_key(key: Any, value: Any, *, modern: bool) -> bool | None:
    if key is None or isinstance(key, dict):
        return None
    key = printed(key)
    if isinstance(value, list):
        return _is_among(key, value)
    if not isinstance(value, str):
        return None
    if wildcard_match(value, key):
        return True
    if modern and is_range(value):
        return compile_scalar(value)(key)
    values = _listed(value, or_itself=modern)
    return None if values is None else key in values


def _modern(quantifier: _Quantifier, inside: bool) -> Operator:
    def holds(key: Any, value: Any) -> bool:
        if not isinstance(key, list):
            return _has_key(key, value, modern=True) is inside
        if isinstance(value, str):
            if [printed(each) for each in key] == [value]:
                return inside
            if is_range(value):
                return _in_range(key, value)
            value = _listed(value, or_itself=True)
        elif quantifier is any and isinstance(value, int | float):
            value = [value]
        if not isinstance(value, list):
            return False
        return quantifier([_is_among(printed(each), value) is inside for each in key])

    def _in_range(keys: list[Any], bounds: str) -> bool:
        # What is no amount at all is outside a range for AllNotIn, but not for AnyNotIn.
        if quantifier is any and not inside:
            return any(map(compile_scalar(bounds.replace("-", "!-", 1)), map(printed, keys)))
        return quantifier(compile_scalar(bounds)(printed(each)) is inside for each in keys)

    return holds


def _deprecated(inside: bool) -> Operator:
    """A list of keys is `In` when it is a subset, and wildcards do not count there."""

    def holds(key: Any, value: Any) -> bool:
        if not isinstance(key, list):
            return _has_key(key, value, modern=False) is inside
        if isinstance(value, str):
            if key == [value]:
                return True
            value = _listed(value, or_itself=False)
        if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
            return False
        return all(printed(each) in value for each in key) is inside

    return holds


MEMBERSHIPS: dict[str, Operator] = {
    "AnyIn": _modern(any, True),
    "AllIn": _modern(all, True),
    "AnyNotIn": _modern(any, False),
    "AllNotIn": _modern(all, False),
    "In": _deprecated(True),
    "NotIn": _deprecated(False),
}
