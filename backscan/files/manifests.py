"""Kubernetes objects read from files and kept as JSON text, since decoded they are too large."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from backscan.errors import InputError
from backscan.files.documents import Document, documents_of, item_defaults, unlisted, values_in
from backscan.files.json_text import UNDECODABLE, decoded, envelope_of, start_lines
from backscan.files.sources import Source, blaming, find_sources
from backscan.limits import NESTING_DEPTH, OBJECT_BYTES
from backscan.objects import Json, dig

# Below this size, decoding and checking every value costs too little to avoid.
_LARGE_FILE_BYTES = 2**18
_ALL_BUT_OPENERS = bytes(set(range(256)) - set(b"{["))


class _Dump:
    """A large JSON list. Few runs ask for its line numbers, so they are counted on demand."""

    def __init__(self, data: bytes, items: list[msgspec.Raw]) -> None:
        self._data = data
        self._items = items

    @cached_property
    def lines(self) -> list[int]:
        return list(start_lines(self._data, self._items))


class Manifest(msgspec.Struct, gc=False):
    """One object. The fields here overrule those in `text` unless it `is_exact`."""

    api_version: str
    kind: str
    namespace: str
    name: str
    text: msgspec.Raw
    is_exact: bool
    file: str
    # Its line, or its index in `dump`.
    position: int
    dump: _Dump | None = None
    name_prefix: str = ""

    @property
    def line(self) -> int:
        return self.dump.lines[self.position] if self.dump else self.position

    def json(self) -> bytes:
        if self.is_exact:
            return bytes(self.text)
        fields = _FIELDS.decode(self.text)
        metadata = _FIELDS.decode(fields["metadata"]) | {"name": self.name}
        metadata.pop("managedFields", None)
        if self.namespace:
            metadata["namespace"] = self.namespace
        else:
            metadata.pop("namespace", None)
        head = {"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata}
        return msgspec.json.encode(head | fields | head)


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
_FIELDS: "msgspec.json.Decoder[dict[str, Any]]" = msgspec.json.Decoder(dict[str, msgspec.Raw])


def read_manifests(paths: Sequence[Path], passed_over: list[str]) -> list[Manifest]:
    """Raises InputError, also when the input is blank, as it is after a failed command in a pipe."""
    manifests: list[Manifest] = []
    is_blank = True
    for source in find_sources(paths, passed_over):
        with blaming(source.name):
            data = source.read()
            if len(data) >= _LARGE_FILE_BYTES and (dumped := _dumped(source, data)):
                manifests += dumped
                continue
            for parsed in values_in(source, data):
                is_blank = is_blank and not _is_empty_list(parsed.body)
                for document in documents_of(parsed, source, passed_over):
                    if document.named or _resembles_object(document.body):
                        manifests.append(manifest_of(document))
                    else:
                        passed_over.append(f"{document.place}: not a Kubernetes object")
    if paths and is_blank and not manifests:
        names = ", ".join(Source(path, named=True).name for path in paths)
        remedy = "give .yaml, .yml or .json manifests"
        raise InputError("holds no Kubernetes objects", file=names, remedy=remedy)
    return manifests


def _is_empty_list(body: Any) -> bool:
    return next(unlisted(Document(body)), None) is None


def _resembles_object(body: Any) -> bool:
    """Folders also hold values files and the settings of tools. Half an object is an error."""
    if not isinstance(body, dict):
        return False
    return bool(body.keys() & {"apiVersion", "kind"} and body.keys() & {"metadata", "spec", "data"})


def _dumped(source: Source, data: bytes) -> list[Manifest]:
    """The objects of a JSON list, decoding only their headers. Empty for any other text."""
    envelope = envelope_of(data)
    if envelope is None:
        return []
    name = envelope.metadata and envelope.metadata.name
    defaults = item_defaults(envelope.api_version, envelope.kind or "List", name)
    if defaults is None or not (envelope.kind or source.named):
        return []
    dump, file = _Dump(data, envelope.items), source.name
    manifests = []
    for index, text in enumerate(envelope.items):
        if (header := _sound_header(text)) is not None:
            metadata = header.metadata
            api_version = header.api_version or defaults.get("apiVersion")
            kind = header.kind or defaults.get("kind")
            if type(api_version) is str and api_version and kind and not kind.endswith("List"):
                exact = bool(header.api_version and header.kind and not metadata.managed_fields)
                names = api_version, kind, metadata.namespace, metadata.name
                manifests.append(Manifest(*names, text, exact, file, index, dump))
                continue
        manifests += _examined(text, defaults, file, dump.lines[index])
    return manifests


def _sound_header(text: msgspec.Raw) -> _Header | None:
    """None unless the object is plainly fit to be decoded later."""
    if len(text) > OBJECT_BYTES:
        return None
    try:
        header = _HEADER.decode(text)
        copy = bytes(text)
        if not copy.isascii() or len(copy.translate(None, _ALL_BUT_OPENERS)) > NESTING_DEPTH:
            decoded(text)
    except (*UNDECODABLE, InputError):
        return None
    name = header.metadata.name
    return header if name and "{{" not in name + header.metadata.namespace else None


def _examined(text: msgspec.Raw, defaults: Json, file: str, line: int) -> Iterator[Manifest]:
    item = decoded(text, line)
    whole = defaults | item if isinstance(item, dict) else item
    return map(manifest_of, unlisted(Document({"kind": "List", "items": [whole]}, file, line)))


def manifest_of(document: Document) -> Manifest:
    """Raises InputError unless the document is an object that can be named."""
    body = document.body
    try:
        if not isinstance(body, dict):
            raise InputError("is not a Kubernetes object")
        api_version, kind = _required(body, "apiVersion"), _required(body, "kind")
        for path in (["metadata"], ["metadata", "labels"], ["metadata", "annotations"]):
            if not isinstance(dig(body, *path), dict | None):
                raise InputError("must be a mapping", field=".".join(path))
        namespace, prefix = (_text(body, "metadata", key) for key in ("namespace", "generateName"))
        name = (_text if prefix else _required)(body, "metadata", "name")
        text = msgspec.Raw(msgspec.json.encode(body))
        if len(text) > OBJECT_BYTES:
            raise InputError(f"is an object larger than {OBJECT_BYTES // 2**20} MiB")
    except InputError as error:
        error.file, error.line = document.file, document.line
        raise
    exact = "managedFields" not in body["metadata"]
    names = api_version, kind, namespace, name
    return Manifest(*names, text, exact, document.file, document.line, name_prefix=prefix)


def _text(body: Json, *path: str) -> str:
    value = dig(body, *path)
    if not isinstance(value, str | None):
        raise InputError("must be text", field=".".join(path), remedy="put it in quotes")
    if value and "{{" in value:
        remedy = "render it first (helm template)"
        raise InputError("looks like an unrendered template", field=".".join(path), remedy=remedy)
    return value or ""


def _required(body: Json, *path: str) -> str:
    if value := _text(body, *path):
        return value
    raise InputError("is missing", field=".".join(path), remedy="every Kubernetes object has one")
