"""JMESPath's projections, filters and flattening."""

from collections.abc import Callable
from dataclasses import replace

from backscan.convert.declined import DeclinedError
from backscan.convert.expressions.field_types import NAME, UNKNOWN, Sort, common_type, list_type
from backscan.convert.expressions.syntax import (
    TRUE,
    Cel,
    all_of,
    any_of,
    for_all,
    in_turn,
    joined,
    list_of,
    loop_variable,
    negated,
)
from backscan.convert.expressions.values import (
    NULL,
    Test,
    Value,
    assumed,
    constant,
    every,
    guarded,
    not_null,
    or_empty,
    settled,
    singular,
    truth,
    whole,
)

Step = Callable[[Value], Value]


def written_list(parts: list[Value]) -> Value:
    if all(each.is_constant for each in parts):
        return constant([each.otherwise for each in parts])
    cel = list_of([whole(each) for each in parts], is_mixed=len(parts) > 1)
    found = list_type(common_type([each.type for each in parts]))
    return Value(cel, found, needs=all_of(*(each.needs for each in parts)), parts=tuple(parts))


def forgiven(value: Value) -> Value:
    """Null where a function in it lacks an argument."""
    if value.needs == TRUE:
        return value
    value = settled(value)
    present = all_of(value.needs, value.present).erring(False)
    found = replace(value.type, is_nullable=False)
    return Value(value.cel.erring(False), found, present, name=value.name)


def _as_list(source: Value) -> Value:
    """Null for anything but a list."""
    source = assumed(source, list_type(UNKNOWN))
    if source.sort is not Sort.LIST:
        return NULL
    return (
        settled(source) if isinstance(source.otherwise, list) else replace(source, otherwise=None)
    )


def flattened(source: Value) -> Value:
    parts = [assumed(each, list_type(UNKNOWN)) for each in source.parts]
    if parts and all(each.sort is Sort.LIST and not each.otherwise for each in parts):
        cel = joined([or_empty(each) for each in parts])
        return Value(
            cel,
            common_type([each.type for each in parts]),
            source.present,
            needs=source.needs,
            walk=lambda test: guarded(
                source.present, all_of(*(every(each, test) for each in parts)), True
            ),
            name=parts[0].name,
        )
    source = _as_list(source)
    inner = source.type.element
    if source.is_constant or inner.sort not in (Sort.LIST, Sort.UNKNOWN):
        return source

    def walk(test: Test) -> Cel:
        return every(source, lambda each: every(replace(each, name=each.name or source.name), test))

    return Value(
        source.cel.call("flatten"),
        list_type(inner.element),
        not_null(source),
        needs=source.needs,
        total=or_empty(source).call("flatten"),
        walk=walk if inner.sort is Sort.LIST else None,
        name=source.name,
    )


def projected(source: Value, step: Step, condition: Step | None = None) -> Value:
    """What the step gives for each element that is kept, less the nulls."""
    source = _as_list(source)
    if source.is_constant:
        return source

    def outcome(element: Value) -> tuple[Cel, Value, Cel]:
        """Whether the element is kept, what it gives, and what its functions need."""
        element = source.view(element) if source.view else element
        verdict = condition(element) if condition else constant(True)
        kept, result = truth(verdict), settled(step(element))
        return kept, result, all_of(verdict.needs, any_of(negated(kept), result.needs))

    def walk(test: Test) -> Cel:
        def each(element: Value) -> Cel:
            kept, result, _ = outcome(element)
            if result.sort is Sort.LIST and result.present != TRUE:
                # Flattening gives the same for an absent list as for an empty one.
                return any_of(negated(kept), _list_test(result, test))
            return any_of(negated(kept), negated(result.present), test(result.there()))

        return every(source, each)

    with loop_variable(singular(source.name)) as name:
        kept, result, needs = outcome(Value(name, source.type.element))
    kept = in_turn(kept, not_null(result))
    if result.members:
        raise DeclinedError(f"{result.name} is taken whole, and CEL has it only field by field")
    if kept == TRUE and result.cel == name:
        return source

    def built(listed: Cel) -> Cel:
        listed = listed if kept == TRUE else listed.call("filter", name, kept)
        return listed if result.cel == name else listed.call("map", name, whole(result.there()))

    has_arguments = TRUE if needs == TRUE else every(source, lambda each: outcome(each)[2])
    return Value(
        built(source.cel),
        list_type(replace(result.type, is_nullable=False)),
        not_null(source),
        needs=all_of(source.needs, has_arguments),
        total=built(or_empty(source)),
        # A loop that stops early would hide the error of a later element.
        walk=None if kept.errs or result.errs else walk,
        name=source.name if result.cel == name else _plural(result),
    )


def _list_test(listed: Value, test: Test) -> Cel:
    if test(constant([])) == TRUE:
        return test(listed)
    return guarded(not_null(listed), test(listed.there()), True)


def _plural(result: Value) -> str:
    return result.name if result.sort is Sort.LIST or not result.name else f"{result.name}s"


def keys_of(mapping: Cel) -> Value:
    return Value(
        mapping.call("map", Cel("key"), Cel("key")),
        list_type(NAME),
        walk=lambda test: for_all(
            mapping, "key", lambda key: test(Value(key, NAME)), is_list=False
        ),
        name="keys",
    )


def values_of(source: Value) -> Value:
    if source.sort not in (Sort.MAP, Sort.UNKNOWN) or source == NULL:
        return NULL
    if source.view:
        return replace(source.parts[0], present=source.present, view=source.view)
    source = settled(source) if isinstance(source.otherwise, dict) else source
    with loop_variable("key") as key:
        cel = whole(source.there()).call("map", key, source.cel.select(key))
    return Value(cel, list_type(source.type.element), not_null(source), name="values")
