"""Anchors: the marks on a pattern's keys, such as `=(hostPath)`."""

import re
from enum import Enum

_ANCHORED = re.compile(r"([+<=X^]?)\((.+)\)")


class Anchor(Enum):
    CONDITION = ""
    GLOBAL = "<"
    EQUALITY = "="
    NEGATION = "X"
    EXISTENCE = "^"
    ADD_IF_ABSENT = "+"


CONDITIONS = (Anchor.CONDITION, Anchor.GLOBAL)


def split_anchor(key: str) -> tuple[Anchor | None, str]:
    """The key's anchor, if it has one, and the field that it names."""
    match = _ANCHORED.fullmatch(key.strip())
    return (Anchor(match[1]), match[2]) if match else (None, key)
