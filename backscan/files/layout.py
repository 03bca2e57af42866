"""Where each value stands in YAML or JSON text. The text is known to be valid."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Literal

import yaml

from backscan.files.yaml_scalars import key_text, plain_value

_JSON_TOKEN = re.compile(r'"(?:[^"\\]+|\\.)*+"|[{}\[\]]|[^\s,:{}\[\]]+')


@dataclass(slots=True)
class Node:
    """`start` and `end` count characters. An anchor or a tag is part of its node."""

    kind: Literal["scalar", "alias", "mapping", "sequence"]
    start: int
    end: int
    # Counted from 0, and only in YAML.
    line: int = 0
    text: str = ""
    # A scalar's quote or block indicator.
    style: str = ""
    is_flow: bool = False
    anchor: str = ""
    # A mapping has one key for each of its values.
    keys: list["Node"] = field(default_factory=list)
    values: list["Node"] = field(default_factory=list)

    @property
    def is_block_scalar(self) -> bool:
        return self.style in ("|", ">")

    @property
    def is_block_collection(self) -> bool:
        return bool(self.values) and not self.is_flow

    @property
    def names(self) -> list[str]:
        """The keys as they are read."""
        read = (key.text if key.style else plain_value(key.text) for key in self.keys)
        return ["" if each is None else key_text(each) for each in read]

    def position(self, step: str | int) -> int | None:
        """Which of `values` a key or an index leads to. The last of two equal keys counts."""
        if self.kind == "mapping":
            return {name: at for at, name in enumerate(self.names)}.get(str(step))
        return int(step) if str(step).isdecimal() and int(step) < len(self.values) else None


def yaml_layout(text: str) -> Iterator[Node]:
    """Each document that is not empty."""
    next_event = yaml.CBaseLoader(text).get_event
    while (event := next_event()) is not None:
        if type(event) is yaml.DocumentStartEvent:
            root = _yaml_node(next_event(), next_event)
            if root.kind != "scalar" or root.style or plain_value(root.text) is not None:
                yield root


def first_mapping(stream: BinaryIO) -> Node | None:
    """Reads no further than its end. None if the text cannot be read from where the stream is."""
    next_event = yaml.CBaseLoader(stream).get_event
    try:
        while (event := next_event()) is not None:
            if type(event) is yaml.MappingStartEvent:
                return _yaml_node(event, next_event)
    except yaml.YAMLError:
        pass
    return None


def _yaml_node(event: Any, next_event: Callable[[], Any]) -> Node:
    place = event.start_mark.index, event.end_mark.index, event.start_mark.line
    anchor = event.anchor or ""
    if type(event) is yaml.AliasEvent:
        return Node("alias", *place, anchor=anchor)
    if type(event) is yaml.ScalarEvent:
        return Node("scalar", *place, text=event.value, style=event.style or "", anchor=anchor)
    is_mapping = type(event) is yaml.MappingStartEvent
    node = Node("mapping" if is_mapping else "sequence", *place, anchor=anchor)
    node.is_flow = bool(event.flow_style)
    while type(event := next_event()) not in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
        if is_mapping:
            node.keys.append(_yaml_node(event, next_event))
            event = next_event()
        node.values.append(_yaml_node(event, next_event))
    # The parser ends a block only where the next thing starts, past any comments.
    node.end = event.end_mark.index if node.is_flow else node.values[-1].end
    return node


def json_layout(text: str) -> Iterator[Node]:
    """Each value in a row. libyaml refuses some JSON, such as an escaped emoji."""
    tokens = _JSON_TOKEN.finditer(text)
    for token in tokens:
        yield _json_node(token, tokens)


def _json_node(token: re.Match[str], tokens: Iterator[re.Match[str]]) -> Node:
    if token[0].startswith('"'):
        return Node("scalar", *token.span(), text=json.loads(token[0]), style='"')
    if token[0] not in ("{", "["):
        return Node("scalar", *token.span(), text=token[0])
    node = Node("mapping" if token[0] == "{" else "sequence", *token.span(), is_flow=True)
    while (token := next(tokens))[0] not in ("}", "]"):
        if node.kind == "mapping":
            node.keys.append(_json_node(token, tokens))
            token = next(tokens)
        node.values.append(_json_node(token, tokens))
    node.end = token.end()
    return node
