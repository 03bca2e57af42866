"""Cuts YAML into its documents, and a list of objects into its items.

A cut at a wrong place, as in quoted text or between an anchor and its alias, leaves a piece that is
not valid by itself.
"""

import re
from typing import Any, BinaryIO

import msgspec

from backscan.errors import InputError
from backscan.files.dumps.collector import Collector, NotInPiecesError
from backscan.files.parsed import Parsed
from backscan.files.yaml_text import yaml_values

_DOCUMENT = re.compile(rb"---(?:\s|$)")
_ITEMS = re.compile(rb"items:\s*$")
_DOCUMENT_OR_ITEMS = re.compile(_DOCUMENT.pattern + b"|" + _ITEMS.pattern)
_NO_COMMENT = re.compile(rb"\s*[^\s#]")
_BULLET = re.compile(rb"( *-)\s")
_BEFORE_JSON = re.compile(rb"(?:---\s)?\s*(?=\{)")


class _Lines:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.next, self.number = stream.readline(), 1

    def until(self, end: re.Pattern[bytes], *, at_least_one: bool = True) -> bytes:
        if not self.next or (not at_least_one and end.match(self.next)):
            return b""
        taken, self.next, is_end = [self.next], b"", end.match
        for line in self._stream:
            if is_end(line):
                self.next = line
                break
            taken.append(line)
        self.number += len(taken)
        return b"".join(taken)


def collect_yaml(stream: BinaryIO, collector: Collector) -> None:
    lines = _Lines(stream)
    while lines.next:
        line = lines.number
        text = lines.until(_DOCUMENT_OR_ITEMS, at_least_one=not _ITEMS.match(lines.next))
        if _ITEMS.match(lines.next):
            _collect_list(text, lines, collector)
        elif not _added_as_json(text, line, collector):
            for parsed in _values(text, line):
                collector.add_document(parsed)


def _added_as_json(text: bytes, line: int, collector: Collector) -> bool:
    before = _BEFORE_JSON.match(text)
    if before is None:
        return False
    return collector.add_object(text[before.end() :], line + before[0].count(b"\n"))


def _collect_list(head: bytes, lines: _Lines, collector: Collector) -> None:
    lines.until(_NO_COMMENT)
    if not (found := _BULLET.match(lines.next)):
        raise NotInPiecesError
    bullet = re.compile(found[1] + rb"\s")
    item_end = re.compile(bullet.pattern + rb"|[^\s#]")
    while bullet.match(lines.next):
        line = lines.number
        for items in _values(lines.until(item_end), line):
            for item, item_line in zip(items.body, items.item_lines, strict=True):
                collector.add_item(msgspec.json.encode(item), item_line, is_verbatim=False)
    before, after = _fields(head), _fields(lines.until(_DOCUMENT, at_least_one=False))
    if "items" in before | after or before.keys() & after.keys():
        raise NotInPiecesError
    collector.end_list(before | after)


def _fields(text: bytes) -> dict[str, Any]:
    match [each.body for each in _values(text, 1)]:
        case []:
            return {}
        case [dict() as fields]:
            return fields
    raise NotInPiecesError


def _values(text: bytes, line: int) -> list[Parsed]:
    try:
        # The limit on aliases holds for a file, and must not start anew in every piece.
        found = list(yaml_values(text, alias_nodes=len(text)))
    except InputError:
        raise NotInPiecesError from None
    before = line - 1
    return [Parsed(e.body, e.line + before, [at + before for at in e.item_lines]) for e in found]
