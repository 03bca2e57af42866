"""A file of objects, and its bytes once some of those objects have changed."""

import codecs
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from backscan.errors import InputError
from backscan.files.documents import is_json, item_defaults, values_in
from backscan.files.layout import Node, json_layout, yaml_layout
from backscan.files.sources import Source, as_utf8
from backscan.fixing.splices import Splice, Splicer
from backscan.fixing.writing_style import WritingStyle
from backscan.objects import Json, dig
from backscan.values.equality import json_equal

# A document's number, and then the way through any lists of objects.
Address = tuple[str | int, ...]

_MARKED_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)


class Edited(NamedTuple):
    data: bytes
    # The objects that were left as they are, each with the reason.
    declined: dict[Address, str]


class ManifestFile:
    """Raises InputError or UnicodeError for bytes that are no YAML or JSON."""

    def __init__(self, source: Source, data: bytes) -> None:
        self.source, self.data = source, data
        self._documents = self._parse(data)
        marked = (name for mark, name in _MARKED_ENCODINGS if data.startswith(mark))
        self._encoding = next(marked, json.detect_encoding(data))

    def objects(self) -> Iterator[tuple[Address, Json]]:
        """Each with the apiVersion and kind that its list implies."""
        for number, body in enumerate(self._documents):
            yield from _objects((number,), body, {})

    def written(self, address: Address) -> Json:
        found: Json = _at(self._documents, address)
        return found

    def lines_of(self, address: Address, *keys: str) -> range:
        """The lines of a value in an object, counted from 0: all, if an alias leads to it."""
        node = self._node((*address, *keys))
        if node is None or _has_alias(node):
            return range(self._text.count("\n") + 1)
        first = self._text.count("\n", 0, node.start)
        return range(first, first + self._text[node.start : node.end].rstrip().count("\n") + 1)

    def edited(self, wanted: Mapping[Address, Json]) -> Edited:
        """The bytes are known to parse to the wanted objects, and to all else as it was."""
        declined: dict[Address, str] = {}
        splicers = {address: self._splicer(address, new) for address, new in wanted.items()}
        quoting: set[Address] = set()
        while splicers:
            expected = _with(self._documents, {address: wanted[address] for address in splicers})
            found = None
            for data in self._candidates([e for each in splicers.values() for e in each.splices]):
                with suppress(InputError):
                    if json_equal(found := self._parse(data), expected):
                        return Edited(data, declined)
            wrong = [e for e in splicers if found and not json_equal(_at(found, e), wanted[e])]
            sharing = [address for address, each in splicers.items() if each.anchors]
            for address in wrong or sharing or list(splicers):
                if address in quoting:
                    declined[address] = _why_not(splicers.pop(address))
                else:
                    quoting.add(address)
                    splicers[address] = self._splicer(address, wanted[address], quoting=True)
        return Edited(self.data, declined)

    def _parse(self, data: bytes) -> list[Any]:
        return [parsed.body for parsed in values_in(self.source, as_utf8(data))]

    @cached_property
    def _text(self) -> str:
        return self.data.decode(self._encoding)

    @cached_property
    def _line_break(self) -> str:
        return "\r\n" if self._text.count("\r\n") * 2 > self._text.count("\n") else "\n"

    @cached_property
    def _ended_text(self) -> str:
        return self._text if self._text.endswith("\n") else self._text + self._line_break

    @cached_property
    def _plain_text(self) -> str:
        """With a line break for each byte order mark, which keeps both columns and positions."""
        return f"\n{self._ended_text}".replace("\n\ufeff", "\n\n")[1:]

    @cached_property
    def _roots(self) -> list[Node]:
        layout = json_layout if is_json(as_utf8(self.data)) else yaml_layout
        return list(layout(self._plain_text))

    def _node(self, address: Address) -> Node | None:
        node = self._roots[int(address[0])]
        for step in address[1:]:
            if (position := node.position(step)) is None:
                return None
            node = node.values[position]
        return node

    @cached_property
    def _styles(self) -> list[WritingStyle]:
        return [WritingStyle.of(root, self._plain_text) for root in self._roots]

    def _splicer(self, address: Address, new: Json, *, quoting: bool = False) -> Splicer:
        style = replace(self._styles[int(address[0])], uses_block_scalars=not quoting)
        splicer = Splicer(self._plain_text, style)
        if node := self._node(address):
            splicer.edit(node, self.written(address), new)
            if not self._text.endswith("\n"):
                splicer.keep_last_line_unbroken(node)
        return splicer

    def _candidates(self, splices: list[Splice]) -> Iterator[bytes]:
        """A file gains a last line break only if its last value has to end in one."""
        pieces: list[str] = []
        done = 0
        for start, end, text in sorted(splices, key=lambda each: each[:2]):
            pieces += self._ended_text[done:start], text.replace("\n", self._line_break)
            done = max(done, end)
        whole = "".join([*pieces, self._ended_text[done:]])
        if not self._text.endswith("\n"):
            yield whole.removesuffix("\n").removesuffix("\r").encode(self._encoding)
        yield whole.encode(self._encoding)


def _why_not(splicer: Splicer) -> str:
    if not splicer.anchors:
        return "no edit of its text gives exactly the planned object; change it by hand"
    names = ", ".join(f"&{name}" for name in dict.fromkeys(splicer.anchors))
    return f"the change lies in a shared anchor ({names}); write the value out where it is used"


def _objects(address: Address, body: Any, defaults: Json) -> Iterator[tuple[Address, Json]]:
    if isinstance(body, list):
        for position, each in enumerate(body):
            yield from _objects((*address, position), each, defaults)
    elif isinstance(body, dict):
        body = defaults | body
        name = dig(body, "metadata", "name")
        implied = item_defaults(body.get("apiVersion"), body.get("kind"), name)
        if implied is None or (implied and "items" not in body):
            yield address, body
        else:
            yield from _objects((*address, "items"), body.get("items"), implied)


def _at(value: Any, address: Address) -> Any:
    try:
        for step in address:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _with(documents: list[Any], objects: Mapping[Address, Json]) -> list[Any]:
    # Unlike deepcopy, this gives an anchor and its aliases a value each.
    copy: list[Any] = json.loads(json.dumps(documents))
    for address, new in objects.items():
        _at(copy, address[:-1])[address[-1]] = new
    return copy


def _has_alias(node: Node) -> bool:
    return node.kind == "alias" or any(map(_has_alias, node.values))
