"""Tells which triggers look the same to a part of a policy, so that their work is done once."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from backscan.objects import Json

# A step stops short of a method's name, and of a name that a nested variable completes.
_STEPS = r"(?:\.\w+\b(?!\s*[({\\]))*"


def text_of(value: Any) -> str:
    """Every key and string in a part of a policy."""
    if isinstance(value, dict):
        return "\n".join(f"{key}\n{text_of(each)}" for key, each in value.items())
    if isinstance(value, list):
        return "\n".join(map(text_of, value))
    return value if isinstance(value, str) else json.dumps(value)


def mentions(text: str, name: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


def compile_fingerprint(
    text: str, root: str, derived: Mapping[str, str] | None = None
) -> Callable[[Json], bytes]:
    """Gives the same for values of `root` that agree on every path into it that the text has.

    `derived` are other names, each with the path in `root` that its value is made from.
    """
    written = re.findall(rf"\b{root}\b({_STEPS})", text)
    written += [f".{path}" for name, path in (derived or {}).items() if mentions(text, name)]
    paths = [path.split(".")[1:] for path in sorted(set(written))]
    return lambda value: msgspec.json.encode([_reached(value, path) for path in paths])


def _reached(value: Any, path: list[str]) -> tuple[int, Any]:
    for depth, key in enumerate(path):
        if not isinstance(value, dict):
            return depth, value
        if key not in value:
            return -1 - depth, None
        value = value[key]
    return len(path), value
