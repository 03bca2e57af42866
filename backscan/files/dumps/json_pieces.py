"""Cuts JSON into the items of its lists, or into the objects that stand in a row."""

import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import msgspec

from backscan.files.dumps.collector import Collector, NotInPiecesError
from backscan.files.json_text import TRAILING, decoded, syntax_problem
from backscan.files.parsed import check_object_size
from backscan.files.sources import BLOCK_BYTES
from backscan.limits import OBJECT_BYTES

_SPACE = re.compile(rb"[ \t\r\n]*")
# From the end of one item to the first key of the next.
_SEAM = re.compile(rb'[ \t\r\n]*,[ \t\r\n]*(\{[ \t\r\n]*"\w+")')
_LONGEST_GUESS = 2**16
_skip_value = msgspec.json.Decoder(msgspec.Raw).decode


class _Reader:
    def __init__(self, stream: BinaryIO) -> None:
        self.line = 1
        self._stream, self._data, self._at = stream, b"", 0

    def mark(self) -> bytes:
        """The next character that is no white space, which is left unread."""
        while True:
            if space := _SPACE.match(self._data, self._at):
                self.skip(space.end() - self._at)
            if self._at < len(self._data) or not self._read_more():
                return self._data[self._at : self._at + 1]

    def takes(self, mark: bytes) -> bool:
        if is_next := self.mark() == mark:
            self._at += 1
        return is_next

    def expect(self, mark: bytes) -> None:
        if not self.takes(mark):
            raise NotInPiecesError

    def skip(self, length: int) -> None:
        start, self._at = self._at, self._at + length
        # Finding none is much quicker than counting none.
        if self._data.find(b"\n", start, self._at) >= 0:
            self.line += self._data.count(b"\n", start, self._at)

    def take_alike_items(self, add: Callable[[bytes, int], bool]) -> None:
        """Call it after an item. The next ones probably end where the same seam comes again.

        That spares a pass over each. `add` is False for text that is no whole item.
        """
        if not (found := _SEAM.match(self._data, self._at)):
            return
        data, seam, gap = self._data, b"}" + found[0], found.start(1) - self._at
        lines_in_gap = data.count(b"\n", self._at, found.start(1))
        while (end := data.find(seam, self._at, self._at + _LONGEST_GUESS) + 1) and add(
            data[self._at + gap : end], self.line + lines_in_gap
        ):
            self.skip(end - self._at)

    def peek(self, most_bytes: int) -> bytes | None:
        """The value that starts here, unless it is much longer."""
        while True:
            view = memoryview(self._data)[self._at :]
            try:
                _skip_value(view)
                problem, offset = "", None
            except msgspec.DecodeError as error:
                problem, offset = syntax_problem(error)
            except RecursionError:
                raise NotInPiecesError from None
            if problem == TRAILING:
                return bytes(view[:offset]).rstrip()
            # A block can end anywhere, even within a number.
            if len(view) > most_bytes and offset is None:
                return None
            if len(view) > most_bytes or not self._read_more():
                if problem:
                    raise NotInPiecesError
                return bytes(view).rstrip()

    def value(self) -> tuple[bytes, int]:
        """Its text and its line."""
        self.mark()
        text, line = self.peek(OBJECT_BYTES), self.line
        check_object_size(OBJECT_BYTES + 1 if text is None else len(text), line)
        assert text
        self.skip(len(text))
        return text, line

    def elements(self, opener: bytes, closer: bytes) -> Iterator[None]:
        """Stops at the start of each."""
        self.expect(opener)
        if not self.takes(closer):
            yield
            while self.takes(b","):
                yield
            self.expect(closer)

    def _read_more(self) -> bool:
        if more := self._stream.read(BLOCK_BYTES):
            self._data, self._at = self._data[self._at :] + more, 0
        return bool(more)


def collect_json(stream: BinaryIO, collector: Collector) -> None:
    reader = _Reader(stream)
    while mark := reader.mark():
        if mark == b"[":
            _collect_items(reader, collector)
            collector.end_array()
        elif (text := reader.peek(BLOCK_BYTES)) and collector.add_object(text, reader.line):
            reader.skip(len(text))
        else:
            _collect_list(reader, collector)


def _collect_list(reader: _Reader, collector: Collector) -> None:
    rest: dict[str, Any] = {}
    for _ in reader.elements(b"{", b"}"):
        key = decoded(*reader.value())
        reader.expect(b":")
        if not isinstance(key, str) or key in rest:
            raise NotInPiecesError
        if key == "items":
            _collect_items(reader, collector)
        rest[key] = None if key == "items" else decoded(*reader.value())
    if "items" not in rest:
        raise NotInPiecesError
    collector.end_list(rest)


def _collect_items(reader: _Reader, collector: Collector) -> None:
    for _ in reader.elements(b"[", b"]"):
        collector.add_item(*reader.value(), is_verbatim=True)
        reader.take_alike_items(collector.add_if_item)
