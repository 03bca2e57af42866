"""Values as Go prints and reads them, which decides how Kyverno compares unlike types."""

import math
import re
from decimal import Decimal
from typing import Any

_INTEGER = re.compile(r"[+-]?0*[0-9]{1,19}")
_FLOAT = re.compile(
    r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)|nan", re.I
)
_TYPE_NAMES = {
    dict: "map[string]interface {}",
    list: "[]interface {}",
    str: "string",
    bool: "bool",
    int: "int64",
    float: "float64",
}


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def parse_integer(text: str) -> int | None:
    return int(text) if len(text) < 99 and _INTEGER.fullmatch(text) else None


def parse_float(text: str) -> float | None:
    return float(text) if len(text) < 999 and _FLOAT.fullmatch(text) else None


def type_name(value: Any) -> str:
    return _TYPE_NAMES.get(type(value), "<nil>")


def printed(value: Any) -> str:
    """Go's `%v`, with every number a float: a million is `1e+06`."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if is_number(value):
        if value and not 1e-4 <= abs(value) < 1e6:
            return scientific(float(value)).lower()
        return f"{Decimal(repr(value)).normalize():f}"
    if isinstance(value, list):
        return f"[{' '.join(map(printed, value))}]"
    if isinstance(value, dict):
        return f"map[{' '.join(f'{key}:{printed(value[key])}' for key in sorted(value))}]"
    return "<nil>"


def scientific(number: float) -> str:
    """The shortest digits that identify the number, such as `1.5E+00`."""
    if not math.isfinite(number):
        return str(number)
    digits, _, exponent = f"{Decimal(repr(number)).normalize():E}".partition("E")
    return f"{digits}E{int(exponent):+03}"
