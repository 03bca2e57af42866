"""Puts the names of an object's containers into verdicts that only mark their places."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from backscan.engine.pod_templates import CONTAINER_LISTS
from backscan.objects import Json
from backscan.results import Verdict
from backscan.text import bounded
from backscan.values.read_sets import ReadSet
from backscan.violations import UNNAMED_CONTAINER, VIOLATIONS_PROPERTY

Naming = Callable[[Json], tuple[Verdict, ...]]

_LAST_CONTAINER = re.compile(rf"(?:.*, )?/((?:[^/]*/)*?(?:{'|'.join(CONTAINER_LISTS)})/\d+)/", re.S)
_INDEX = re.compile(r"[0-9]{1,9}")
# The text up to a container's name, and the steps that lead to that container.
_Piece = tuple[str, list[str | int]]


def naming_of(verdicts: tuple[Verdict, ...]) -> Naming | None:
    """None if they name no container."""
    templates = [
        (position, at, [*map(_piece, pieces[:-1])], pieces[-1])
        for position, verdict in enumerate(verdicts)
        for at, (name, value) in enumerate(verdict.properties)
        if name == VIOLATIONS_PROPERTY and len(pieces := value.split(UNNAMED_CONTAINER)) > 1
    ]
    return partial(_named, verdicts, templates) if templates else None


def add_container_names(reads: ReadSet) -> None:
    for place in reads.walk():
        for name in place.fields.keys() & CONTAINER_LISTS:
            place.at(name, "name").is_whole = True


def _piece(text: str) -> _Piece:
    found = _LAST_CONTAINER.match(text)
    steps = found[1].split("/") if found else []
    return text, [int(each) if _INDEX.fullmatch(each) else each for each in steps]


def _named(
    verdicts: tuple[Verdict, ...],
    templates: list[tuple[int, int, list[_Piece], str]],
    resource: Json,
) -> tuple[Verdict, ...]:
    named = list(verdicts)
    for position, at, pieces, rest in templates:
        listed = ""
        for text, steps in pieces:
            value: Any = resource
            try:
                for step in steps:
                    value = value[step]
                name = value["name"]
            except (LookupError, TypeError):
                name = None
            listed += f"{text} (container {name})" if name else text
        rule, outcome, message, properties = named[position]
        places = VIOLATIONS_PROPERTY, bounded(listed + rest)
        properties = *properties[:at], places, *properties[at + 1 :]
        named[position] = Verdict(rule, outcome, message, properties)
    return tuple(named)
