"""Values as Go prints and reads them, which decides how Kyverno compares unlike types."""

import json
import math
import re
from decimal import Decimal
from typing import Any

_INTEGER = re.compile(r"[+-]?0*[0-9]{1,19}")
_FLOAT = re.compile(
    r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)|nan", re.I
)
_HTML_ESCAPES = {ord(each): f"\\u{ord(each):04x}" for each in "<>&\u2028\u2029"}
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
    """Go's `%v`."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        if value and not 1e-4 <= abs(value) < 1e21:
            return scientific(value).lower()
        return f"{Decimal(repr(value)).normalize():f}"
    if isinstance(value, list):
        return f"[{' '.join(map(printed, value))}]"
    if isinstance(value, dict):
        return f"map[{' '.join(f'{key}:{printed(value[key])}' for key in sorted(value))}]"
    return "<nil>" if value is None else str(value)


def scientific(number: float) -> str:
    """The shortest digits that identify the number, such as `1.5E+00`."""
    if not math.isfinite(number):
        return str(number)
    digits, _, exponent = f"{Decimal(repr(number)).normalize():E}".partition("E")
    return f"{digits}E{int(exponent):+03}"


def json_text(value: Any) -> str:
    text = json.dumps(
        whole_numbers(value), separators=(",", ":"), sort_keys=True, ensure_ascii=False
    )
    return text.translate(_HTML_ESCAPES)


def whole_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: whole_numbers(each) for key, each in value.items()}
    if isinstance(value, list):
        return [whole_numbers(each) for each in value]
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e21:
        return int(value)
    return value
