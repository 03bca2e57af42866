"""A change as YAML-like lines: what goes, what comes, and the fields above them.

No neighbouring field is shown, since it may hold what some other plan took from a Secret.
A line starts with `-`, `+`, a space, or `~` for a masked value that changes.
"""

import difflib
from collections import Counter
from collections.abc import Iterator
from typing import Any

from backscan.changes.diffs import steps_of
from backscan.files.yaml_text import dump_yaml
from backscan.objects import Json
from backscan.secrets import MASK

_NAMING_FIELDS = ("name", "type", "key", "mountPath", "containerPort", "port", "host", "path")
_TEXT_CONTEXT = 2


def diff_text(before: Json, after: Json, patch: list[Json]) -> str:
    """For a patch of `patch_between`, whose list positions are those in `after`."""
    lines: list[str] = []
    shown: list[str] = []
    # How far each list's later elements have been moved by the operations so far.
    shifts: Counter[tuple[str, ...]] = Counter()
    for operation in patch:
        *parents, last = steps_of(operation["path"])
        old: Any = before
        new: Any = after
        indent = ""
        for depth, step in enumerate(parents):
            in_list = isinstance(new, list)
            old = _part(old, step, shifts[tuple(parents[:depth])])
            new = _part(new, step)
            heading = _element_heading(old, new, step) if in_list else _key(step)
            # A list's dashes stand under its key, as kubectl prints them.
            indent = indent[2:] if in_list else indent
            if shown[: depth + 1] != parents[: depth + 1]:
                lines.append(f"  {indent}{heading}")
            indent += "  "
        shown = parents
        old = _part(old, last, shifts[tuple(parents)])
        if isinstance(new, list):
            shifts[tuple(parents)] += {"add": 1, "remove": -1}.get(operation["op"], 0)
            indent = indent[2:]
        key = None if isinstance(new, list) else last
        lines += (f"{mark} {indent}{text}" for mark, text in _marked(operation, key, old))
    return "\n".join(line.rstrip() for line in lines)


def _part(value: Any, step: str, shift: int = 0) -> Any:
    """Whatever is inside a masked value is masked."""
    if isinstance(value, list) and int(step) - shift < len(value):
        return value[int(step) - shift]
    return value.get(step, MASK) if isinstance(value, dict) else MASK


def _element_heading(old: Any, new: Any, position: str) -> str:
    if isinstance(old, dict) and isinstance(new, dict):
        for field in _NAMING_FIELDS:
            if isinstance(new.get(field), str | int) and old.get(field) == new[field]:
                return f"- {_yaml(field, new[field])[0]}"
    return f"- # item {int(position) + 1}"


def _marked(operation: Json, key: str | None, old: Any) -> Iterator[tuple[str, str]]:
    new: Any = operation.get("value")
    if operation["op"] == "replace" and old == new == MASK:
        yield "~", _yaml(key, new)[0]
    elif operation["op"] == "replace" and _is_text(old) and _is_text(new):
        yield " ", "- |" if key is None else f"{_key(key)} |"
        yield from _text_changes(old, new)
    else:
        if operation["op"] != "add":
            yield from (("-", line) for line in _yaml(key, old))
        if operation["op"] != "remove":
            yield from (("+", line) for line in _yaml(key, new))


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and "\n" in value


def _text_changes(old: str, new: str) -> Iterator[tuple[str, str]]:
    if old.endswith("\n") and new.endswith("\n"):
        old, new = old[:-1], new[:-1]
    _, _, *lines = difflib.unified_diff(old.split("\n"), new.split("\n"), n=_TEXT_CONTEXT)
    for line in lines:
        if line.startswith("@@"):
            yield " ", f"  # from line {line.split()[1].split(',')[0].lstrip('-')}"
        else:
            yield line[0], f"  {line[1:]}"


def _key(key: str) -> str:
    return dump_yaml({key: 0}).removesuffix(" 0\n").replace("\n", "")


def _yaml(key: str | None, value: Any) -> list[str]:
    return dump_yaml([value] if key is None else {key: value}).rstrip("\n").split("\n")
