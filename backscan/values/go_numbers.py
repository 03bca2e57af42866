"""Numbers as Go reads, divides and prints them."""

import math
import re
from decimal import Decimal

_INTEGER = re.compile(r"[+-]?0*[0-9]{1,19}")
_FLOAT = re.compile(
    r"[+-]?(?:(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:e[+-]?[0-9]++)?|(inf|infinity))|(nan)", re.I | re.A
)


def parse_integer(text: str) -> int | None:
    return int(text) if len(text) < 99 and _INTEGER.fullmatch(text) else None


def parse_float(text: str) -> float | None:
    """None also for digits that are out of range."""
    if not (match := _FLOAT.fullmatch(text)):
        return None
    number, is_a_word = float(text), match.lastindex
    return number if is_a_word or math.isfinite(number) else None


def quotient(dividend: int, divisor: int) -> int:
    """Rounds towards zero."""
    return dividend // divisor if (dividend < 0) == (divisor < 0) else -(-dividend // divisor)


def remainder(dividend: int, divisor: int) -> int:
    return dividend - divisor * quotient(dividend, divisor)


def whole_if_possible(number: float) -> int | float:
    """Go writes 1.0 and 1e3 without a point, so they come back as integers."""
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def float_text(number: float) -> str:
    """Go's `%v`: a million is `1e+06`."""
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "+Inf" if number > 0 else "-Inf"
    if number and not 1e-4 <= abs(number) < 1e6:
        return scientific(number).lower()
    return decimal_text(number)


def decimal_text(number: float) -> str:
    """The shortest digits that identify the number, with no exponent."""
    return f"{Decimal(repr(number)).normalize():f}"


def scientific(number: float) -> str:
    """The shortest digits that identify the number, such as `1.5E+00`."""
    if not math.isfinite(number):
        return float_text(number)
    digits, _, exponent = f"{Decimal(repr(number)).normalize():E}".partition("E")
    return f"{digits}E{int(exponent):+03}"
