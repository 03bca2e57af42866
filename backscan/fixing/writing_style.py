"""New values, written the way that the document around them is."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from backscan.files.layout import Node
from backscan.files.yaml_text import dump_yaml

_PLAIN_IN_FLOW = re.compile(r"[\w./-]+")
_INDENT = re.compile(r"\n([ \t]+)\S")


@dataclass(frozen=True, slots=True)
class WritingStyle:
    # How far a mapping's keys, and a list's dashes, stand to the right of the key above them.
    mapping_indent: int = 2
    sequence_indent: int = 0
    is_json: bool = False
    # Empty for JSON that is all on one line.
    json_indent: str = ""
    space: str = " "
    # Without them, text of several lines is quoted, which nothing around it can change.
    uses_block_scalars: bool = True

    @classmethod
    def of(cls, root: Node, text: str) -> "WritingStyle":
        first = root.values[0] if root.kind == "sequence" and root.values else root
        if root.is_flow and first.keys and first.keys[0].style == '"':
            indent = _INDENT.search(text, root.start, root.end)
            space = " " * (first.values[0].start - first.keys[0].end > 1)
            return cls(is_json=True, json_indent=indent[1] if indent else "", space=space)
        indents: dict[str, int] = {}
        for kind, indent_of_kind in _indents(root, text):
            indents.setdefault(kind, indent_of_kind)
            if len(indents) > 1:
                break
        return cls(max(indents.get("mapping", 2), 1), indents.get("sequence", 0))

    def flow(self, value: Any, quote: str = "", margin: str | None = None) -> str:
        """With a `margin`, JSON is spread over lines that start with it."""
        if self.is_json:
            indent = self.json_indent if self.json_indent and margin is not None else None
            separators = "," if indent else f",{self.space}", f":{self.space}"
            text = json.dumps(value, ensure_ascii=False, indent=indent, separators=separators)
            return text.replace("\n", f"\n{margin}")
        if isinstance(value, dict):
            return (
                "{" + ", ".join(f"{self.flow(k)}: {self.flow(v)}" for k, v in value.items()) + "}"
            )
        if isinstance(value, list):
            return "[" + ", ".join(map(self.flow, value)) + "]"
        needs_quotes = isinstance(value, str) and not _PLAIN_IN_FLOW.fullmatch(value)
        return scalar(value, quote or '"' * needs_quotes)

    def block(self, value: Any, column: int, quote: str = "") -> tuple[str, list[str]]:
        """What follows the colon of a key in that column: on its line, and on the lines below."""
        if value and isinstance(value, dict):
            column += self.mapping_indent
            return "", [line for each in value.items() for line in self.entry(*each, column)]
        if value and isinstance(value, list):
            column += self.sequence_indent
            return "", [line for each in value for line in self.element(each, column)]
        if self.fits_block_scalar(value) and "\n" in value and not quote:
            return block_scalar(value, column + self.mapping_indent)
        return scalar(value, quote), []

    def entry(self, key: str, value: Any, column: int) -> list[str]:
        head, body = self.block(value, column)
        return [f"{' ' * column}{scalar(key)}:{' ' * bool(head)}{head}", *body]

    def element(self, value: Any, column: int) -> list[str]:
        if value and isinstance(value, dict):
            lines = [line for each in value.items() for line in self.entry(*each, column + 2)]
        elif value and isinstance(value, list):
            lines = [line for each in value for line in self.element(each, column + 2)]
        else:
            head, body = self.block(value, column)
            lines = [head, *body]
        return [f"{' ' * column}- {lines[0].lstrip(' ')}", *lines[1:]]

    def fits_block_scalar(self, value: Any) -> bool:
        return (
            self.uses_block_scalars
            and isinstance(value, str)
            and bool(value[:1].strip())
            and not value.endswith("\n\n")
            and value.replace("\n", "").replace("\t", "").isprintable()
        )


def block_scalar(text: str, column: int) -> tuple[str, list[str]]:
    lines = text.removesuffix("\n").split("\n")
    return "|" if text.endswith("\n") else "|-", [e and " " * column + e for e in lines]


def scalar(value: Any, quote: str = "") -> str:
    """On one line. Text keeps the `quote` that it had, where that can hold it."""
    if not isinstance(value, str) or (not quote and value.isprintable()):
        return dump_yaml([value])[2:-1]
    if quote == "'" and value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    quoted = yaml.dump(
        str(value), Dumper=yaml.CSafeDumper, default_style='"', allow_unicode=True, width=2**30
    )
    return quoted.rstrip("\n")


def column_of(text: str, position: int) -> int:
    return position - text.rfind("\n", 0, position) - 1


def _indents(node: Node, text: str) -> Iterator[tuple[str, int]]:
    for key, value in zip(node.keys, node.values, strict=False):
        if value.is_block_collection and value.line > key.line:
            yield value.kind, column_of(text, value.start) - column_of(text, key.start)
    for value in node.values:
        yield from _indents(value, text)
