"""Scalars as Go prints them."""

import math
from datetime import datetime, timedelta
from typing import Any

from backscan.cel.values import Duration, Timestamp
from backscan.errors import EvaluationError
from backscan.values.durations import SECOND

EPOCH = datetime.fromisoformat("1970-01-01")


def plain_text(value: Any) -> str:
    """What `string()` gives for a boolean, a number, a time or a string."""
    if type(value) is bool:
        return "true" if value else "false"
    if type(value) is float:
        return _double_text(value)
    if type(value) is Duration:
        return decimal_text(value.nanos // SECOND + value.nanos % SECOND / SECOND) + "s"
    return _timestamp_text(value) if type(value) is Timestamp else str(value)


def decimal_text(number: float) -> str:
    """The shortest digits that give the number back, with no exponent."""
    from decimal import Decimal

    return f"{Decimal(repr(number)):f}".removesuffix(".0")


def wall_clock(moment: Timestamp, offset_seconds: int) -> datetime:
    try:
        return EPOCH + timedelta(seconds=moment.nanos // SECOND + offset_seconds)
    except OverflowError:
        raise EvaluationError("timestamp overflow") from None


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
    hours, minutes = divmod(abs(moment.offset), 60)
    zone = f"{'-' if moment.offset < 0 else '+'}{hours:02}:{minutes:02}" if moment.offset else "Z"
    return wall_clock(moment, moment.offset * 60).isoformat() + fraction + zone


def utf8_text(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        raise EvaluationError("invalid UTF-8 in bytes, cannot convert to string") from None
