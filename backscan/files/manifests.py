"""A Kubernetes object from a file, kept as JSON text: decoded, it is several times larger."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from backscan.errors import InputError
from backscan.files.documents import Document, documents_of
from backscan.files.parsed import Parsed, check_object_size
from backscan.files.sources import Source
from backscan.files.yaml_text import TEMPLATE
from backscan.objects import Json, dig

API_VERSION = re.compile(r"[^/\s]+(?:/[^/\s]+)?")
KIND = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
_FIELDS: "msgspec.json.Decoder[dict[str, Any]]" = msgspec.json.Decoder(dict[str, msgspec.Raw])


class Manifest(msgspec.Struct, array_like=True, gc=False):
    """One object. The fields here overrule those in `text` unless it `is_exact`."""

    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str
    text: bytes
    is_exact: bool
    file: str
    line: int
    # `text` is as the file has it, line for line.
    is_verbatim: bool = False
    name_prefix: str = ""

    def json(self) -> bytes:
        if self.is_exact:
            return self.text
        fields = _FIELDS.decode(self.text)
        metadata = _FIELDS.decode(fields["metadata"]) | {"name": self.name}
        metadata.pop("managedFields", None)
        if self.namespace:
            metadata["namespace"] = self.namespace
        else:
            metadata.pop("namespace", None)
        head = {"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata}
        return msgspec.json.encode(head | fields | head)


def manifests_of(parsed: Parsed, source: Source, passed_over: list[str]) -> Iterator[Manifest]:
    for document in documents_of(parsed, source, passed_over):
        if is_wanted(document, passed_over):
            yield manifest_of(document)


def is_wanted(document: Document, passed_over: list[str]) -> bool:
    """Folders also hold values files and the settings of tools. Half an object is an error."""
    keys = set(document.body) if isinstance(document.body, dict) else set()
    if document.named or (keys & {"apiVersion", "kind"} and keys & {"metadata", "spec", "data"}):
        return True
    passed_over.append(f"{document.place}: not a Kubernetes object")
    return False


def manifest_of(document: Document) -> Manifest:
    """Raises InputError unless the document is an object that can be named."""
    body = document.body
    try:
        if not isinstance(body, dict):
            remedy = "write `key: value` pairs, with an ordinary space after each colon"
            raise InputError("is not a Kubernetes object", remedy=remedy)
        api_version, kind = _required(body, "apiVersion"), _required(body, "kind")
        if not API_VERSION.fullmatch(api_version):
            raise InputError("must look like v1 or apps/v1", field="apiVersion")
        if not KIND.fullmatch(kind):
            raise InputError("must be one word of plain letters, such as Pod", field="kind")
        for path in (["metadata"], ["metadata", "labels"], ["metadata", "annotations"]):
            if not isinstance(dig(body, *path), dict | None):
                raise InputError("must be a mapping", field=".".join(path))
        namespace, prefix = (_text(body, "metadata", key) for key in ("namespace", "generateName"))
        name = (_text if prefix else _required)(body, "metadata", "name")
        text = msgspec.json.encode(body)
        check_object_size(len(text))
    except InputError as error:
        error.file, error.line = document.file, document.line
        raise
    exact = "managedFields" not in body["metadata"]
    names = api_version, kind, namespace, name, str(body["metadata"].get("uid") or "")
    return Manifest(*names, text, exact, document.file, document.line, name_prefix=prefix)


def _text(body: Json, *path: str) -> str:
    value = dig(body, *path)
    if not isinstance(value, str | None):
        raise InputError("must be text", field=".".join(path), remedy="put it in quotes")
    if value and "{{" in value:
        remedy = "render it first (helm template)"
        raise InputError(TEMPLATE, field=".".join(path), remedy=remedy)
    return value or ""


def _required(body: Json, *path: str) -> str:
    if value := _text(body, *path):
        return value
    raise InputError("is missing", field=".".join(path), remedy="every Kubernetes object has one")
