"""The condition operators that compare one value with another."""

import math
import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from backscan.errors import EvaluationError
from backscan.values.durations import SECOND, parse_duration
from backscan.values.equality import json_equal
from backscan.values.go_numbers import parse_float
from backscan.values.go_text import as_written, is_number
from backscan.values.quantities import Quantity, parse_quantity
from backscan.values.versions import parse_version
from backscan.values.wildcards import wildcard_match

Operator = Callable[[Any, Any], bool]

_DIGIT = re.compile("[0-9]")
_ORDERS: dict[str, Operator] = {
    "GreaterThan": operator.gt,
    "GreaterThanOrEquals": operator.ge,
    "LessThan": operator.lt,
    "LessThanOrEquals": operator.le,
}


class IncomparableError(EvaluationError):
    """Both operands are there, but the operator has no meaning for them. It quotes neither."""


def _equals(key: Any, value: Any) -> bool:
    if is_number(key) and isinstance(value, str):
        return bool(parse_float(value) == key)
    if not isinstance(key, str):
        return key is not None and json_equal(key, value)
    if durations := _durations(key, value):
        return durations[0] == durations[1]
    if not isinstance(value, str):
        return False
    if quantities := _both(_quantity, key, value):
        return bool(quantities[0] == quantities[1])
    return wildcard_match(value, key)


def _differs(key: Any, value: Any) -> bool:
    """A null key is neither equal nor unequal to anything."""
    return key is not None and not _equals(key, value)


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
    number = parse_float(value) if isinstance(value, str) else value
    return number if number is not None and is_number(number) and not math.isnan(number) else None


def _quantity(value: Any) -> Quantity | None:
    """Kubernetes reads a bare suffix such as `M` as zero, but here that is a word."""
    text = as_written(value) if is_number(value) else value
    return parse_quantity(text) if isinstance(text, str) and _DIGIT.search(text) else None


def is_amount(text: str) -> bool:
    return parse_duration(text) is not None or _quantity(text) is not None


def _comparable(key: Any, value: Any) -> tuple[Any, Any] | None:
    """The first reading that suits both."""
    if durations := _durations(key, value):
        return durations
    if not (isinstance(key, str) and isinstance(value, str)):
        return _both(_number, key, value) or _both(_quantity, key, value)
    return (
        _both(_quantity, key, value)
        or _both(parse_version, key, value)
        or _both(_number, key, value)
        or _durations(_number(key), value)
        or _durations(key, _number(value))
    )


def _ordering(
    holds: Operator, read: Callable[[Any, Any], tuple[Any, Any] | None], kinds: str
) -> Operator:
    """Null, and the empty text that `|| ''` gives, are neither above nor below anything."""

    def test(key: Any, value: Any) -> bool:
        if pair := read(key, value):
            return holds(*pair)
        if key in (None, "") or value in (None, ""):
            return False
        raise IncomparableError(f"the key and the value are not both {kinds}")

    return test


def of_quantities(holds: Operator) -> Operator:
    """For a quantity field, where a bare number never counts seconds, nor `500m` minutes."""

    def test(key: Any, value: Any) -> bool:
        if _both(_quantity, key, value):
            return holds(as_written(key), as_written(value))
        return holds(key, value)

    return test


COMPARISONS: dict[str, Operator] = {
    "Equals": _equals,
    "Equal": _equals,
    "NotEquals": _differs,
    "NotEqual": _differs,
    **{
        name: _ordering(holds, _comparable, "numbers, quantities, durations or versions")
        for name, holds in _ORDERS.items()
    },
    **{
        f"Duration{name}": _ordering(holds, partial(_both, _nanoseconds), "durations")
        for name, holds in _ORDERS.items()
    },
}
