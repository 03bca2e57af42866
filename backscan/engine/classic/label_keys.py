"""Patterns for labels and annotations, whose keys take wildcards and whose values are text."""

from collections.abc import Callable, Iterator
from typing import Any

from backscan.engine.classic.anchors import CONDITIONS, Anchor, split_anchor
from backscan.engine.classic.scalars import compile_scalar
from backscan.objects import Json
from backscan.values.json_text import write_json
from backscan.values.wildcards import has_wildcard, wildcard_match

# Takes an object's labels, and gives the pattern's entries with keys that the object has.
Expansion = Callable[[Json], tuple[tuple[str, str | None], ...]]


def with_text_values(pattern: Json) -> Json:
    """An unquoted `true` means the text. Null goes on meaning absent or empty."""
    return {
        key: each if isinstance(each, str | None) else write_json(each)
        for key, each in pattern.items()
    }


def compile_expansion(pattern: Json, in_condition: bool) -> Expansion | None:
    """None if no key has a wildcard.

    Such a key stands for every key that it matches or, in a condition, for one whose value fits.
    """
    if not any(map(has_wildcard, pattern)):
        return None
    entries = [(key, *split_anchor(key), wanted) for key, wanted in pattern.items()]

    def expanded(labels: Json) -> Iterator[tuple[str, str | None]]:
        for key, anchor, name, wanted in entries:
            names = sorted(each for each in labels if wildcard_match(name, each))
            if anchor is not Anchor.NEGATION and (in_condition or anchor in CONDITIONS):
                names = [each for each in names if _fits(wanted, labels[each])][:1] or names[:1]
            keys = [f"{anchor.value}({each})" if anchor else each for each in names]
            yield from ((each, wanted) for each in keys or [key])

    return lambda labels: tuple(expanded(labels))


def _fits(wanted: str | None, value: Any) -> bool:
    return not isinstance(value, dict | list) and compile_scalar(wanted)(value)
