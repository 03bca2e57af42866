"""Instants, and Go's way of reading them: a layout shows how `2006-01-02 15:04:05 -0700` looks."""

import calendar
import re
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from backscan.values.durations import SECOND

RFC3339 = "2006-01-02T15:04:05Z07:00"

YEAR_ONE = -62_135_596_800 * SECOND

_EPOCH = datetime.fromisoformat("1970-01-01")
# The calendar repeats every 400 years, which lets `datetime` stand in for any year.
_CYCLE_YEARS = 400
_CYCLE_SECONDS = 146_097 * 86_400

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTHS, 1)}
_SHORT, _PADDED = r"\d\d?+", r"\d\d"
_HOURS = r"[+-]0*(?:2[0-3]|1?\d)(?!\d)"
_ZONE_NAME = rf"UTC|ChST|MeST|GMT(?:{_HOURS})?+|{_HOURS}|(?:[A-Z]{{3,4}}T|WITA|[A-Z]{{3}})(?![A-Z])"
_OFFSETS = ("070000", "07:00:00", "0700", "07:00", "07")
# What each element of a layout stands for, and the text that it takes. Longer elements go first.
_ELEMENTS = {
    "January": ("month_name", f"(?i:{'|'.join(_MONTHS)})"),
    "Jan": ("month_name", f"(?i:{'|'.join(_MONTH_NUMBERS)})"),
    "Monday": ("weekday", f"(?i:{'|'.join(_WEEKDAYS)})"),
    "Mon": ("weekday", f"(?i:{'|'.join(name[:3] for name in _WEEKDAYS)})"),
    "MST": ("zone", _ZONE_NAME),
    "2006": ("year", r"\d{4}"),
    "002": ("day_of_year", r"\d{3}"),
    "__2": ("day_of_year", r" {0,2}+\d{1,3}+"),
    "_2": ("day", r" ?+\d\d?+"),
    "01": ("month", _PADDED),
    "02": ("day", _PADDED),
    "03": ("clock_hour", _PADDED),
    "04": ("minute", _PADDED),
    "05": ("second", _PADDED),
    "06": ("short_year", _PADDED),
    "15": ("hour", _SHORT),
    "1": ("month", _SHORT),
    "2": ("day", _SHORT),
    "3": ("clock_hour", _SHORT),
    "4": ("minute", _SHORT),
    "5": ("second", _SHORT),
    "PM": ("half", "[AP]M"),
    "pm": ("half", "[ap]m"),
    **{
        mark + shape: ("offset", zulu + "[+-]" + re.sub("[07]", r"\\d", shape))
        for mark, zulu in (("-", ""), ("Z", "Z|"))
        for shape in _OFFSETS
    },
}
_LOOKAHEADS = {"Jan": "(?![a-z])", "Mon": "(?![a-z])", "_2": "(?!006)"}
_FRACTION = re.compile(r"[.,](?:0+|9+)(?![0-9])")
_LAYOUT_PART = re.compile(
    "|".join(
        [_FRACTION.pattern, *(key + _LOOKAHEADS.get(key, "") for key in _ELEMENTS), " +", "."]
    ),
    re.DOTALL,
)


