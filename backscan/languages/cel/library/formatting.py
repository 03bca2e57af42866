"""`format`, as in version 2 of the strings extension, which Kubernetes and Kyverno pin."""

import json
import math
import re
from types import NoneType
from typing import Any

from backscan.errors import EvaluationError
from backscan.languages.cel.frames import weight
from backscan.languages.cel.functions import Library
from backscan.languages.cel.printing import plain_text, utf8_text
from backscan.languages.cel.values import (
    NUMBERS,
    Duration,
    Timestamp,
    Type,
    UInt,
    keys_of,
    kind_of,
    type_name,
)
from backscan.values.go_text import quoted

library = Library()

_CLAUSE = re.compile(r"%%|%(?:\.([0-9]{1,2}))?(.?)", re.DOTALL)
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_NOT_FINITE = {"nan": "NaN", "inf": "∞", "-inf": "-∞"}
_STEPS_PER_VALUE = 4
_CLAUSES = {
    "s": ("string", (*NUMBERS, str, bytes, bool, NoneType, list, dict, Type, Duration, Timestamp)),
    "d": ("decimal", (int, UInt)),
    "f": ("fixed-point", (float,)),
    "e": ("scientific", (float,)),
    "b": ("binary", (int, UInt, bool)),
    "o": ("octal", (int, UInt)),
    "x": ("hex", (int, UInt, str, bytes)),
    "X": ("hex", (int, UInt, str, bytes)),
}


@library.method("format", str, list, cost=lambda *values: _STEPS_PER_VALUE * weight(*values))
def _format(template: str, arguments: list[Any]) -> str:
    pending = list(arguments)[::-1]

    def fill(clause: re.Match[str]) -> str:
        precision, verb = clause.groups()
        if verb is None:
            return "%"
        if not pending:
            raise EvaluationError(f"index {len(arguments)} out of range")
        return _clause(verb, int(precision or 6), pending.pop())

    return _CLAUSE.sub(fill, template)


def _clause(verb: str, precision: int, value: Any) -> str:
    if verb not in _CLAUSES:
        raise EvaluationError(
            f'could not parse formatting clause: unrecognized formatting clause "{verb}"'
        )
    if verb in "fe" and value in ("NaN", "Infinity", "-Infinity"):
        value = float(value)
    # Kyverno refuses the next two, so they follow the specification.
    if verb in "fe" and type(value) in (int, UInt):
        return f"{value:.{precision}{verb}}"
    if verb == "d" and type(value) is float and not math.isfinite(value):
        return json.dumps(value)
    name, kinds = _CLAUSES[verb]
    if kind_of(value) not in kinds:
        raise EvaluationError(
            f"error during formatting: {name} clause cannot be used on {type_name(value)}"
        )
    if verb == "s":
        return _text(value)
    if verb in "fe":
        return _double(verb, precision, value)
    if isinstance(value, int):
        return format(value, verb)
    digits = (value.encode() if isinstance(value, str) else value).hex()
    return digits.upper() if verb == "X" else digits


def _double(verb: str, precision: int, number: float) -> str:
    """In the notation of the American English locale, where `%e` reads its precision as a width."""
    if not math.isfinite(number):
        return _NOT_FINITE[str(number)]
    if verb == "f":
        return f"{number + 0.0:,.{precision}f}"
    mantissa, exponent = f"{number + 0.0:.6e}".split("e")
    power = exponent.removeprefix("+").translate(_SUPERSCRIPTS)
    return f"{mantissa}\N{MULTIPLICATION SIGN}10{power}".rjust(precision)


def _text(value: Any) -> str:
    kind = kind_of(value)
    if kind is list:
        return f"[{', '.join(map(_member, value))}]"
    if kind is dict:
        entries = sorted(
            zip(map(_member, keys_of(value)), map(_member, value.values()), strict=True)
        )
        return "{" + ", ".join(map(":".join, entries)) + "}"
    if kind is Type:
        return str(value.name)
    if kind is bytes:
        return utf8_text(value)
    return "null" if value is None else plain_text(value)


def _member(value: Any) -> str:
    """Inside a list or a map, a value is written much as its literal would be."""
    kind = type(value)
    if kind is str:
        return quoted(value)
    if kind is bytes:
        return "b" + quoted(utf8_text(value))
    if kind is float:
        return f"{value:.6f}" if math.isfinite(value) else quoted(plain_text(value))
    if kind is Duration or kind is Timestamp:
        return f'{kind.__name__.lower()}("{plain_text(value)}")'
    return _clause("s", 0, value)
