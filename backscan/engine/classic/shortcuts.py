"""Tells whether a value fits a pattern, without saying why not, in a fifth of the time.

A shortcut is one generated function, since calls are most of what a pattern's closures cost.
"""

from collections.abc import Callable, Iterator
from typing import Any

from backscan.engine.classic.anchors import Anchor, split_anchor
from backscan.engine.classic.patterns import SCALARS, TEXT_MAPS, compile_pattern, has_anchor
from backscan.engine.classic.scalars import compile_scalar, text_test
from backscan.generated_source import DEEPEST_LEVEL, Constants, block
from backscan.objects import Json

Shortcut = Callable[[Any], bool]


def compile_shortcut(pattern: Any) -> Shortcut | None:
    """None for a pattern with conditions, which can also be skipped."""
    if has_anchor(pattern, (Anchor.CONDITION, Anchor.GLOBAL, Anchor.EXISTENCE)):
        return None
    constants = Constants(SCALARS=SCALARS)
    body = *_Writer(constants).lines(pattern, 0, ()), "return True"
    shortcut: Shortcut = constants.function("v0", body)
    return shortcut


class _Writer:
    """The value under test at each level is in the variable `v0`, `v1` and so on."""

    def __init__(self, constants: Constants) -> None:
        self._name = constants.name

    def lines(self, pattern: Any, level: int, place: tuple[str, ...]) -> Iterator[str]:
        value, has_room = f"v{level}", level < DEEPEST_LEVEL
        if has_room and isinstance(pattern, dict) and place[-2:] not in TEXT_MAPS:
            yield f"if type({value}) is not dict: return False"
            yield from self._entries(pattern, level, place)
        elif has_room and isinstance(pattern, list) and pattern and isinstance(pattern[0], dict):
            yield f"if type({value}) is not list: return False"
            yield from block(
                f"for v{level + 1} in {value}:", *self.lines(pattern[0], level + 1, ())
            )
        else:
            fits = f"{self._name(compile_pattern(pattern, place))}({value}, {{}}) is None"
            if not isinstance(pattern, dict | list):
                test = self._name(compile_scalar(pattern))
                fits = f"{test}({value}) if type({value}) in SCALARS else {fits}"
            if isinstance(pattern, str) and (quick := text_test(pattern)):
                fits = f"{self._name(quick)}({value}) if type({value}) is str else {fits}"
            yield f"if not ({fits}): return False"

    def _entries(self, pattern: Json, level: int, place: tuple[str, ...]) -> Iterator[str]:
        value, inner = f"v{level}", f"v{level + 1}"
        for key, wanted in pattern.items():
            anchor, field = split_anchor(key)
            checks = self.lines(wanted, level + 1, (*place, field))
            if anchor is Anchor.NEGATION:
                yield f"if {self._name(field)} in {value}: return False"
            elif anchor is Anchor.EQUALITY:
                name = self._name(field)
                yield from block(f"if {name} in {value}:", f"{inner} = {value}[{name}]", *checks)
            else:
                yield f"{inner} = {value}.get({self._name(key)})"
                yield from [f"if {inner} is None: return False"] if wanted == "*" else checks