class Instant(NamedTuple):
    """Nanoseconds since 1970, and the seconds east of UTC at which it is shown."""

    nanoseconds: int
    offset: int = 0

    @classmethod
    def of(cls, moment: datetime) -> "Instant":
        return cls(int(moment.timestamp()) * SECOND + moment.microsecond * 1000)

    def truncated(self, step: int) -> "Instant":
        """Go counts the multiples from the start of year 1."""
        excess = (self.nanoseconds - YEAR_ONE) % max(step, 1)
        return Instant(self.nanoseconds - excess, self.offset)

    def to_cron(self) -> str:
        _, shown = self.local()
        return f"{shown.minute} {shown.hour} {shown.day} {shown.month} {shown.isoweekday() % 7}"

    def local(self) -> tuple[int, datetime]:
        """The year, and a `datetime` that is right in all but its year."""
        cycles, seconds = divmod(self.nanoseconds // SECOND + self.offset, _CYCLE_SECONDS)
        shown = _EPOCH + timedelta(seconds=seconds)
        return shown.year + cycles * _CYCLE_YEARS, shown

    def __str__(self) -> str:
        """RFC 3339, to the second."""
        year, shown = self.local()
        hours, minutes = divmod(abs(self.offset) // 60, 60)
        zone = (
            f"{'-' if self.offset <= -60 else '+'}{hours:02}:{minutes:02}" if self.offset else "Z"
        )
        return f"{'-' * (year < 0)}{abs(year):04}-{shown:%m-%dT%H:%M:%S}{zone}"


@lru_cache(maxsize=4096)
def parse_time(text: str, layout: str = RFC3339) -> Instant | None:
    """A time without an offset is in UTC, and so is one with only the name of a zone."""
    names, pattern = _compile_layout(layout)
    match = pattern.fullmatch(text)
    if not match:
        return None
    try:
        return _instant(
            {name: found for name, found in zip(names, match.groups(), strict=True) if found}
        )
    except ValueError:
        return None


@lru_cache(maxsize=256)
def _compile_layout(layout: str) -> tuple[list[str], re.Pattern[str]]:
    names, pattern = [], ""
    parts = _LAYOUT_PART.findall(layout)
    for part, following in zip(parts, [*parts[1:], ""], strict=False):
        if part in _ELEMENTS:
            name, accepted = _ELEMENTS[part]
            names.append(name)
            pattern += f"((?>{accepted}))"
            if name == "second" and not _FRACTION.match(following):
                names.append("fraction")
                pattern += r"(?:[.,](\d++))?+"
        elif _FRACTION.match(part):
            names.append("fraction")
            pattern += r"(?:[.,](\d++))?+" if "9" in part else rf"[.,](\d{{{len(part) - 1}}})"
        else:
            pattern += r"(?> +|\Z)" if part[0] == " " else re.escape(part)
    return names, re.compile(pattern, re.ASCII)


def _instant(found: dict[str, str]) -> Instant:
    year = int(found.get("year", 0))
    if "short_year" in found:
        year = 1969 + (int(found["short_year"]) - 69) % 100
    cycles, stand_in = divmod(year - 2000, _CYCLE_YEARS)
    month, day = _month_and_day(found, 2000 + stand_in)
    minute, second = int(found.get("minute", 0)), int(found.get("second", 0))
    shown = _EPOCH.replace(2000 + stand_in, month, day, _hour(found), minute, second)
    seconds = calendar.timegm(shown.timetuple()) + cycles * _CYCLE_SECONDS
    offset = _offset(found.get("offset", "Z"))
    nanoseconds = (seconds - offset) * SECOND + int(found.get("fraction", "")[:9].ljust(9, "0"))
    zone = found.get("zone", "")
    if zone == "UTC":
        return Instant(nanoseconds + offset * SECOND)
    if zone.startswith("GMT") and "offset" not in found:
        offset = int(zone[3:] or 0) * 3600
    return Instant(nanoseconds, offset)


def _month_and_day(found: dict[str, str], year: int) -> tuple[int, int]:
    month, day = 1, 1
    if "day_of_year" in found:
        number = int(found["day_of_year"])
        if not 1 <= number <= 365 + calendar.isleap(year):
            raise ValueError("day of year")
        date = _EPOCH.replace(year) + timedelta(days=number - 1)
        month, day = date.month, date.day
    named_month = _MONTH_NUMBERS.get(found.get("month_name", "")[:3].lower(), month)
    stated = int(found.get("month", named_month)), int(found.get("day", day))
    if "day_of_year" in found and stated != (month, day):
        raise ValueError("day of year")
    return stated


def _hour(found: dict[str, str]) -> int:
    if int(found.get("clock_hour", 0)) > 12:
        raise ValueError("hour")
    hour = int(found.get("clock_hour", found.get("hour", 0)))
    half = found.get("half", "").upper()
    if half == "PM" and hour < 12:
        return hour + 12
    return 0 if half == "AM" and hour == 12 else hour


def _offset(text: str) -> int:
    hours, minutes, seconds, *_ = *map(int, re.findall(r"\d\d", text)), 0, 0, 0
    if hours > 24 or minutes > 60 or seconds > 60:
        raise ValueError("offset")
    return (hours * 3600 + minutes * 60 + seconds) * (-1 if text[0] == "-" else 1)
