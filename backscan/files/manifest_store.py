"""The objects of files by apiVersion and kind, in blocks that need not stay in memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

import msgspec

from backscan.files.content import Content
from backscan.files.manifests import Manifest
from backscan.spool import Spool, Spooled

# Reading one object costs as much as reading its block.
_BLOCK_BYTES = 2**17
_BLOCK_OBJECTS = 50

_decode = msgspec.msgpack.Decoder(list[Manifest]).decode


class Block:
    __slots__ = ("_held", "_namespaces", "_spooled", "count", "size")

    def __init__(self) -> None:
        self._held: list[Manifest] = []
        self._spooled: Spooled | None = None
        self._namespaces: tuple[str, ...] = ()
        self.count = self.size = 0

    def manifests(self) -> list[Manifest]:
        """After changing any, pass them to `keep`."""
        return _recently_read(self._spooled) if self._spooled else self._held

    def may_hold(self, namespace: str) -> bool:
        return not self._spooled or namespace in self._namespaces

    def keep(self, manifests: list[Manifest], spool: Spool | None) -> None:
        if spool:
            self._held, self._spooled = [], spool.keep(msgspec.msgpack.encode(manifests))
            self._namespaces = tuple({each.namespace for each in manifests})


@lru_cache(maxsize=8)
def _recently_read(spooled: Spooled) -> list[Manifest]:
    return _decode(spooled())


class ManifestStore:
    """Without a spool, it holds the very manifests that it is given."""

    def __init__(self, spool: Spool | None = None, manifests: Iterable[Manifest] = ()) -> None:
        self.spool = spool
        self.blocks: dict[tuple[str, str], list[Block]] = defaultdict(list)
        # By name, all that was read of each stream, since that cannot be read again.
        self.streams: dict[str, Content] = {}
        self._open: dict[tuple[str, str], Block] = {}
        for manifest in manifests:
            self.add(manifest)

    def __iter__(self) -> Iterator[Manifest]:
        for key in self.blocks:
            yield from self.of(*key)

    def of(self, api_version: str, kind: str) -> Iterator[Manifest]:
        for block in self.blocks.get((api_version, kind), ()):
            yield from block.manifests()

    def add(self, manifest: Manifest) -> None:
        key = manifest.api_version, manifest.kind
        if (block := self._open.get(key)) is None:
            self.blocks[key].append(block := self._open.setdefault(key, Block()))
        block.manifests().append(manifest)
        block.count += 1
        block.size += len(manifest.text)
        if block.size >= _BLOCK_BYTES or block.count == _BLOCK_OBJECTS:
            self._close(key)

    def extend(self, other: "ManifestStore") -> None:
        for key, blocks in other.blocks.items():
            self._close(key)
            other._close(key)
            self.blocks[key] += blocks

    def _close(self, key: tuple[str, str]) -> None:
        if block := self._open.pop(key, None):
            block.keep(block.manifests(), self.spool)
