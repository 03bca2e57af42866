"""Kyverno's functions on times, which are RFC 3339 text. The local zone is always UTC."""

import re

from backscan import clock
from backscan.languages.jmespath.functions.signatures import Library
from backscan.values.durations import (
    LONGEST,
    SECOND,
    SHORTEST,
    format_duration,
    parse_duration,
)
from backscan.values.times import RFC3339, Instant, parse_time

_WHOLE_NUMBER = re.compile(r"[+-]?[0-9]{1,18}")

library = Library()
library.add("time_now", lambda: str(_now()))
library.add("time_now_utc", lambda: str(_now()))


@library.define("string", "string")
def time_add(time: str, duration: str) -> str:
    nanoseconds, offset = _time(time)
    return str(Instant(nanoseconds + _duration(duration), offset))


@library.define("string", "string")
def time_after(time: str, other: str) -> bool:
    return _time(time).nanoseconds > _time(other).nanoseconds


@library.define("string", "string")
def time_before(time: str, other: str) -> bool:
    return time_after(other, time)


@library.define("string", "string", "string")
def time_between(time: str, start: str, end: str) -> bool:
    return time_after(time, start) & time_after(end, time)


@library.define("string", "string")
def time_diff(start: str, end: str) -> str:
    return _span(_time(start), _time(end))


@library.define("string", "string", "string")
def time_since(layout: str, start: str, end: str) -> str:
    layout = layout or RFC3339
    return _span(_time(start, layout), _time(end, layout) if end else _now())


@library.define("string", "string")
def time_parse(layout: str, time: str) -> str:
    """Any whole number as the layout means seconds since 1970."""
    if not _WHOLE_NUMBER.fullmatch(layout):
        return str(_time(time, layout))
    if not _WHOLE_NUMBER.fullmatch(time):
        raise ValueError("the time is not a whole number of seconds")
    return str(Instant(int(time) * SECOND))


@library.define("string")
def time_to_cron(time: str) -> str:
    return _time(time).to_cron()


@library.define("string", "string")
def time_truncate(time: str, duration: str) -> str:
    return str(_time(time).truncated(_duration(duration)))


@library.define("string")
def time_utc(time: str) -> str:
    return str(Instant(_time(time).nanoseconds))


def _now() -> Instant:
    return Instant.of(clock.now())


def _time(text: str, layout: str = RFC3339) -> Instant:
    instant = parse_time(text, layout)
    if instant is None:
        raise ValueError(f"a time does not fit the layout {layout}")
    return instant


def _duration(text: str) -> int:
    nanoseconds = parse_duration(text)
    if nanoseconds is None:
        raise ValueError("the second argument is not a duration")
    return nanoseconds


def _span(start: Instant, end: Instant) -> str:
    return format_duration(max(SHORTEST, min(end.nanoseconds - start.nanoseconds, LONGEST)))
