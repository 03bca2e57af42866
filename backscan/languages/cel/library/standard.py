"""The functions of CEL itself: sizes, conversions, tests on strings, and optionals."""

import re
from typing import Any

from backscan.errors import EvaluationError
from backscan.languages.cel.frames import breadth
from backscan.languages.cel.functions import Library
from backscan.languages.cel.printing import plain_text, utf8_text
from backscan.languages.cel.values import (
    ABSENT,
    LARGEST_INT,
    LARGEST_UINT,
    NOTHING,
    NUMBERS,
    SMALLEST_INT,
    ZERO_TIME,
    Duration,
    Maybe,
    Timestamp,
    Type,
    UInt,
    checked_int,
    checked_uint,
    no_overload,
    type_name,
)
from backscan.values.durations import SECOND
from backscan.values.go_numbers import parse_float
from backscan.values.regexes import has_match

library = Library()

_WHOLE = re.compile(r"([+-]?)(?=[0-9])0*+([0-9]{0,20})")
_BOOLEANS = dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True) | dict.fromkeys(
    ("0", "f", "F", "false", "False", "FALSE"), False
)


def conversion_error(value: Any, wanted: str) -> EvaluationError:
    return EvaluationError(f"type conversion error from '{type_name(value)}' to '{wanted}'")


def searching(text: str, pattern: str, *_: Any) -> int:
    """The cost of running a regular expression."""
    return (1 + breadth(text)) * (4 + breadth(pattern))


library.function("size", (str, bytes, list, dict), cost=None)(len)
library.method("size", (str, bytes, list, dict), cost=None)(len)
library.method("contains", str, str, cost=lambda text, _: breadth(text))(str.__contains__)
library.method("startsWith", str, str, cost=lambda _, prefix: breadth(prefix))(str.startswith)
library.method("endsWith", str, str, cost=lambda _, suffix: breadth(suffix))(str.endswith)
library.function("matches", str, str, cost=searching)(has_match)
library.method("matches", str, str, cost=searching)(has_match)
library.function("dyn", object, cost=None)(lambda value: value)
library.function("type", object, cost=None)(lambda value: Type(type_name(value)))
library.function("string", (str, bool, *NUMBERS, Duration, Timestamp), cost=None)(plain_text)
library.function("string", bytes)(utf8_text)
library.function("bytes", str)(str.encode)
library.function("bytes", bytes)(bytes)
library.function("bool", bool)(bool)
library.function("double", NUMBERS)(float)
library.function("int", (int, UInt))(lambda number: checked_int(int(number)))
library.function("int", Duration)(lambda span: span.nanos)
library.function("int", Timestamp)(lambda moment: moment.nanos // SECOND)
library.function("uint", (int, UInt))(checked_uint)


@library.function("bool", str)
def _parse_bool(text: str) -> bool:
    if text not in _BOOLEANS:
        raise conversion_error(text, "bool")
    return _BOOLEANS[text]


@library.function("double", str)
def _parse_double(text: str) -> float:
    number = parse_float(text)
    if number is None:
        raise conversion_error(text, "double")
    return number


@library.function("int", str)
def _parse_int(text: str) -> int:
    if match := _WHOLE.fullmatch(text):
        number = int(f"{match[1]}0{match[2]}")
        if SMALLEST_INT <= number <= LARGEST_INT:
            return number
    raise conversion_error(text, "int")


@library.function("uint", str)
def _parse_uint(text: str) -> UInt:
    match = _WHOLE.fullmatch(text)
    if not match or match[1] or int(f"0{match[2]}") > LARGEST_UINT:
        raise conversion_error(text, "uint")
    return UInt(f"0{match[2]}")


@library.function("int", float)
def _truncate(number: float) -> int:
    if not SMALLEST_INT < number < LARGEST_INT:
        raise EvaluationError("integer overflow")
    return int(number)


@library.function("uint", float)
def _truncate_unsigned(number: float) -> UInt:
    if not 0 <= number < LARGEST_UINT:
        raise EvaluationError("unsigned integer overflow")
    return UInt(number)


library.function("optional.of", object, cost=None)(Maybe)
library.function("optional.none")(lambda: NOTHING)
library.method("hasValue", Maybe, cost=None)(lambda optional: optional.value is not ABSENT)
library.method("first", list, cost=None)(lambda values: Maybe(values[0]) if values else NOTHING)
library.method("last", list, cost=None)(lambda values: Maybe(values[-1]) if values else NOTHING)


@library.function("optional.ofNonZeroValue", object, cost=None)
def _unless_zero(value: Any) -> Maybe:
    return Maybe(value) if value and value not in (Duration(0), ZERO_TIME) else NOTHING


@library.method("value", Maybe, cost=None)
def _held_value(optional: Maybe) -> Any:
    if optional.value is ABSENT:
        raise EvaluationError("optional.none() dereference")
    return optional.value


@library.function("optional.unwrap", list)
@library.method("unwrapOpt", list)
def _held_values(optionals: list[Any]) -> list[Any]:
    if any(type(each) is not Maybe for each in optionals):
        raise no_overload("optional.unwrap", optionals)
    return [each.value for each in optionals if each.value is not ABSENT]
