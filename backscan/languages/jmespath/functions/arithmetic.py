"""Arithmetic on numbers, quantities and durations. A string is a quantity if it can be one."""

import math
from functools import reduce
from typing import Any, NamedTuple

from backscan.languages.jmespath.comparisons import NUMBERS
from backscan.languages.jmespath.functions.signatures import Library
from backscan.values.durations import (
    LONGEST,
    SECOND,
    SHORTEST,
    format_duration,
    parse_duration,
)
from backscan.values.go_numbers import float_text, quotient, remainder
from backscan.values.json_text import plain_number
from backscan.values.quantities import (
    NANOS_PER_UNIT,
    Quantity,
    decimal_places,
    parse_quantity,
)

library = Library()


class _Duration(NamedTuple):
    nanoseconds: int

    @property
    def seconds(self) -> float:
        whole = quotient(self.nanoseconds, SECOND)
        return whole + (self.nanoseconds - whole * SECOND) / SECOND


@library.define("any", "any")
def add(left: Any, right: Any) -> Any:
    match _operand(left), _operand(right):
        case float(first), float(second):
            return plain_number(first + second)
        case Quantity() as amount, Quantity() as other:
            return str(amount + other)
        case _Duration(span), _Duration(other_span):
            return _duration(span + other_span)
    raise _mismatch()


@library.define("any", "any")
def subtract(left: Any, right: Any) -> Any:
    match _operand(left), _operand(right):
        case float(first), float(second):
            return plain_number(first - second)
        case Quantity() as amount, Quantity() as other:
            return str(amount - other)
        case _Duration(span), _Duration(other_span):
            return _duration(span - other_span)
    raise _mismatch()


@library.define("array")
def sum_(elements: list[Any]) -> Any:
    if not elements:
        raise ValueError("needs at least one element")
    return reduce(add, elements)


@library.define("any", "any")
def multiply(left: Any, right: Any) -> Any:
    match _operand(left), _operand(right):
        case float(first), float(second):
            return plain_number(first * second)
        case (Quantity() as amount, float(factor)) | (float(factor), Quantity() as amount):
            product = amount.nanos * _quantity(float_text(factor)).nanos
            return str(Quantity(quotient(product, NANOS_PER_UNIT), amount.notation))
        case (_Duration() as span, float(factor)) | (float(factor), _Duration() as span):
            return _duration(int(span.seconds * factor * SECOND))
    raise _mismatch()


@library.define("any", "any")
def divide(left: Any, right: Any) -> Any:
    match _operand(left), _divisor(right):
        case float(first), float(second):
            return plain_number(first / second)
        case Quantity() as amount, Quantity() as other:
            return plain_number(_approximate(amount, left) / _approximate(other, right))
        case Quantity() as amount, float(number):
            # The result is cut to the decimal places of the more precise operand.
            divisor = float_text(number)
            grain = 10 ** (9 - max(decimal_places(left), decimal_places(divisor)))
            grains = quotient(amount.nanos * NANOS_PER_UNIT, _quantity(divisor).nanos * grain)
            return str(Quantity(grains * grain, amount.notation))
        case _Duration() as span, _Duration() as other_span:
            return plain_number(span.seconds / other_span.seconds)
        case _Duration() as span, float(number):
            return _duration(int(span.seconds / number * SECOND))
    raise _mismatch()


@library.define("any", "any")
def modulo(left: Any, right: Any) -> Any:
    match _operand(left), _divisor(right):
        case float(first), float(second):
            return remainder(_whole(first), _whole(second))
        case Quantity() as amount, Quantity() as other:
            units = remainder(_whole(float(amount)), _whole(float(other)))
            return str(Quantity(units * NANOS_PER_UNIT, amount.notation))
        case _Duration(span), _Duration(other_span):
            return _duration(remainder(span, other_span))
    raise _mismatch()


@library.define("number", "number")
def round_(number: float, places: float) -> float:
    if places < 0 or places != int(places):
        raise ValueError("the number of places must be whole and not negative")
    shift = 10.0**places
    fraction, whole = math.modf(number * shift)
    return plain_number((whole + math.trunc(2 * fraction)) / shift)


def _operand(value: Any) -> float | Quantity | _Duration:
    if type(value) in NUMBERS:
        return float(value)
    if isinstance(value, str):
        if (quantity := parse_quantity(value)) is not None:
            return quantity
        if (nanoseconds := parse_duration(value)) is not None:
            return _Duration(nanoseconds)
    raise ValueError("an operand is not a number, a quantity or a duration")


def _divisor(value: Any) -> float | Quantity | _Duration:
    operand = _operand(value)
    if operand in (0, Quantity(0), _Duration(0)):
        raise ValueError("the divisor is zero")
    return operand


def _mismatch() -> ValueError:
    return ValueError("these kinds of operand cannot be combined")


def _quantity(text: str) -> Quantity:
    quantity = parse_quantity(text)
    if quantity is None:
        raise ValueError("a number is out of range")
    return quantity


def _approximate(amount: Quantity, text: str) -> float:
    """Scales the digits in floating point, so that a ratio has Kyverno's last digit."""
    places = decimal_places(text)
    return float(amount.nanos // 10 ** (9 - places)) * float(f"1e{-places}")


def _duration(nanoseconds: int) -> str:
    if not SHORTEST <= nanoseconds <= LONGEST:
        raise ValueError("the duration is out of range")
    return format_duration(nanoseconds)


def _whole(number: float) -> int:
    if not number.is_integer() or abs(number) >= 2**63:
        raise ValueError("the operands must be whole numbers")
    return int(number)
