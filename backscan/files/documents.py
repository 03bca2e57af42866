"""The documents in files and folders, with lists of objects taken apart."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

from backscan.errors import InputError
from backscan.files.json_text import json_values, split_values
from backscan.files.parsed import Parsed
from backscan.files.sources import Source, blaming, find_sources
from backscan.files.yaml_text import yaml_values
from backscan.objects import Json, dig

starts_as_json = re.compile(rb"\s*(?:[{\[]|//)").match
_SURELY_JSON = re.compile(rb'\s*\{\s*"')
TOOLS = {
    "kustomize.config.k8s.io": "a kustomization",
    "cli.kyverno.io": "a Kyverno CLI test file",
    "chainsaw.kyverno.io": "a Chainsaw test file",
}


class Document(NamedTuple):
    body: Any
    file: str = ""
    line: int = 0
    # Its file was named directly, not found in a folder.
    named: bool = True

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Reading(NamedTuple):
    documents: list[Document]
    # Each as "place: reason".
    passed_over: list[str]


def read_documents(paths: Sequence[Path]) -> Reading:
    """Reads files, folders and `-` for standard input. Raises InputError."""
    reading = Reading([], [])
    for source in find_sources(paths, reading.passed_over):
        with blaming(source.name):
            for parsed in values_in(source, source.read()):
                reading.documents.extend(documents_of(parsed, source, reading.passed_over))
    return reading


def values_in(source: Source, data: bytes) -> Iterator[Parsed]:
    """As in kubectl, the content decides the format, and what is not JSON may still be YAML."""
    if not starts_as_json(data):
        return yaml_values(data)
    try:
        return json_values(data, split_values(data))
    except InputError:
        is_meant_as_json = source.path.suffix.lower() == ".json" or _SURELY_JSON.match(data)
        if is_meant_as_json and b"\n---" not in data:
            raise
    return yaml_values(data)


def is_json(data: bytes) -> bool:
    """Whether `values_in` reads it as JSON."""
    try:
        return bool(starts_as_json(data) and split_values(data))
    except InputError:
        return False


def documents_of(parsed: Parsed, source: Source, passed_over: list[str]) -> Iterator[Document]:
    document = Document(parsed.body, source.name, parsed.line, source.named)
    if tool := _tool_of(parsed.body, source.path):
        passed_over.append(f"{document.place}: {tool}")
    else:
        yield from unlisted(document, parsed.item_lines)


def _tool_of(body: Any, path: Path) -> str:
    """By content first, since Flux's own Kustomization objects live in files of the same name."""
    api_version = dig(body, "apiVersion")
    if not api_version and path.stem.lower() == "kustomization":
        return "a kustomization"
    return TOOLS.get(str(api_version).partition("/")[0], "")


def item_defaults(api_version: Any, kind: Any, name: Any) -> Json | None:
    """What the items of such a list may leave out. None if it is no list: a kind of object can
    end in List too, but then it has a name."""
    if kind == "List":
        return {}
    if isinstance(kind, str) and kind.endswith("List") and not name:
        return {"apiVersion": api_version, "kind": kind.removesuffix("List")}
    return None


def unlisted(document: Document, item_lines: Sequence[int] = ()) -> Iterator[Document]:
    """The document itself, or each object in it if it is a list of objects."""
    body = document.body
    if isinstance(body, list) and (not body or any(dig(each, "metadata") for each in body)):
        body = {"kind": "List", "items": body}
    name = dig(body, "metadata", "name")
    defaults = item_defaults(dig(body, "apiVersion"), dig(body, "kind"), name)
    if defaults is None or (defaults and "items" not in body):
        yield document
        return
    items = body.get("items") or []
    if not isinstance(items, list):
        raise InputError("must be a list", file=document.file, line=document.line, field="items")
    lines: Iterable[int] = item_lines or repeat(document.line)
    for item, line in zip(items, lines, strict=False):
        if item is not None:
            whole = defaults | item if isinstance(item, dict) else item
            yield from unlisted(document._replace(body=whole, line=line))
