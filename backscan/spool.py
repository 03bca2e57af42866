"""Keeps blocks of bytes for later: compressed, and past a size in a temporary file.

The file has no name. Since objects can hold Secrets, it is also encrypted, with a key that only
this process has. Where no such file can be written, the blocks stay in memory.
"""

import os
import tempfile
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import zstandard

# Gives a block back, also in a forked child.
Spooled = Callable[[], bytes]

_MEMORY_BYTES = 8 * 2**20
_NONCE_BYTES = 12


class Spool:
    def __init__(self) -> None:
        self._compress = zstandard.ZstdCompressor(1).compress
        self._bytes_in_memory = 0
        self._file: _EncryptedFile | None = None

    def keep(self, block: bytes) -> Spooled:
        packed = self._compress(block)
        if self._bytes_in_memory + len(packed) > _MEMORY_BYTES and os.name == "posix":
            with suppress(OSError):
                self._file = self._file or _EncryptedFile()
                return partial(self._file.read, *self._file.append(packed))
        self._bytes_in_memory += len(packed)
        # The library's result keeps the room of the uncompressed block, which a copy does not.
        return partial(zstandard.decompress, bytes(memoryview(packed)))


class _EncryptedFile:
    def __init__(self) -> None:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        self._cipher = AESGCM(AESGCM.generate_key(256))
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._size = 0
        weakref.finalize(self, self._file.close)

    def append(self, packed: bytes) -> tuple[int, int]:
        """Returns the offset and the length. Each offset is a nonce, and is never used again."""
        offset = self._size
        sealed = self._cipher.encrypt(offset.to_bytes(_NONCE_BYTES), packed, None)
        self._size += len(sealed)
        if os.pwrite(self._file.fileno(), sealed, offset) < len(sealed):
            raise OSError("the disk is full")
        return offset, len(sealed)

    def read(self, offset: int, length: int) -> bytes:
        sealed = os.pread(self._file.fileno(), length, offset)
        return zstandard.decompress(
            self._cipher.decrypt(offset.to_bytes(_NONCE_BYTES), sealed, None)
        )
