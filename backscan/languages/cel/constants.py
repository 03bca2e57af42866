"""Reads the values of numbers and strings as an expression writes them."""

import math
import re

from backscan.languages.cel.values import LARGEST_INT, LARGEST_UINT, SMALLEST_INT, UInt

_ESCAPE = re.compile(
    r"\\(?:([0-3][0-7]{2})|[xX]([0-9a-fA-F]{2})|(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|(.))", re.DOTALL
)
_SHORT_ESCAPES = dict(zip("abfnrtv\\'\"`?", "\a\b\f\n\r\t\v\\'\"`?", strict=True))


def read_number(literal: str) -> float:
    """Raises ValueError for one that its type cannot hold."""
    text = literal.lower()
    digits = text.removesuffix("u").removeprefix("-").removeprefix("0x").lstrip("0") or "0"
    if "x" not in text and ("." in text or "e" in text):
        if math.isfinite(float(text)):
            return float(text)
    elif len(digits) <= len(str(LARGEST_UINT)):
        number = int(digits, 16 if "x" in text else 10) * (-1 if text.startswith("-") else 1)
        if text.endswith("u") and number <= LARGEST_UINT:
            return UInt(number)
        if SMALLEST_INT <= number <= LARGEST_INT:
            return number
    raise ValueError("the number is out of range")


def read_string(literal: str) -> str | bytes:
    """Raises ValueError for a bad escape."""
    quoted = literal.lstrip("bBrR")
    prefix = literal[: -len(quoted)].lower()
    width = 3 if len(quoted) >= 6 and quoted[:3] == quoted[0] * 3 else 1
    body = quoted[width:-width].replace("\r\n", "\n").replace("\r", "\n")
    is_bytes = "b" in prefix
    if is_bytes:
        # One character to a byte, so that the escapes of both kinds of literal read alike.
        body = body.encode().decode("latin-1")
    if "r" not in prefix:
        body = _ESCAPE.sub(lambda escape: _unescape(escape, is_bytes), body)
    return body.encode("latin-1") if is_bytes else body


def _unescape(escape: re.Match[str], is_bytes: bool) -> str:
    octal, hexadecimal, unicode, short = escape.groups()
    if octal or hexadecimal:
        return chr(int(octal, 8) if octal else int(hexadecimal, 16))
    if short in _SHORT_ESCAPES:
        return _SHORT_ESCAPES[short]
    if unicode and not is_bytes:
        point = int(unicode[1:], 16)
        if point < 0xD800 or 0xDFFF < point <= 0x10FFFF:
            return chr(point)
    raise ValueError(f"invalid escape {escape[0]}")
