"""Makes manifests of a large file's pieces, decoding only a small header of each object."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from backscan.errors import InputError
from backscan.files.documents import TOOLS, Document, item_defaults, unlisted
from backscan.files.json_text import UNDECODABLE, decoded
from backscan.files.manifests import (
    API_VERSION,
    KIND,
    Manifest,
    ManifestTexts,
    is_wanted,
    manifest_of,
    manifests_of,
)
from backscan.files.packed_texts import PackedTexts
from backscan.files.parsed import Parsed, check_object_size
from backscan.files.sources import Source
from backscan.limits import NESTING_DEPTH, OBJECT_BYTES
from backscan.objects import Json, api_group, dig

_ALL_BUT_OPENERS = bytes(set(range(256)) - set(b"{["))


class NotInPiecesError(Exception):
    """The file has to be read as a whole, be it only to say what is wrong with it."""


class _AnyMapping(msgspec.Struct, gc=False):
    pass


class _Metadata(msgspec.Struct, rename="camel", gc=False):
    name: str
    namespace: str = ""
    labels: _AnyMapping | None = None
    annotations: _AnyMapping | None = None
    managed_fields: msgspec.Raw = msgspec.Raw()


class _Header(msgspec.Struct, rename="camel", gc=False):
    metadata: _Metadata
    api_version: str = ""
    kind: str = ""


class _Waiting(NamedTuple):
    """An item that cannot be understood before the list's own kind, which can come last."""

    place: int
    line: int
    is_verbatim: bool


_HEADER = msgspec.json.Decoder(_Header)


class Collector:
    def __init__(self, source: Source, texts: ManifestTexts) -> None:
        self.manifests: list[Manifest] = []
        self.passed_over: list[str] = []
        self._source, self._file, self._texts = source, source.name, texts
        self._items: list[Manifest | _Waiting] = []
        self._waiting = PackedTexts()

    def add_object(self, text: bytes, line: int) -> bool:
        """False, with nothing added, unless the text is plainly one object in JSON."""
        if manifest := self._plain(text, {}, line, is_verbatim=True):
            self.manifests.append(manifest)
        return manifest is not None

    def add_document(self, parsed: Parsed) -> None:
        found = manifests_of(parsed, self._source, self.passed_over)
        self.manifests += map(self._texts.keep, found)

    def add_item(self, text: bytes, line: int, *, is_verbatim: bool) -> None:
        manifest = self._plain(text, {}, line, is_verbatim=is_verbatim)
        self._items.append(manifest or _Waiting(self._waiting.add(text), line, is_verbatim))

    def end_list(self, rest: Any) -> None:
        """`rest` is the list without its items."""
        name = dig(rest, "metadata", "name")
        defaults = item_defaults(dig(rest, "apiVersion"), dig(rest, "kind"), name)
        if defaults is None:
            raise NotInPiecesError
        for item in self._items:
            self.manifests += (
                self._examined(item, defaults) if isinstance(item, _Waiting) else [item]
            )
        self._items, self._waiting = [], PackedTexts()

    def end_array(self) -> None:
        if all(isinstance(each, _Waiting) for each in self._items):
            raise NotInPiecesError
        self.end_list({"kind": "List"})

    def _plain(
        self, text: bytes, defaults: Json, line: int, *, is_verbatim: bool
    ) -> Manifest | None:
        header = _sound_header(text)
        if header is None or (names := _kind_of(header, defaults)) is None:
            return None
        metadata, texts = header.metadata, self._texts[names]
        is_exact = bool(header.api_version and header.kind and not metadata.managed_fields)
        identity = *names, metadata.namespace, metadata.name
        return Manifest(*identity, texts, texts.add(text), is_exact, self._file, line, is_verbatim)

    def _examined(self, item: _Waiting, defaults: Json) -> Iterator[Manifest]:
        text, line = self._waiting[item.place], item.line
        if manifest := self._plain(text, defaults, line, is_verbatim=item.is_verbatim):
            return iter([manifest])
        check_object_size(len(text), line)
        body = decoded(text, line)
        items = [defaults | body if isinstance(body, dict) else body]
        documents = unlisted(Document({"kind": "List", "items": items}, self._file, line))
        return map(self._texts.keep, map(manifest_of, filter(self._is_wanted, documents)))

    def _is_wanted(self, document: Document) -> bool:
        return is_wanted(document._replace(named=self._source.named), self.passed_over)


def _sound_header(text: bytes) -> _Header | None:
    """None unless the object is plainly fit to be decoded later."""
    if len(text) > OBJECT_BYTES:
        return None
    try:
        header = _HEADER.decode(text)
        # Skipping over a value checks neither its encoding nor its depth.
        if not text.isascii() or len(text.translate(None, _ALL_BUT_OPENERS)) > NESTING_DEPTH:
            decoded(text)
    except (*UNDECODABLE, InputError):
        return None
    name = header.metadata.name
    return header if name and "{{" not in name + header.metadata.namespace else None


def _kind_of(header: _Header, defaults: Json) -> tuple[str, str] | None:
    api_version = header.api_version or defaults.get("apiVersion")
    kind = header.kind or defaults.get("kind", "")
    return _sound_kind(api_version, kind) if isinstance(api_version, str) else None


@lru_cache(maxsize=1024)
def _sound_kind(api_version: str, kind: str) -> tuple[str, str] | None:
    is_sound = API_VERSION.fullmatch(api_version) and KIND.fullmatch(kind)
    is_object = not kind.endswith("List") and api_group(api_version) not in TOOLS
    return (api_version, kind) if is_sound and is_object else None
