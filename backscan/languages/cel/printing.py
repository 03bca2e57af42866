"""Scalars as Go prints them."""

from typing import Any

from backscan.errors import EvaluationError
from backscan.languages.cel.values import Duration, Timestamp
from backscan.values.durations import SECOND
from backscan.values.go_numbers import decimal_text, float_text
from backscan.values.times import Instant


def plain_text(value: Any) -> str:
    """What `string()` gives for a boolean, a number, a time or a string."""
    if type(value) is bool:
        return "true" if value else "false"
    if type(value) is float:
        return float_text(value)
    if type(value) is Duration:
        return decimal_text(value.nanos // SECOND + value.nanos % SECOND / SECOND) + "s"
    return _timestamp_text(value) if type(value) is Timestamp else str(value)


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
