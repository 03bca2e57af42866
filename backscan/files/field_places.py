"""Finds the file and line of a field of an object, going back through Helm's comments."""

import io
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from backscan.errors import InputError
from backscan.files.content import Content
from backscan.files.layout import Node, first_mapping
from backscan.files.manifests import Manifest
from backscan.files.sources import Source
from backscan.values.read_sets import ReadSet

_HELM_SOURCE = re.compile(rb"^# Source: (\S[^\r\n]*)", re.MULTILINE)


class Place(NamedTuple):
    file: str
    line: int


class _Text(NamedTuple):
    data: bytes
    line_starts: list[int]

    def line(self, number: int) -> bytes:
        return self.data[slice(*self.line_starts[number - 1 : number + 1])]


class FieldPlaces:
    def __init__(self, streams: Mapping[str, Content]) -> None:
        self._streams = streams
        self._text = lru_cache(maxsize=256)(_read_text)
        self._layout = lru_cache(maxsize=8)(self._lay_out)
        self._template = lru_cache(maxsize=None)(_template_file)

    def place(
        self, manifest: Manifest, steps: Sequence[str], container: str, reads: ReadSet | None
    ) -> Place:
        """The last of the steps that is written, and below that the deepest field in `reads`."""
        if manifest.is_verbatim:
            node = first_mapping(io.BytesIO(manifest.text))
            return Place(manifest.file, manifest.line + _line(node, steps, container, reads))
        stream = self._streams.get(manifest.file)
        text = self._text(manifest.file, stream)
        if not 0 < manifest.line < len(text.line_starts):
            return Place(manifest.file, manifest.line)
        node = self._layout(manifest.file, stream, manifest.line)
        line = manifest.line + _line(node, steps, container, reads)
        return self._in_template(text, manifest.line, line) or Place(manifest.file, line)

    def _lay_out(self, file: str, stream: Content | None, line: int) -> Node | None:
        data, line_starts = self._text(file, stream)
        reader = io.BytesIO(data)
        reader.seek(line_starts[line - 1])
        return first_mapping(reader)

    def _in_template(self, text: _Text, first_line: int, line: int) -> Place | None:
        """The template's own line if only one fits, else that in what it rendered."""
        start = text.line_starts[first_line - 1]
        document = text.data.rfind(b"\n---", 0, start) + 1
        source = _HELM_SOURCE.search(text.data, document, start)
        if source is None:
            return None
        file = self._template(source[1].decode(errors="replace").strip())
        rendered_line = line - first_line + text.data.count(b"\n", source.end(), start)
        template = self._text(file, None)
        lines = [each.strip() for each in template.data.splitlines()]
        wanted = text.line(line).strip() if line < len(text.line_starts) else b""
        for alike in (wanted, wanted.partition(b":")[0] + b":"):
            fitting = [at for at, each in enumerate(lines, 1) if each.startswith(alike)]
            if len(fitting) == 1:
                return Place(file, fitting[0])
        return Place(file, min(rendered_line, len(lines) or rendered_line))


def _read_text(file: str, stream: Content | None) -> _Text:
    source = Source(Path(file), named=True)
    try:
        data = stream.read() if stream else source.read() if source.is_file else b""
    except (InputError, OSError):
        data = b""
    return _Text(data, list(accumulate(map(len, data.splitlines(keepends=True)), initial=0)))


def _template_file(named: str) -> str:
    """Helm starts the path with the chart's name, wherever its folder is."""
    inside = named.partition("/")[2]
    if named.startswith("/") or ".." in named.split("/"):
        return named.replace("..", "").lstrip("/")
    try:
        folders = [Path(), *(each for each in Path().iterdir() if each.is_dir())]
        found = [path for each in folders if (path := each / named).is_file()]
        charts = [path for each in folders if (path := each / inside).is_file()]
    except (OSError, ValueError):
        return named
    fitting = found or charts
    return fitting[0].as_posix() if len(fitting) == 1 else named


def _line(node: Node | None, steps: Sequence[str], container: str, reads: ReadSet | None) -> int:
    """Counted from the object's first line."""
    line, rest = 0, list(steps)
    while node and rest:
        # A key such as app.kubernetes.io/name is several steps.
        found = ((n, node.position("/".join(rest[:n]))) for n in range(len(rest), 0, -1))
        taken, position = next((each for each in found if each[1] is not None), (0, None))
        if node.kind == "sequence" and container:
            # An overlay can have put the containers in another order.
            position, taken, container = _named(node, container), 1, ""
        if position is None:
            return line
        line = (node.keys or node.values)[position].line
        if reads and node.kind == "mapping":
            reads = reads.fields.get("/".join(rest[:taken]))
        node, rest = node.values[position], rest[taken:]
    return _deepest(node, reads, line)[1] if node and reads else line


def _named(containers: Node, name: str) -> int | None:
    for position, each in enumerate(containers.values):
        if (at := each.position("name")) is not None and each.values[at].text == name:
            return position
    return None


def _deepest(node: Node, reads: ReadSet, line: int) -> tuple[int, int]:
    """How many keys further down, and on which line. A name is only read to be quoted."""
    if node.kind == "sequence":
        below = [_deepest(each, reads, each.line) for each in node.values]
    else:
        below = [
            (depth + 1, found)
            for name, key, value in zip(node.names, node.keys, node.values, strict=True)
            if name in reads.fields and name not in ("name", "namespace", "kind", "apiVersion")
            for depth, found in [_deepest(value, reads.fields[name], key.line)]
        ]
    return max(below, key=lambda each: each[0], default=(0, line))
