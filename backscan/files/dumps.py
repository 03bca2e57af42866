"""Takes a large JSON list apart, decoding only a small header of each object."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, repeat

import msgspec

from backscan.errors import InputError
from backscan.files.documents import Document, item_defaults, unlisted
from backscan.files.json_text import UNDECODABLE, LazyLines, decoded, envelopes_of
from backscan.files.manifests import API_VERSION, KIND, Manifest, manifest_of
from backscan.files.parsed import check_object_size
from backscan.files.sources import Source
from backscan.limits import NESTING_DEPTH, OBJECT_BYTES
from backscan.objects import Json

_ALL_BUT_OPENERS = bytes(set(range(256)) - set(b"{["))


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


_HEADER = msgspec.json.Decoder(_Header)


def dumped_manifests(source: Source, data: bytes) -> list[Manifest]:
    """Empty unless the text is JSON lists of objects. Raises InputError."""
    texts: list[msgspec.Raw] = []
    implied: list[Iterator[Json]] = []
    for envelope in envelopes_of(data):
        name = envelope.metadata and envelope.metadata.name
        defaults = item_defaults(envelope.api_version, envelope.kind, name)
        if defaults is None:
            return []
        texts += envelope.items
        implied.append(repeat(defaults, len(envelope.items)))
    dump, file = LazyLines(data, texts), source.name
    manifests: list[Manifest] = []
    for index, (text, defaults) in enumerate(zip(texts, chain(*implied), strict=True)):
        header = _sound_header(text)
        if header is None or (names := _kind_of(header, defaults)) is None:
            manifests += _examined(text, defaults, file, dump.lines[index])
            continue
        metadata = header.metadata
        exact = bool(header.api_version and header.kind and not metadata.managed_fields)
        manifests.append(
            Manifest(*names, metadata.namespace, metadata.name, text, exact, file, index, dump)
        )
    return manifests


def _sound_header(text: msgspec.Raw) -> _Header | None:
    """None unless the object is plainly fit to be decoded later."""
    if len(text) > OBJECT_BYTES:
        return None
    try:
        header = _HEADER.decode(text)
        copy = bytes(text)
        # Skipping over a value checks neither its encoding nor its depth.
        if not copy.isascii() or len(copy.translate(None, _ALL_BUT_OPENERS)) > NESTING_DEPTH:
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
    return (api_version, kind) if is_sound and not kind.endswith("List") else None


def _examined(text: msgspec.Raw, defaults: Json, file: str, line: int) -> Iterator[Manifest]:
    check_object_size(len(text), line)
    item = decoded(text, line)
    whole = defaults | item if isinstance(item, dict) else item
    return map(manifest_of, unlisted(Document({"kind": "List", "items": [whole]}, file, line)))
