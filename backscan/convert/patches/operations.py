"""Places in an object, and the operations on them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from backscan.convert.declined import DeclinedError
from backscan.convert.expressions.field_types import Sort
from backscan.convert.expressions.syntax import (
    EMPTY_LIST,
    TRUE,
    Cel,
    choice,
    function,
    joined,
    literal,
    loop_variable,
)
from backscan.convert.expressions.values import (
    Value,
    element_at,
    member,
    not_null,
    or_empty,
    singular,
    whole,
)


class Place(NamedTuple):
    """`value` is what the object has there before the patch."""

    value: Value
    # Its JSON pointer: what is computed, then what is not.
    start: tuple[Cel, ...] = ()
    rest: str = ""

    def child(self, key: str) -> "Place":
        is_index = key.isdigit() and self.value.sort is not Sort.MAP
        value = element_at(self.value, int(key)) if is_index else member(self.value, key)
        return Place(value, self.start, f"{self.rest}/{key.replace('~', '~0').replace('/', '~1')}")

    @property
    def pointer(self) -> Cel:
        return joined([*self.start, *([literal(self.rest)] if self.rest else [])])

    def operation(self, name: str, value: Cel | None = None) -> Cel:
        given = f", value: {value.text}" if value else ""
        return Cel(f"[JSONPatch{{op: '{name}', path: {self.pointer.text}{given}}}]")

    def ensured(self, empty: object) -> Cel:
        return choice(not_null(self.value), EMPTY_LIST, self.operation("add", literal(empty)))

    def removed(self) -> Cel:
        return choice(self.value.present, self.operation("remove"), EMPTY_LIST)

    def each_element(self, patch: Callable[["Place", Value], tuple[Cel, Cel]]) -> Cel:
        """`patch` is given an element and its index, and says whether and how to patch it."""
        with loop_variable("index") as index, loop_variable(singular(self.value.name)) as name:
            start = (*self.start, literal(f"{self.rest}/"), function("string", index))
            holds, operations = patch(
                Place(Value(name, self.value.type.element), start), Value(index)
            )
        if operations == EMPTY_LIST:
            return EMPTY_LIST
        arguments = [index, name, *([] if holds == TRUE else [holds]), operations]
        return or_empty(self.value).call("transformList", *arguments).call("flatten")


def in_sequence(lists: Iterable[Cel]) -> Cel:
    kept: list[Cel] = []
    for each in (each for each in lists if each != EMPTY_LIST):
        if kept and _is_written_out(kept[-1]) and _is_written_out(each):
            kept[-1] = replace(each, text=f"{kept[-1].text[:-1]}, {each.text[1:]}")
        else:
            kept.append(each)
    return joined(kept) if kept else EMPTY_LIST


def _is_written_out(operations: Cel) -> bool:
    text = operations.text
    return (
        operations.rank == EMPTY_LIST.rank and text.startswith("[JSONPatch") and text.endswith("}]")
    )


def written(value: Value) -> Cel:
    if value.otherwise is None and value.present != TRUE:
        raise DeclinedError("a variable may be null here; give it a default with ||")
    if value.sort is Sort.DURATION:
        raise DeclinedError("a computed duration is written differently in CEL")
    return whole(value)
