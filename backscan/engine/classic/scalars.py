"""The leaves of a pattern: values, wildcards, comparisons and ranges, joined by `|` and `&`."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from backscan.values.durations import parse_duration
from backscan.values.go_numbers import parse_float, parse_integer, scientific
from backscan.values.go_text import is_number, printed
from backscan.values.quantities import parse_quantity
from backscan.values.short_cache import cache_if_short
from backscan.values.wildcards import as_regex, compile_wildcard

Test = Callable[[Any], bool]

_BOUND = r"([-|+]?[0-9]+(?:\.[0-9]+)?[A-Za-z]*)"
_RANGE = re.compile(rf"{_BOUND}(!?)-{_BOUND}")
_SHORT_INTEGER = re.compile(r"[0-9]{1,15}")
_RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "!": operator.ne,
    "": operator.eq,
}


def compile_scalar(pattern: Any) -> Test:
    """The test is for anything but a mapping or a list."""
    if isinstance(pattern, str):
        return _compile_text(pattern)
    if pattern is None:
        return lambda value: value in (None, "", 0)
    if isinstance(pattern, bool):
        return lambda value: value is pattern
    parse = parse_integer if isinstance(pattern, int) else parse_float
    return lambda value: (
        parse(value) == pattern if isinstance(value, str) else is_number(value) and value == pattern
    )


@lru_cache(maxsize=4096)
def text_test(pattern: str) -> Callable[[str], object] | None:
    """A quicker test for text alone, if the pattern has nothing but words and wildcards."""
    choices = [f"{re.escape(pattern)}\\Z"]
    for choice in pattern.split("|"):
        choices.append("")
        for term in (each.strip(" ") for each in choice.split("&")):
            sign, operand = split_operator(term)
            if _RANGE.fullmatch(term) or sign not in ("", "!") or _readings(operand.strip()):
                return None
            choices[-1] += f"(?{sign or '='}{as_regex(operand.strip())}\\Z)"
    return re.compile("|".join(choices), re.DOTALL).match


def range_bounds(text: str) -> tuple[str, str] | None:
    """Those of `1-10`, but not of its opposite, `1!-10`."""
    match = _RANGE.fullmatch(text)
    return (match[1], match[3]) if match and not match[2] else None


def split_operator(text: str) -> tuple[str, str]:
    sign = next(each for each in _RELATIONS if text.startswith(each)) if len(text) > 1 else ""
    return sign, text[len(sign) :]


@lru_cache(maxsize=4096)
def _compile_text(pattern: str) -> Test:
    choices = [[_term(term.strip(" ")) for term in each.split("&")] for each in pattern.split("|")]

    # Clusters repeat a few values endlessly, so most answers are remembered ones.
    @cache_if_short(256)
    def fits(value: Any) -> bool:
        for terms in choices:
            for term in terms:
                if not term(value):
                    break
            else:
                return True
        return bool(value == pattern)

    return fits


def _term(text: str) -> Test:
    bounds = _RANGE.fullmatch(text)
    if not bounds:
        sign, operand = split_operator(text)
        return _comparison(sign, operand.strip())
    low, outside, high = bounds.groups()
    if outside:
        below, above = _comparison("<", low), _comparison(">", high)
        return lambda value: below(value) or above(value)
    from_low, to_high = _comparison(">=", low), _comparison("<=", high)
    return lambda value: from_low(value) and to_high(value)


def _comparison(sign: str, operand: str) -> Test:
    """Compares as durations if both sides are, else as quantities, else as text."""
    holds, fits = _RELATIONS[sign], compile_wildcard(operand)
    readings = _readings(operand)
    whole = int(operand) if _SHORT_INTEGER.fullmatch(operand) else None

    def test(value: Any) -> bool:
        # User ids, ports and images rarely repeat, and need none of the parsing below.
        if whole is not None and type(value) is int and abs(value) < 2**53:
            return holds(value, whole)
        if type(value) is str and not readings:
            return sign in ("", "!") and holds(fits(value), True)
        for parse, wanted in readings:
            if (amount := parse(_as_amount(value))) is not None:
                return holds(amount, wanted)
        if value is None or sign not in ("", "!"):
            return False
        return holds(fits(scientific(float(value)) if is_number(value) else printed(value)), True)

    return test


def _readings(operand: str) -> list[tuple[Callable[[str], Any], Any]]:
    parsers: tuple[Callable[[str], Any], ...] = (parse_duration, parse_quantity)
    return [(parse, wanted) for parse in parsers if (wanted := parse(operand)) is not None]


def _as_amount(value: Any) -> str:
    if value is None:
        return "0"
    return f"{value:f}" if is_number(value) else printed(value)
