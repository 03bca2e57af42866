"""Durations as Go writes them, such as `1h30m`, in nanoseconds."""

import re

from backscan.values.short_cache import cache_if_short

SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
SHORTEST = -(2**63)
LONGEST = 2**63 - 1

_UNITS = {
    "ns": 1,
    "us": 10**3,
    "\N{MICRO SIGN}s": 10**3,
    "\N{GREEK SMALL LETTER MU}s": 10**3,
    "ms": 10**6,
    "s": SECOND,
    "m": MINUTE,
    "h": HOUR,
}
_TERM = re.compile(rf"(?=\.?[0-9])0*+([0-9]{{0,19}}+)(?:\.([0-9]*+))?({'|'.join(_UNITS)})")


@cache_if_short(4096)
def parse_duration(text: str) -> int | None:
    position = 1 if text.startswith(("+", "-")) else 0
    if text[position:] == "0":
        return 0
    total = 0
    while term := _TERM.match(text, position):
        whole, fraction, unit = term.groups("")
        total += int(whole or "0") * _UNITS[unit]
        if fraction := fraction[:18]:
            total += int(int(fraction) * (_UNITS[unit] / 10 ** len(fraction)))
        position = term.end()
        if position == len(text):
            total = -total if text[0] == "-" else total
            return total if SHORTEST <= total <= LONGEST else None
    return None


def format_duration(nanoseconds: int) -> str:
    if nanoseconds < 0:
        return "-" + format_duration(-nanoseconds)
    if nanoseconds == 0:
        return "0s"
    for places, unit in ((0, "ns"), (3, "\N{MICRO SIGN}s"), (6, "ms")):
        if nanoseconds < 10 ** (places + 3):
            return _decimal(nanoseconds, places) + unit
    hours, rest = divmod(nanoseconds, HOUR)
    minutes, rest = divmod(rest, MINUTE)
    larger = f"{hours}h{minutes}m" if hours else f"{minutes}m" if minutes else ""
    return f"{larger}{_decimal(rest, 9)}s"


def _decimal(number: int, places: int) -> str:
    whole, fraction = divmod(number, 10**places)
    return f"{whole}.{fraction:0{places}}".rstrip("0") if fraction else str(whole)
