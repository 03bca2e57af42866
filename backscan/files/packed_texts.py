"""JSON texts kept compressed, which makes a cluster's objects some fifteen times smaller."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache

import zstandard

# No JSON text holds this byte.
_SEPARATOR = b"\0"
_BLOCK_BYTES = 2**17


def pack(texts: Sequence[bytes]) -> bytes:
    # The library's result keeps the room of the uncompressed text, which a copy does not.
    return bytes(memoryview(zstandard.compress(_SEPARATOR.join(texts), 1)))


def unpack(packed: bytes) -> list[bytes]:
    return zstandard.decompress(packed).split(_SEPARATOR)


_recently_unpacked = lru_cache(maxsize=8)(unpack)


class PackedTexts:
    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        # The index of each block's first text, and of the first that is not packed yet.
        self._starts = [0]
        self._latest: list[bytes] = []
        self._latest_bytes = 0

    def add(self, text: bytes) -> int:
        """Returns its index."""
        index = self._starts[-1] + len(self._latest)
        self._latest.append(text)
        self._latest_bytes += len(text)
        if self._latest_bytes >= _BLOCK_BYTES:
            self._blocks.append(pack(self._latest))
            self._starts.append(index + 1)
            self._latest, self._latest_bytes = [], 0
        return index

    def __getitem__(self, index: int) -> bytes:
        block = bisect_right(self._starts, index) - 1
        is_packed = block < len(self._blocks)
        texts = _recently_unpacked(self._blocks[block]) if is_packed else self._latest
        return texts[index - self._starts[block]]
