"""The math extension, and Kyverno's rounding to a number of places."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from backscan.errors import EvaluationError
from backscan.languages.cel.arithmetic import calculate
from backscan.languages.cel.functions import Library
from backscan.languages.cel.values import (
    LARGEST_INT,
    LARGEST_UINT,
    NUMBERS,
    UInt,
    checked_int,
    no_overload,
)

library = Library()

_BITS = 64
_LARGEST_POWER_OF_TEN = 308


def _extreme(name: str, choose: Callable[[list[Any]], Any], values: list[Any]) -> Any:
    if not values:
        raise EvaluationError(f"{name}(list) argument must not be empty")
    if any(type(value) not in NUMBERS for value in values):
        raise no_overload(name)
    if len(values) > 1 and any(map(math.isnan, values)):
        raise EvaluationError("NaN values cannot be ordered")
    return choose(values)


library.function("math.least", list)(partial(_extreme, "math.@min", min))
library.function("math.greatest", list)(partial(_extreme, "math.@max", max))
library.function("math.least", NUMBERS)(lambda number: number)
library.function("math.greatest", NUMBERS)(lambda number: number)


def _whole(rounding: Callable[[float], int], number: float) -> float:
    return math.copysign(rounding(number), number) if math.isfinite(number) else number


def _half_away_from_zero(number: float) -> int:
    fraction, whole = math.modf(abs(number))
    return int(whole) + (fraction >= 0.5)


library.function("math.ceil", float)(partial(_whole, math.ceil))
library.function("math.floor", float)(partial(_whole, math.floor))
library.function("math.trunc", float)(partial(_whole, math.trunc))
library.function("math.round", float)(partial(_whole, _half_away_from_zero))
library.function("math.isInf", float)(math.isinf)
library.function("math.isNaN", float)(math.isnan)
library.function("math.isFinite", float)(math.isfinite)
library.function("math.abs", int)(lambda number: checked_int(abs(number)))
library.function("math.abs", (UInt, float))(lambda number: type(number)(abs(number)))
library.function("math.sqrt", NUMBERS)(lambda n: math.sqrt(n) if n >= 0 else math.nan)


@library.function("math.round", float, int)
def _round_to_places(number: float, places: int) -> Any:
    shift = math.inf if places > _LARGEST_POWER_OF_TEN else 10.0**places
    return calculate("/", _whole(_half_away_from_zero, number * shift), shift)


@library.function("math.sign", NUMBERS)
def _sign(number: float) -> float:
    return number if math.isnan(number) else type(number)((number > 0) - (number < 0))


def _wrapped(like: int, bits: int) -> int:
    bits &= LARGEST_UINT
    if type(like) is UInt:
        return UInt(bits)
    return bits - 2**_BITS if bits > LARGEST_INT else bits


def _combine(combine: Callable[[int, int], int], left: int, right: int) -> int:
    return _wrapped(left, combine(left, right))


def _shift(name: str, shift: Callable[[int, int], int], number: int, places: int) -> int:
    """Shifts right without extending the sign."""
    if places < 0:
        raise EvaluationError(f"{name}() negative offset: {places}")
    return _wrapped(number, shift(number & LARGEST_UINT, min(places, _BITS)))


for _kind in (int, UInt):
    library.function("math.bitNot", _kind)(lambda number: _wrapped(number, ~number))
    for _name, _bitwise in (("And", operator.and_), ("Or", operator.or_), ("Xor", operator.xor)):
        library.function(f"math.bit{_name}", _kind, _kind)(partial(_combine, _bitwise))
    for _name, _bitwise in (
        ("math.bitShiftLeft", operator.lshift),
        ("math.bitShiftRight", operator.rshift),
    ):
        library.function(_name, _kind, int)(partial(_shift, _name, _bitwise))
