"""The arithmetic operators. They never mix kinds of number, and never wrap around."""

import math
import operator
from collections.abc import Callable
from typing import Any

from backscan.errors import EvaluationError
from backscan.languages.cel.frames import Code, Frame, breadth, spend
from backscan.languages.cel.values import (
    Duration,
    Timestamp,
    UInt,
    checked_int,
    checked_uint,
    kind_of,
    no_overload,
)
from backscan.values.go_numbers import quotient, remainder

_Operation = Callable[[Any, Any], Any]


def _quotient(left: int, right: int) -> int:
    if not right:
        raise EvaluationError("division by zero")
    return quotient(left, right)


def _remainder(left: int, right: int) -> int:
    if not right:
        raise EvaluationError("modulus by zero")
    if right < 0:
        checked_int(quotient(left, right))
    return remainder(left, right)


def _divide_doubles(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _on_integers(sign: str, compute: _Operation) -> dict[tuple[str, type, type], _Operation]:
    return {
        (sign, int, int): lambda left, right: checked_int(compute(left, right)),
        (sign, UInt, UInt): lambda left, right: checked_uint(compute(left, right)),
    }


_OPERATIONS: dict[tuple[str, type, type], _Operation] = {
    **_on_integers("+", operator.add),
    **_on_integers("-", operator.sub),
    **_on_integers("*", operator.mul),
    **_on_integers("/", _quotient),
    **_on_integers("%", _remainder),
    ("+", float, float): operator.add,
    ("-", float, float): operator.sub,
    ("*", float, float): operator.mul,
    ("/", float, float): _divide_doubles,
    ("+", str, str): operator.add,
    ("+", bytes, bytes): operator.add,
    ("+", list, list): lambda left, right: [*left, *right],
    ("+", Duration, Duration): lambda left, right: Duration(left.nanos + right.nanos),
    ("-", Duration, Duration): lambda left, right: Duration(left.nanos - right.nanos),
    ("+", Timestamp, Duration): lambda at, span: Timestamp(at.nanos + span.nanos, at.offset),
    ("+", Duration, Timestamp): lambda span, at: Timestamp(at.nanos + span.nanos, at.offset),
    ("-", Timestamp, Duration): lambda at, span: Timestamp(at.nanos - span.nanos, at.offset),
    ("-", Timestamp, Timestamp): lambda left, right: Duration(left.nanos - right.nanos),
}


def calculate(sign: str, left: Any, right: Any) -> Any:
    operation = _OPERATIONS.get((sign, kind_of(left), kind_of(right)))
    if operation is None:
        raise no_overload()
    return operation(left, right)


def binary(sign: str, left: Code, right: Code) -> Code:
    def run(frame: Frame) -> Any:
        first, second = left(frame), right(frame)
        if type(first) is list and type(second) is list and sign == "+":
            if not second:
                return first
            spend(frame, len(first) + len(second))
            return first + second
        result = calculate(sign, first, second)
        spend(frame, breadth(result))
        return result

    return run


def negative(operand: Code) -> Code:
    def run(frame: Frame) -> Any:
        value = operand(frame)
        if type(value) is int:
            return checked_int(-value)
        if type(value) is float:
            return -value
        if type(value) is Duration:
            return Duration(-value.nanos)
        raise no_overload()

    return run
