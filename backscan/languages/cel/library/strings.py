"""The strings extension. Positions count code points."""

from string import ascii_lowercase, ascii_uppercase
from typing import Any

from backscan.errors import EvaluationError
from backscan.languages.cel.frames import CHARACTERS_PER_STEP, breadth
from backscan.languages.cel.functions import Library
from backscan.languages.cel.values import no_overload
from backscan.values.go_text import SHORT_ESCAPES

library = Library()

_TO_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
_TO_UPPER = str.maketrans(ascii_lowercase, ascii_uppercase)
# Unicode's White_Space. Python's own idea of it takes in four control characters more.
_SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)

library.method("lowerAscii", str)(lambda text: text.translate(_TO_LOWER))
library.method("upperAscii", str)(lambda text: text.translate(_TO_UPPER))
library.method("trim", str)(lambda text: text.strip(_SPACES))
library.method("reverse", str)(lambda text: text[::-1])


@library.function("strings.quote", str, cost=lambda text: len(text) // 4)
def _quote(text: str) -> str:
    return f'"{text.translate(SHORT_ESCAPES)}"'


def _position(index: int, limit: int) -> int:
    if not 0 <= index <= limit:
        raise EvaluationError(f"index out of range: {index}")
    return index


@library.method("charAt", str, int, cost=None)
def _character(text: str, index: int) -> str:
    return text[_position(index, len(text)) : index + 1]


@library.method("substring", str, int)
@library.method("substring", str, int, int)
def _substring(text: str, start: int, end: int | None = None) -> str:
    if end is not None and start > end:
        raise EvaluationError(f"invalid substring range. start: {start}, end: {end}")
    return text[_position(start, len(text)) : end and _position(end, len(text))]


@library.method("indexOf", str, str)
@library.method("indexOf", str, str, int)
def _first_index(text: str, part: str, start: int = 0) -> int:
    return text.find(part, _position(start, max(start, 0))) if part else start


@library.method("lastIndexOf", str, str, int)
def _last_index(text: str, part: str, start: int) -> int:
    if not part:
        return start
    if _position(start, max(start, 0)) >= len(text):
        return -1
    return text.rfind(part, 0, start + len(part))


library.method("lastIndexOf", str, str)(str.rfind)


def _replacing(text: str, old: str, new: str, count: int = -1) -> int:
    replacements = text.count(old) if count < 0 else min(count, text.count(old))
    return breadth(text) + replacements * len(new) // CHARACTERS_PER_STEP


library.method("replace", str, str, str, cost=_replacing)(str.replace)
library.method("replace", str, str, str, int, cost=_replacing)(str.replace)


def _splitting(text: str, separator: str, count: int = -1) -> int:
    return breadth(text) + text.count(separator)


@library.method("split", str, str, cost=_splitting)
@library.method("split", str, str, int, cost=_splitting)
def _split(text: str, separator: str, count: int = -1) -> list[str]:
    if count == 0:
        return []
    if separator:
        return text.split(separator, max(count - 1, -1))
    return [*text[: count - 1], text[count - 1 :]] if 0 < count < len(text) else list(text)


def _joining(parts: list[Any], separator: str = "") -> int:
    characters = sum(len(part) for part in parts if type(part) is str)
    return len(parts) + (characters + len(parts) * len(separator)) // CHARACTERS_PER_STEP


@library.method("join", list, cost=_joining)
@library.method("join", list, str, cost=_joining)
def _join(parts: list[Any], separator: str = "") -> str:
    try:
        return separator.join(parts)
    except TypeError:
        raise no_overload("join", parts) from None
