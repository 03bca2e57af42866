"""Makes manifests of a large file's pieces, decoding only a small header of each object."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec

from backscan.errors import InputError
from backscan.files.documents import TOOLS, Document, item_defaults, unlisted
from backscan.files.json_text import UNDECODABLE, decoded
from backscan.files.manifest_store import ManifestStore
from backscan.files.manifests import (
    API_VERSION,
    KIND,
    Manifest,
    is_wanted,
    manifest_of,
    manifests_of,
)
from backscan.files.parsed import Parsed, check_object_size
from backscan.files.sources import Source
from backscan.limits import NESTING_DEPTH, OBJECT_BYTES
from backscan.objects import Json, api_group, dig
from backscan.spool import Spool

_ALL_BUT_MARKS = bytes(set(range(256)) - set(b'{[]}"'))
_INNERMOST = re.compile(rb"\{\}|\[\]")


class NotInPiecesError(Exception):
    """The file has to be read as a whole, be it only to say what is wrong with it."""


class _AnyMapping(msgspec.Struct, gc=False):
    pass


class _Metadata(msgspec.Struct, rename="camel", gc=False):
    name: str
    namespace: str = ""
    uid: str | None = None
    labels: _AnyMapping | None = None
    annotations: _AnyMapping | None = None
    managed_fields: msgspec.Raw = msgspec.Raw()


class _Header(msgspec.Struct, rename="camel", gc=False):
    metadata: _Metadata
    api_version: str = ""
    kind: str = ""


_HEADER = msgspec.json.Decoder(_Header)


class Collector:
    def __init__(self, source: Source, spool: Spool) -> None:
        self.store = ManifestStore(spool)
        self.passed_over: list[str] = []
        self._source, self._file = source, source.name
        # Items that cannot be understood before the list's own kind, which can come last, and
        # those that follow them.
        self._waiting = ManifestStore(spool)
        self._has_plain_item = False

    def add_object(self, text: bytes, line: int) -> bool:
        """False, with nothing added, unless the text is plainly one object in JSON."""
        if manifest := self._plain(_sound_header(text), text, {}, line, True):
            self.store.add(manifest)
        return manifest is not None

    def add_document(self, parsed: Parsed) -> None:
        for manifest in manifests_of(parsed, self._source, self.passed_over):
            self.store.add(manifest)

    def add_item(self, text: bytes, line: int, *, is_verbatim: bool) -> None:
        self._add_item(_sound_header(text), text, line, is_verbatim)

    def add_if_item(self, text: bytes, line: int) -> bool:
        """For text that may have been cut at a wrong place."""
        if header := _sound_header(text):
            self._add_item(header, text, line, True)
        return header is not None

    def end_list(self, rest: Any) -> None:
        """`rest` is the list without its items."""
        name = dig(rest, "metadata", "name")
        defaults = item_defaults(dig(rest, "apiVersion"), dig(rest, "kind"), name)
        if defaults is None:
            raise NotInPiecesError
        for item in self._waiting:
            for manifest in self._examined(item, defaults):
                self.store.add(manifest)
        self._waiting, self._has_plain_item = ManifestStore(self.store.spool), False

    def end_array(self) -> None:
        if not self._has_plain_item:
            raise NotInPiecesError
        self.end_list({"kind": "List"})

    def _add_item(self, header: _Header | None, text: bytes, line: int, is_verbatim: bool) -> None:
        if manifest := self._plain(header, text, {}, line, is_verbatim):
            self._has_plain_item = True
        if manifest and not self._waiting.blocks:
            self.store.add(manifest)
        else:
            self._waiting.add(Manifest("", "", "", "", "", text, False, "", line, is_verbatim))

    def _plain(
        self, header: _Header | None, text: bytes, defaults: Json, line: int, is_verbatim: bool
    ) -> Manifest | None:
        if header is None:
            return None
        api_version = header.api_version or defaults.get("apiVersion")
        kind, metadata = header.kind or defaults.get("kind", ""), header.metadata
        if not isinstance(api_version, str) or not _is_sound_kind(api_version, kind):
            return None
        is_exact = bool(header.api_version and header.kind and not metadata.managed_fields)
        names = api_version, kind, metadata.namespace, metadata.name, metadata.uid or ""
        return Manifest(*names, text, is_exact, self._file, line, is_verbatim)

    def _examined(self, item: Manifest, defaults: Json) -> Iterator[Manifest]:
        text, line = item.text, item.line
        if manifest := self._plain(_sound_header(text), text, defaults, line, item.is_verbatim):
            return iter([manifest])
        check_object_size(len(text), line)
        body = decoded(text, line)
        items = [defaults | body if isinstance(body, dict) else body]
        documents = unlisted(Document({"kind": "List", "items": items}, self._file, line))
        return map(manifest_of, filter(self._is_wanted, documents))

    def _is_wanted(self, document: Document) -> bool:
        return is_wanted(document._replace(named=self._source.named), self.passed_over)


def _sound_header(text: bytes) -> _Header | None:
    """None unless the object is plainly fit to be decoded later."""
    if len(text) > OBJECT_BYTES:
        return None
    try:
        header = _HEADER.decode(text)
        # Skipping over a value checks neither its encoding nor its depth.
        if not text.isascii() or _may_be_too_deep(text):
            decoded(text)
    except (*UNDECODABLE, InputError):
        return None
    name = header.metadata.name
    return header if name and "{{" not in name + header.metadata.namespace else None


def _may_be_too_deep(text: bytes) -> bool:
    # Taking a byte out is the quickest way to count it.
    if len(text) - len(text.replace(b"{", b"").replace(b"[", b"")) <= NESTING_DEPTH:
        return False
    if b"\\" in text:
        return True
    # With no escapes, a pair of quotes that stand together has no bracket between them.
    marks = text.translate(None, _ALL_BUT_MARKS).replace(b'""', b"")
    # Taking out the innermost pairs lowers the depth by one at most.
    return b'"' in marks or len(_INNERMOST.sub(b"", marks)) // 2 >= NESTING_DEPTH


@lru_cache(maxsize=1024)
def _is_sound_kind(api_version: str, kind: str) -> bool:
    is_sound = API_VERSION.fullmatch(api_version) and KIND.fullmatch(kind)
    return bool(is_sound) and not kind.endswith("List") and api_group(api_version) not in TOOLS
