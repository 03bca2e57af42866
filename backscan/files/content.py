"""A source's text in UTF-8, to be read piece by piece and more than once."""

import codecs
import io
import json
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

import zstandard

from backscan.files.sources import Source


class Content:
    """A stream, or a file in another encoding, is kept in memory, compressed.

    It goes to no temporary file, since it can hold Secrets.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._packed: bytes | None = None
        blocks = source.blocks()
        self.start = next(blocks, b"")
        encoding = json.detect_encoding(self.start)
        if encoding != "utf-8":
            self._keep(map(str.encode, codecs.iterdecode(chain([self.start], blocks), encoding)))
        elif not source.is_file:
            self._keep(chain([self.start], blocks))

    def open(self) -> BinaryIO:
        if self._packed is None:
            return self._source.path.open("rb")
        reader = zstandard.ZstdDecompressor().stream_reader(self._packed)
        return io.BufferedReader(reader)

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def _keep(self, blocks: Iterator[bytes]) -> None:
        compressor = zstandard.ZstdCompressor(1).compressobj()
        self.start = next(blocks, b"")
        pieces = map(compressor.compress, chain([self.start], blocks))
        self._packed = b"".join(pieces) + compressor.flush()
