"""Converted documents as YAML that a person would write."""

from collections.abc import Iterable
from typing import Any

import yaml

from backscan.objects import Json

_LONGEST_LINE = 100


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    """CEL is full of single quotes, which YAML's own would double."""
    is_awkward = "'" in text and (": " in text or " #" in text or not text[0].isalpha())
    style = "|" if "\n" in text else ">" if is_awkward else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _list(dumper: yaml.SafeDumper, elements: list[Any]) -> yaml.Node:
    is_flat = all(isinstance(each, str) for each in elements)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", elements, flow_style=is_flat)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(list, _list)


def as_yaml(documents: Iterable[Json]) -> str:
    return yaml.dump_all(
        documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_LONGEST_LINE
    )
