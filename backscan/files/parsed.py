"""A value read from text, and the bounds that every such value keeps."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from backscan.errors import InputError
from backscan.limits import NESTING_DEPTH, OBJECT_BYTES


class Parsed(NamedTuple):
    body: Any
    line: int
    # Where each element starts, if the body is a sequence or has `items`.
    item_lines: Sequence[int] = ()


def nested_too_deeply(line: int = 0) -> InputError:
    return InputError(f"is nested more than {NESTING_DEPTH} levels deep", line=line)


def check_object_size(size: int, line: int = 0) -> None:
    if size > OBJECT_BYTES:
        raise InputError(f"has an object larger than {OBJECT_BYTES // 2**20} MiB", line=line)


def check_depth(value: Any, line: int = 0) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(NESTING_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return
    raise nested_too_deeply(line)
