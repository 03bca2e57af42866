"""`$(path)` references: one part of a pattern quoting another."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from backscan.engine.classic.anchors import split_anchor
from backscan.engine.classic.scalars import split_operator
from backscan.errors import EvaluationError
from backscan.values.go_text import is_number

_REFERENCE = re.compile(r"(\\?)(\$\(.[^ ]*\))")


def resolve_references(text: str, path: str, document: Any) -> str:
    """`path` is where the text stands in the document. A backslash escapes a reference."""

    def resolved(match: re.Match[str]) -> str:
        escape, reference = match.groups()
        if escape:
            return reference
        sign, target = split_operator(reference.strip("$()"))
        wanted = posixpath.normpath(posixpath.join(_without_anchors(path or "/"), target))
        value = dict(_leaves(document, "")).get(wanted)
        if isinstance(value, str):
            return sign + value
        if sign and is_number(value):
            return f"{sign}{value:f}"
        raise EvaluationError(f"failed to resolve {reference} at path {path}")

    return _REFERENCE.sub(resolved, text) if "$(" in text else text


def _without_anchors(path: str) -> str:
    return "/".join(split_anchor(step)[1] for step in path.split("/"))


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _leaves(each, f"{path}/{split_anchor(key)[1]}")
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from _leaves(each, f"{path}/{index}")
    else:
        yield path, value
