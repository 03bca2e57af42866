"""Making timestamps and durations, and reading their parts."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from backscan.errors import EvaluationError
from backscan.languages.cel.functions import Library
from backscan.languages.cel.library.standard import conversion_error
from backscan.languages.cel.values import Duration, Timestamp
from backscan.values.durations import HOUR, MINUTE, SECOND, parse_duration
from backscan.values.go_numbers import quotient
from backscan.values.times import Instant, parse_time

library = Library()

_OFFSET = re.compile(r"([+-]?)(\d{1,2}):(\d{1,2})", re.ASCII)
_MILLISECOND = 10**6
_PARTS: dict[str, Callable[[datetime], int]] = {
    "getMonth": lambda clock: clock.month - 1,
    "getDayOfYear": lambda clock: clock.timetuple().tm_yday - 1,
    "getDayOfMonth": lambda clock: clock.day - 1,
    "getDate": lambda clock: clock.day,
    "getDayOfWeek": lambda clock: clock.isoweekday() % 7,
    "getHours": lambda clock: clock.hour,
    "getMinutes": lambda clock: clock.minute,
    "getSeconds": lambda clock: clock.second,
    "getMilliseconds": lambda clock: clock.microsecond // 1000,
}
_UNITS = {
    "getHours": HOUR,
    "getMinutes": MINUTE,
    "getSeconds": SECOND,
    "getMilliseconds": _MILLISECOND,
}

library.function("timestamp", Timestamp)(lambda moment: moment)
library.function("timestamp", int)(lambda seconds: Timestamp(seconds * SECOND))
library.function("duration", Duration)(lambda span: span)


@library.function("timestamp", str)
def _timestamp(text: str) -> Timestamp:
    instant = parse_time(text)
    if instant is None:
        raise conversion_error(text, Timestamp.type_name)
    return Timestamp(*instant)


@library.function("duration", str)
def _duration(text: str) -> Duration:
    nanos = parse_duration(text)
    if nanos is None:
        raise conversion_error(text, Duration.type_name)
    return Duration(nanos)


def _local(moment: Timestamp, zone: str) -> tuple[int, datetime]:
    return Instant(moment.nanos, _offset_seconds(moment, zone)).local()


def _offset_seconds(moment: Timestamp, zone: str) -> int:
    if zone in ("UTC", "Local", ""):
        return 0
    if match := _OFFSET.fullmatch(zone):
        return (int(match[2]) * 3600 + int(match[3]) * 60) * (-1 if match[1] == "-" else 1)
    from zoneinfo import ZoneInfo

    try:
        local = datetime.fromtimestamp(moment.nanos // SECOND, ZoneInfo(zone))
    except OverflowError:
        raise EvaluationError("timestamp overflow") from None
    except (KeyError, ValueError, OSError, TypeError):
        raise EvaluationError(f"unknown time zone {zone}") from None
    return (local.utcoffset() or timedelta()) // timedelta(seconds=1)


@library.method("getFullYear", Timestamp)
@library.method("getFullYear", Timestamp, str)
def _year(moment: Timestamp, zone: str = "UTC") -> int:
    return _local(moment, zone)[0]


def _part(read: Callable[[datetime], int], moment: Timestamp, zone: str = "UTC") -> int:
    _, clock = _local(moment, zone)
    return read(clock.replace(microsecond=moment.nanos % SECOND // 1000))


def _in_units(unit: int, span: Duration) -> int:
    return quotient(span.nanos, unit)


for _name, _read in _PARTS.items():
    library.method(_name, Timestamp)(partial(_part, _read))
    library.method(_name, Timestamp, str)(partial(_part, _read))
for _name, _unit in _UNITS.items():
    library.method(_name, Duration)(partial(_in_units, _unit))
