"""JSON text: one value, or several in a row as `jq` prints them."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from backscan.errors import InputError
from backscan.files.parsed import Parsed, check_depth, check_object_size, nested_too_deeply
from backscan.values.go_numbers import whole_if_possible

_MALFORMED = re.compile(r"JSON is malformed: (?P<problem>.*) \(byte (?P<offset>\d+)\)")
_REMEDIES = {"invalid character": "JSON has no comments, single quotes, NaN or Infinity"}
TRAILING = "trailing characters"
UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def _number(text: str) -> int | float:
    if not math.isfinite(number := float(text)):
        raise ValueError("out of range")
    return whole_if_possible(number)


_VALUES = msgspec.json.Decoder(float_hook=_number)


class _Envelope(msgspec.Struct):
    items: list[msgspec.Raw]


def _items_of(text: msgspec.Raw) -> list[msgspec.Raw]:
    """The elements of what could be a list of objects, left as text."""
    try:
        found = msgspec.json.decode(text, type=_Envelope | list[msgspec.Raw])
    except UNDECODABLE:
        return []
    return found.items if isinstance(found, _Envelope) else list(found)


def syntax_problem(error: msgspec.DecodeError) -> tuple[str, int | None]:
    """What is wrong and where, or None for text that is cut short."""
    found = _MALFORMED.fullmatch(str(error))
    return (found["problem"], int(found["offset"]) - 1) if found else ("it ends too soon", None)


def split_values(data: bytes) -> list[msgspec.Raw]:
    """Checks the syntax and builds nothing, so a large broken file costs no memory."""
    values: list[msgspec.Raw] = []
    view, start, end = memoryview(data), 0, len(data)
    while start < len(data):
        try:
            values.append(msgspec.json.decode(view[start:end], type=msgspec.Raw))
            start, end = end, len(data)
        except RecursionError:
            raise nested_too_deeply(data.count(b"\n", 0, start) + 1) from None
        except msgspec.DecodeError as error:
            problem, offset = syntax_problem(error)
            end = len(data) - 1 if offset is None else start + offset
            if problem != TRAILING:
                line = data.count(b"\n", 0, end + (offset is not None)) + 1
                remedy = _REMEDIES.get(problem, "")
                raise InputError(
                    f"is not valid JSON: {problem}", line=line, remedy=remedy
                ) from None
    return values


def json_values(data: bytes, texts: list[msgspec.Raw]) -> Iterator[Parsed]:
    for text, line in zip(texts, start_lines(data, texts), strict=True):
        items = _items_of(text)
        if not items:
            check_object_size(len(text), line)
        yield Parsed(decoded(text, line), line, list(start_lines(bytes(text), items, line)))


def decoded(text: bytes | msgspec.Raw, line: int = 0) -> Any:
    try:
        value = _VALUES.decode(text)
    except RecursionError:
        raise nested_too_deeply(line) from None
    except msgspec.ValidationError:
        raise InputError("has a number that is out of range", line=line) from None
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise InputError("is not JSON in UTF-8", line=line, remedy="save it as UTF-8") from None
    check_depth(value, line)
    return value


def start_lines(data: bytes, parts: Iterable[msgspec.Raw], line: int = 1) -> Iterator[int]:
    """The line on which each of those successive parts of `data` starts."""
    counted = searched = 0
    for part in parts:
        start = data.find(memoryview(part), searched)
        line += data.count(b"\n", counted, start)
        counted, searched = start, start + len(part)
        yield line
