"""Scalars as Go prints them."""

import math
from typing import Any

from backscan.cel.values import Duration, Timestamp
from backscan.errors import EvaluationError
from backscan.values.durations import SECOND
from backscan.values.times import Instant


def plain_text(value: Any) -> str:
    """What `string()` gives for a boolean, a number, a time or a string."""
    if type(value) is bool:
        return "true" if value else "false"
    if type(value) is float:
        return _double_text(value)
    if type(value) is Duration:
        return _decimal_text(value.nanos // SECOND + value.nanos % SECOND / SECOND) + "s"
    return _timestamp_text(value) if type(value) is Timestamp else str(value)


def _decimal_text(number: float) -> str:
    """The shortest digits that give the number back, with no exponent."""
    from decimal import Decimal

    return f"{Decimal(repr(number)):f}".removesuffix(".0")


def _double_text(number: float) -> str:
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "+Inf" if number > 0 else "-Inf"
    text = repr(number).removesuffix(".0")
    if "e" in text or abs(number) < 1e6:
        return text
    sign = "-" if number < 0 else ""
    whole, _, fraction = text.removeprefix("-").partition(".")
    mantissa = f"{whole[0]}.{whole[1:]}{fraction}".rstrip("0").rstrip(".")
    return f"{sign}{mantissa}e+{len(whole) - 1:02}"


def _timestamp_text(moment: Timestamp) -> str:
    fraction = f".{moment.nanos % SECOND:09}".rstrip("0").rstrip(".")
    text = str(Instant(moment.nanos, moment.offset))
    zone_start = text.index("T") + len("T00:00:00")
    return text[:zone_start] + fraction + text[zone_start:]


def utf8_text(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        raise EvaluationError("invalid UTF-8 in bytes, cannot convert to string") from None
