"""Making timestamps and durations, and reading their parts."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from backscan.cel.arithmetic import whole_part
from backscan.cel.functions import Library
from backscan.cel.library.standard import conversion_error
from backscan.cel.printing import EPOCH, wall_clock
from backscan.cel.values import Duration, Timestamp
from backscan.errors import EvaluationError
from backscan.values.durations import HOUR, MINUTE, SECOND, parse_duration

library = Library()

_RFC_3339 = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)T(\d\d?):(\d\d):(\d\d)(?:[.,](\d+))?"
    r"(?:Z|([+-])([01]\d|2[0-4]):([0-5]\d))",
    re.ASCII,
)
_OFFSET = re.compile(r"([+-]?)(\d{1,2}):(\d{1,2})", re.ASCII)
_MILLISECOND = 10**6
_PARTS: dict[str, Callable[[datetime], int]] = {
    "getFullYear": lambda clock: clock.year,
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
    moment = parse_timestamp(text)
    if moment is None:
        raise conversion_error(text, Timestamp.type_name)
    return moment


def parse_timestamp(text: str) -> Timestamp | None:
    match = _RFC_3339.fullmatch(text)
    if not match:
        return None
    *parts, fraction, sign, hours, minutes = match.groups("0")
    year, month, day, hour, minute, second = map(int, parts)
    offset = _minutes(sign, hours, minutes)
    try:
        clock = EPOCH.replace(year, month, day, hour, minute, second)
    except ValueError:
        return None
    seconds = (clock - EPOCH) // timedelta(seconds=1) - offset * 60
    return Timestamp(seconds * SECOND + int(fraction[:9].ljust(9, "0")), offset)


def _minutes(sign: str, hours: str, minutes: str) -> int:
    return (int(hours) * 60 + int(minutes)) * (-1 if sign == "-" else 1)


@library.function("duration", str)
def _duration(text: str) -> Duration:
    nanos = parse_duration(text)
    if nanos is None:
        raise conversion_error(text, Duration.type_name)
    return Duration(nanos)


def _offset_seconds(moment: Timestamp, zone: str) -> int:
    if zone in ("UTC", ""):
        return 0
    if match := _OFFSET.fullmatch(zone):
        return _minutes(*match.groups()) * 60
    from zoneinfo import ZoneInfo

    try:
        local = wall_clock(moment, 0).replace(tzinfo=UTC).astimezone(ZoneInfo(zone))
    except OverflowError:
        raise EvaluationError("timestamp overflow") from None
    except (KeyError, ValueError, OSError, TypeError):
        raise EvaluationError(f"unknown time zone {zone}") from None
    return (local.utcoffset() or timedelta()) // timedelta(seconds=1)


def _part(read: Callable[[datetime], int], moment: Timestamp, zone: str = "UTC") -> int:
    clock = wall_clock(moment, _offset_seconds(moment, zone))
    return read(clock.replace(microsecond=moment.nanos % SECOND // 1000))


def _in_units(unit: int, span: Duration) -> int:
    return whole_part(span.nanos, unit)


for _name, _read in _PARTS.items():
    library.method(_name, Timestamp)(partial(_part, _read))
    library.method(_name, Timestamp, str)(partial(_part, _read))
for _name, _unit in _UNITS.items():
    library.method(_name, Duration)(partial(_in_units, _unit))
