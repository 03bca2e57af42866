"""Equality, order and membership."""

import math
import operator
from collections.abc import Callable
from typing import Any

from backscan.errors import EvaluationError
from backscan.languages.cel.access import look_up
from backscan.languages.cel.frames import CHARACTERS_PER_STEP, Code, Frame, breadth, spend, weight
from backscan.languages.cel.values import (
    ABSENT,
    NUMBERS,
    Duration,
    Maybe,
    Timestamp,
    kind_of,
    no_overload,
)

RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# Comparing texts below this length is not worth counting.
_SHORT_TEXT = 512
ORDERED = frozenset({*NUMBERS, bool, str, bytes, Duration, Timestamp})


def equal(left: Any, right: Any) -> bool:
    kind, other = kind_of(left), kind_of(right)
    if kind is not other:
        return kind in NUMBERS and other in NUMBERS and operator.eq(*comparable(left, right))
    if kind is list:
        return len(left) == len(right) and all(map(equal, left, right))
    if kind is dict:
        return len(left) == len(right) and all(
            key in right and equal(value, right[key]) for key, value in left.items()
        )
    if kind is Maybe:
        return equal(left.value, right.value)
    return bool(left == right)


def comparable(left: Any, right: Any) -> tuple[Any, Any]:
    """The pair in the form in which Python orders it as CEL does."""
    kind, other = type(left), type(right)
    if kind in NUMBERS and other in NUMBERS:
        if kind is not float and other is not float:
            return left, right
        return float(left), float(right)
    if kind is other and kind in ORDERED:
        return left, right
    raise no_overload()


def has_member(elements: list[Any], wanted: Any) -> bool:
    if type(wanted) is str:
        return wanted in elements
    return any(equal(wanted, element) for element in elements)


def equality(left: Code, right: Code, *, expected: bool) -> Code:
    def run(frame: Frame) -> bool:
        first, second = left(frame), right(frame)
        kind = type(first)
        if kind is type(second) and (kind is int or (kind is str and len(first) < _SHORT_TEXT)):
            return (first == second) is expected
        spend(frame, weight(first))
        return equal(first, second) is expected

    return run


def equality_to_constant(operand: Code, known: Any, *, expected: bool) -> Code:
    if type(known) is str:
        return lambda frame: (operand(frame) == known) is expected
    if known is None or type(known) is bool:
        return lambda frame: (operand(frame) is known) is expected
    kind = int if type(known) is int else None

    def run(frame: Frame) -> bool:
        value = operand(frame)
        return (value == known if type(value) is kind else equal(known, value)) is expected

    return run


def relation(sign: str, left: Code, right: Code) -> Code:
    holds = RELATIONS[sign]

    def run(frame: Frame) -> bool:
        first, second = left(frame), right(frame)
        if type(first) is int and type(second) is int:
            return holds(first, second)
        spend(frame, breadth(first))
        if _is_nan(first) or _is_nan(second):
            raise EvaluationError("NaN values cannot be ordered")
        return holds(*comparable(first, second))

    return run


def _is_nan(value: Any) -> bool:
    return type(value) is float and math.isnan(value)


def membership(member: Code, container: Code) -> Code:
    def run(frame: Frame) -> bool:
        wanted, within = member(frame), container(frame)
        if type(wanted) is str and len(wanted) < _SHORT_TEXT:
            if type(within) is dict:
                return wanted in within
            if type(within) is list:
                spend(frame, len(within) // CHARACTERS_PER_STEP)
                return wanted in within
        if kind_of(within) is dict:
            spend(frame, breadth(wanted))
            return look_up(within, wanted) is not ABSENT
        if kind_of(within) is not list:
            raise no_overload()
        spend(frame, len(within) * weight(wanted))
        return has_member(within, wanted)

    return run


def membership_of_strings(member: Code, strings: frozenset[str]) -> Code:
    return lambda frame: type(wanted := member(frame)) is str and wanted in strings
