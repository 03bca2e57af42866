"""A source's text in UTF-8, to be read piece by piece and more than once."""

import codecs
import io
import json
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, BinaryIO

from backscan.files.sources import Source
from backscan.spool import Spool, Spooled

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


class Content:
    """A stream, or a file in another encoding, is spooled."""

    def __init__(self, source: Source, spool: Spool) -> None:
        self._source, self._spool = source, spool
        self._spooled: list[Spooled] | None = None
        blocks = source.blocks()
        self.start = next(blocks, b"")
        encoding = json.detect_encoding(self.start)
        if encoding != "utf-8":
            self._keep(map(str.encode, codecs.iterdecode(chain([self.start], blocks), encoding)))
        elif not source.is_file:
            self._keep(chain([self.start], blocks))

    def open(self) -> BinaryIO:
        if self._spooled is None:
            return self._source.path.open("rb")
        return io.BufferedReader(_Joined(read() for read in self._spooled))

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def _keep(self, blocks: Iterator[bytes]) -> None:
        self.start = next(blocks, b"")
        self._spooled = [self._spool.keep(each) for each in chain([self.start], blocks) if each]


class _Joined(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._block = blocks, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if length := self._block.readinto(buffer):
            return length
        self._block = io.BytesIO(next(self._blocks, b""))
        return self._block.readinto(buffer)
