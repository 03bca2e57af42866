"""The condition operators that compare one value with another."""

import operator
from collections.abc import Callable
from typing import Any

from backscan.values.durations import SECOND, parse_duration
from backscan.values.equality import json_equal
from backscan.values.go_numbers import parse_float
from backscan.values.go_text import is_number
from backscan.values.quantities import parse_quantity
from backscan.values.versions import parse_version
from backscan.values.wildcards import wildcard_match

Operator = Callable[[Any, Any], bool]

_ORDERS: dict[str, Operator] = {
    "GreaterThan": operator.gt,
    "GreaterThanOrEquals": operator.ge,
    "LessThan": operator.lt,
    "LessThanOrEquals": operator.le,
}


def _equals(key: Any, value: Any) -> bool:
    if is_number(key) and isinstance(value, str):
        return bool(parse_float(value) == key)
    if not isinstance(key, str):
        return key is not None and json_equal(key, value)
    if durations := _durations(key, value):
        return durations[0] == durations[1]
    if not isinstance(value, str):
        return False
    if (quantity := parse_quantity(key)) is not None:
        return quantity == parse_quantity(value)
    return wildcard_match(value, key)


def _differs(key: Any, value: Any) -> bool:
    """Null is neither equal nor unequal to anything, nor is a quantity to other text."""
    if key is None or _equals(key, value):
        return False
    if isinstance(key, str) and isinstance(value, str) and value and not _durations(key, value):
        return parse_quantity(key) is None or parse_quantity(value) is not None
    return True


def _durations(key: Any, value: Any) -> tuple[float, float] | None:
    """Both as durations, if one is written as one; a bare number then counts seconds."""
    written = [isinstance(each, str) and each != "0" for each in (key, value)]
    if not any(written) or not all(
        written[at] or is_number(x) for at, x in enumerate((key, value))
    ):
        return None
    return _both(_nanoseconds, key, value)


def _nanoseconds(value: Any) -> float | None:
    if isinstance(value, str):
        return parse_duration(value)
    return value // 1 * SECOND if is_number(value) else None


def _both(read: Callable[[Any], Any], key: Any, value: Any) -> tuple[Any, Any] | None:
    left = read(key)
    right = None if left is None else read(value)
    return None if right is None else (left, right)


def _number(value: Any) -> float | None:
    if isinstance(value, str):
        return parse_float(value)
    return value if is_number(value) else None


def _comparable(key: Any, value: Any) -> tuple[Any, Any] | None:
    """The first reading that suits both: duration, quantity, number, version."""
    if durations := _durations(key, value):
        return durations
    if not (isinstance(key, str) and isinstance(value, str)):
        return _both(_number, key, value)
    return (
        _both(parse_quantity, key, value)
        or _both(parse_version, key, value)
        or _comparable(parse_float(key), value)
    )


def _ordering(holds: Operator, read: Callable[[Any, Any], tuple[Any, Any] | None]) -> Operator:
    return lambda key, value: (pair := read(key, value)) is not None and holds(*pair)


COMPARISONS: dict[str, Operator] = {
    "Equals": _equals,
    "Equal": _equals,
    "NotEquals": _differs,
    "NotEqual": _differs,
    **{name: _ordering(holds, _comparable) for name, holds in _ORDERS.items()},
    **{
        f"Duration{name}": _ordering(holds, lambda key, value: _both(_nanoseconds, key, value))
        for name, holds in _ORDERS.items()
    },
}
