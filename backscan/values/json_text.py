"""JSON text as Go reads and writes it."""

import json
import math
import re
from typing import Any

from backscan.limits import NESTING_DEPTH
from backscan.values.go_numbers import decimal_text, whole_if_possible

_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}


def read_json(text: str) -> Any:
    """Raises `ValueError` for anything but JSON of bounded depth, with finite numbers."""
    try:
        value = json.loads(text, parse_constant=_finite, parse_float=_finite, parse_int=_finite)
    except RecursionError:
        raise ValueError("it nests too deeply") from None
    level = [value]
    for _ in range(NESTING_DEPTH):
        level = [member for parent in level for member in members(parent)]
        if not level:
            return valid_unicode(value) if "\\u" in text else value
    raise ValueError("it nests too deeply")


def write_json(value: Any) -> str:
    """Compact, with sorted keys, `1.0` as `1`, and the characters of HTML escaped."""
    if isinstance(value, dict):
        pairs = (f"{write_json(key)}:{write_json(value[key])}" for key in sorted(value))
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(write_json, value)) + "]"
    if type(value) in (int, float):
        number = float(value)
        if number and not 1e-6 <= abs(number) < 1e21:
            return repr(number).replace("e-0", "e-")
        return decimal_text(number)
    return json.dumps(value, ensure_ascii=False).translate(_ESCAPES)


def valid_text(text: str) -> str:
    """Puts U+FFFD for each stray byte and lone surrogate, which no encoder would take."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def valid_unicode(value: Any) -> Any:
    if isinstance(value, str):
        return valid_text(value)
    if isinstance(value, dict):
        return {valid_unicode(key): valid_unicode(member) for key, member in value.items()}
    return list(map(valid_unicode, value)) if isinstance(value, list) else value


def members(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []


def plain_number(number: float) -> float:
    """Go has one kind of number and prints a whole one without a point: here that is an `int`."""
    if not math.isfinite(number):
        raise ValueError("a number is out of range")
    return whole_if_possible(number)


def _finite(text: str) -> float:
    return plain_number(float(text))
