"""Gives each of several read sets its key for an object, in one generated walk over it.

A key lists what is found at each place of the read set. Bytes, which JSON does not have, mark all
that is not a value.
"""

from collections.abc import Callable, Iterator, Sequence

from msgspec.msgpack import Encoder

from backscan.generated_source import DEEPEST_LEVEL, Constants, block
from backscan.objects import Json
from backscan.values.read_sets import ReadSet

# Equal keys mean that their read set cannot tell the objects apart. Raises OverflowError.
PolicyKeys = Callable[[Json], list[bytes]]
# Each read set that reaches a place, by its position.
_Readers = dict[int, ReadSet]


def compile_policy_keys(read_sets: Sequence[ReadSet]) -> PolicyKeys:
    constants = Constants(encode=Encoder().encode)
    keys = [f"key{at}" for at in range(len(read_sets))]
    body = (
        *(f"{key} = []" for key in keys),
        *_Writer(constants).value(dict(enumerate(read_sets)), 0),
        f"return [*map(encode, [{', '.join(keys)}])]",
    )
    policy_keys: PolicyKeys = constants.function("value0", body)
    return policy_keys


class _Writer:
    """At each level, the value is in `value0`, `value1` and so on, and its mappings in `each0`."""

    def __init__(self, constants: Constants) -> None:
        self._constants = constants

    def value(self, readers: _Readers, level: int) -> Iterator[str]:
        value, each = f"value{level}", f"each{level}"
        inner = {at: e for at, e in readers.items() if not e.is_whole and level < DEEPEST_LEVEL}
        yield from _noted(value, [at for at in readers if at not in inner])
        if not inner:
            return
        own_keys = [at for at, e in inner.items() if e.has_keys and not e.has_element_keys]
        yield from block(
            f"if type({value}) is list:", *_noted(f"(b'list{level}', len({value}))", [*inner])
        )
        yield from block(
            "else:",
            *_noted(f"[*{value}] if type({value}) is dict else 0", own_keys),
            f"{value} = ({value},)",
        )
        yield from block(
            f"for {each} in {value}:",
            *block(f"if type({each}) is dict:", *self._mapping(inner, level)),
            *block("else:", *_noted(f"(b'other{level}', {each})", [*inner])),
        )

    def _mapping(self, readers: _Readers, level: int) -> Iterator[str]:
        each = f"each{level}"
        yield from _noted(f"[*{each}]", [at for at, e in readers.items() if e.has_element_keys])
        yield from _noted("b'mapping'", [at for at, e in readers.items() if not e.fields])
        by_field: dict[str, _Readers] = {}
        for at, place in readers.items():
            for field, inner in place.fields.items():
                by_field.setdefault(field, {})[at] = inner
        for field, inner_readers in sorted(by_field.items()):
            name = self._constants.name(field)
            yield from block(
                f"if {name} in {each}:",
                f"value{level + 1} = {each}[{name}]",
                *self.value(inner_readers, level + 1),
            )
            yield from block("else:", *_noted(f"b'{level + 1}'", [*inner_readers]))


def _noted(expression: str, positions: list[int]) -> list[str]:
    if len(positions) > 1:
        return [f"found = {expression}", *(f"key{at}.append(found)" for at in positions)]
    return [f"key{at}.append({expression})" for at in positions]
