"""The loops behind `all`, `exists`, `map` and their kin."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from backscan.errors import EvaluationError
from backscan.languages.cel.comparison import ORDERED
from backscan.languages.cel.frames import STEPS_LEFT, Code, CostLimitError, Frame, spend, weight
from backscan.languages.cel.literals import insert_new
from backscan.languages.cel.values import keys_of, kind_of, no_overload, stored_key, type_name


class Loop(NamedTuple):
    """`slot` takes each element or key. With two variables, the next slot takes the value."""

    source: Code
    slot: int
    paired: bool
    steps_per_turn: int

    def turns(self, frame: Frame, source: Any) -> Iterable[Any]:
        kind = kind_of(source)
        if kind is not list and kind is not dict:
            raise EvaluationError(f"got '{type_name(source)}', expected iterable type")
        spend(frame, len(source) * self.steps_per_turn)
        if not self.paired:
            return source if kind is list else keys_of(source)
        if kind is list:
            return self._pairs(frame, enumerate(source))
        return self._pairs(frame, zip(keys_of(source), source.values(), strict=True))

    def _pairs(self, frame: Frame, pairs: Iterable[tuple[Any, Any]]) -> Iterator[Any]:
        for key, frame[self.slot + 1] in pairs:
            yield key

    def kept(self, frame: Frame, condition: Code | None) -> Iterator[Any]:
        """Binds the variables for each turn in which the condition holds."""
        slot = self.slot
        for each in self.turns(frame, self.source(frame)):
            frame[slot] = each
            keep = condition is None or condition(frame)
            if keep is True:
                yield each
            elif keep is not False:
                raise no_overload()


def quantifier(loop: Loop, condition: Code, *, deciding: bool) -> Code:
    """`exists` where true decides, and `all` where false does. Deciding wins over an error."""
    source, slot, paired, steps_per_turn = loop
    neutral = not deciding

    def run(frame: Frame) -> Any:
        turns = source(frame)
        if type(turns) is not list or paired:
            turns = loop.turns(frame, turns)
        elif turns:
            frame[STEPS_LEFT] -= len(turns) * steps_per_turn
            if frame[STEPS_LEFT] < 0:
                raise CostLimitError
        failure = None
        for frame[slot] in turns:
            try:
                value = condition(frame)
            except EvaluationError as error:
                failure = failure or error
                continue
            if value is deciding:
                return deciding
            if value is not neutral:
                failure = failure or no_overload()
        if failure:
            raise failure
        return neutral

    return run


def exactly_one(loop: Loop, condition: Code) -> Code:
    return lambda frame: len(list(loop.kept(frame, condition))) == 1


def filtered(loop: Loop, condition: Code) -> Code:
    return lambda frame: list(loop.kept(frame, condition))


def mapped(loop: Loop, transform: Code, condition: Code | None = None) -> Code:
    return lambda frame: [transform(frame) for _ in loop.kept(frame, condition)]


def mapped_values(loop: Loop, transform: Code, condition: Code | None = None) -> Code:
    return lambda frame: {stored_key(key): transform(frame) for key in loop.kept(frame, condition)}


def mapped_entries(loop: Loop, transform: Code, condition: Code | None = None) -> Code:
    def run(frame: Frame) -> dict[Any, Any]:
        built: dict[Any, Any] = {}
        for _ in loop.kept(frame, condition):
            entries = transform(frame)
            if kind_of(entries) is not dict:
                raise no_overload()
            spend(frame, len(entries))
            for key, value in zip(keys_of(entries), entries.values(), strict=True):
                insert_new(built, key, value)
        return built

    return run


def sorted_by(loop: Loop, sort_key: Code) -> Code:
    def run(frame: Frame) -> list[Any]:
        pairs = [(each, sort_key(frame)) for each in loop.kept(frame, None)]
        keys = [key for _, key in pairs]
        spend(frame, weight(keys))
        require_sortable(keys)
        return [each for each, _ in sorted(pairs, key=lambda pair: pair[1])]

    return run


def require_sortable(values: list[Any]) -> None:
    if values and type(values[0]) not in ORDERED:
        raise EvaluationError("list elements must be comparable")
    if len(set(map(type, values))) > 1:
        raise EvaluationError("list elements must have the same type")
