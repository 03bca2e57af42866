"""`pattern` and `anyPattern`, in the order in which the classic engine reads their anchors."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from backscan.convert.checks import outcomes
from backscan.convert.checks.outcomes import PASSED, Outcome, Unseen, condition, required
from backscan.convert.checks.scalars import computed_leaf, leaf, scalar
from backscan.convert.declined import DeclinedError, at
from backscan.convert.expressions.field_types import UNKNOWN, Sort, list_type
from backscan.convert.expressions.scope import Scope
from backscan.convert.expressions.syntax import (
    FALSE,
    TRUE,
    Cel,
    all_of,
    any_of,
    camel_case,
    choice,
    for_all,
    function,
    list_of,
    literal,
    negated,
    relation,
)
from backscan.convert.expressions.texts import fits_any
from backscan.convert.expressions.values import (
    Value,
    assumed,
    constant,
    every,
    guarded,
    member,
    or_empty,
    some,
)
from backscan.engine.classic.anchors import CONDITIONS, Anchor, split_anchor
from backscan.engine.classic.label_keys import with_text_values
from backscan.engine.classic.patterns import TEXT_MAPS, has_anchor, mismatches
from backscan.engine.classic.references import resolve_references
from backscan.engine.classic.scalars import compile_scalar
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.objects import Json
from backscan.values.wildcards import has_wildcard

_GATES = (Anchor.EXISTENCE, Anchor.EQUALITY, Anchor.NEGATION)
_VIOLATED = required(FALSE)
_Place = tuple[str, ...]


class Computed(NamedTuple):
    """A leaf with variables in it."""

    pieces: list[str | Value]


def pattern_check(field: Field, scope: Scope, target: Value) -> Cel:
    def check(pattern: Any) -> Cel:
        outcome = held_against(pattern, target)
        if outcome.unseen is Unseen.THEN_VIOLATED:
            raise DeclinedError(
                "where an anchor's field is missing, Kyverno reports another field's violation "
                "as an error, which CEL cannot do; give the anchor a rule of its own"
            )
        return outcome.ok

    with at(field):
        return _with_variables(field, scope, check)


def any_pattern_check(field: Field, scope: Scope, target: Value) -> Cel:
    def check(patterns: list[Any]) -> Cel:
        found = [held_against(each, target) for each in patterns]
        all_skip = all_of(*(each.skips for each in found))
        return any_of(*(each.passes for each in found), all_skip)

    with at(field):
        return _with_variables(field, scope, check)


def _with_variables(field: Field, scope: Scope, check: Callable[[Any], Cel]) -> Cel:
    """A variable that fails is an error whatever the object is like, so those come first."""
    pattern = prepared(field.value, scope)
    places = [
        (each.pieces, index)
        for each in _computed_leaves(pattern)
        for index, piece in enumerate(each.pieces)
        if isinstance(piece, Value) and piece.errs
    ]

    def bound(done: int) -> Cel:
        if done == len(places):
            return check(pattern)
        pieces, index = places[done]
        value = pieces[index]
        if not isinstance(value, Value) or value.present != TRUE:
            raise DeclinedError("a variable in a pattern can be both null and an error")

        def with_name(name: Cel) -> Cel:
            pieces[index] = Value(name, value.type, name=value.name)
            return bound(done + 1)

        return for_all(list_of([value.cel]), camel_case(f"wanted {value.name}"), with_name)

    return bound(0)


def prepared(document: Any, scope: Scope) -> Any:
    """With its references and constant variables put in, and the other variables converted."""

    def part(written: Any, path: str) -> Any:
        if isinstance(written, list):
            return [part(each, f"{path}/{index}") for index, each in enumerate(written)]
        if isinstance(written, dict):
            return {key_of(key): part(each, f"{path}/{key}") for key, each in written.items()}
        if not isinstance(written, str):
            return written
        try:
            text = resolve_references(written, path, document)
        except EvaluationError as error:
            raise DeclinedError(f"this can only be an error: {error}") from None
        value = scope.template(text)
        return value.otherwise if value.is_constant else Computed(scope.pieces(text))

    def key_of(written: str) -> str:
        if not (key := scope.template(written)).is_constant:
            raise DeclinedError("a variable is part of a key")
        return str(key.otherwise)

    return part(document, "")


def _computed_leaves(pattern: Any) -> Iterator[Computed]:
    if isinstance(pattern, Computed):
        yield pattern
    elif isinstance(pattern, dict | list):
        for each in pattern.values() if isinstance(pattern, dict) else pattern:
            yield from _computed_leaves(each)


def held_against(pattern: Any, target: Value, *, in_condition: bool = False) -> Outcome:
    return _value(pattern, target, None, (), in_condition)


def _value(
    pattern: Any, value: Value, absent: Outcome | None, place: _Place, in_condition: bool
) -> Outcome:
    """`absent` is the outcome without the field, where an anchor says what that is."""
    if isinstance(pattern, Computed):
        if absent is None:
            return required(computed_leaf(pattern.pieces, value))
        test = computed_leaf(pattern.pieces, value.there())
        return required(guarded(value.present, test, absent.passes == TRUE))
    if not isinstance(pattern, dict | list):
        fits = absent.passes == TRUE if absent else compile_scalar(pattern)(None)
        if value.is_constant and value.otherwise is not None:
            fits = not mismatches(pattern, value.otherwise)
        return required(leaf(pattern, value, fits))

    def check(given: Value) -> Outcome:
        if isinstance(pattern, list):
            return _list(pattern, assumed(given, list_type(UNKNOWN)), in_condition)
        return _mapping(pattern, given, place, in_condition)

    absent = absent or _VIOLATED
    if value.is_constant:
        return absent if value.otherwise is None else check(value)
    if value.present == TRUE:
        return check(value)
    # Optional chaining reads an absent value as an empty one, which needs no test if that agrees.
    if_empty, there = check(constant(type(pattern)())), check(value.there())
    careful = outcomes.where(value.present, there, absent)
    if value.optional:
        forms = zip(check(value).tests, careful.tests, if_empty.tests, absent.tests, strict=True)
        ok, passes, skips, skips_all = (
            a if empty == wanted else b for a, b, empty, wanted in forms
        )
        careful = replace(careful, ok=ok, passes=passes, skips=skips, skips_all=skips_all)
    return replace(careful, has_detour=careful.has_detour or absent.ok != TRUE)


def _list(pattern: list[Any], value: Value, in_condition: bool) -> Outcome:
    if value.sort is not Sort.LIST or not pattern:
        return _VIOLATED
    first = pattern[0]
    if isinstance(first, list | Computed):
        raise DeclinedError("a list holds another list, or a variable")
    if not isinstance(first, dict):
        return required(every(value, lambda each: held_against(first, each).passes))
    seen: list[Outcome] = []

    def outcome(element: Value) -> Outcome:
        seen.append(held_against(first, element, in_condition=in_condition))
        return seen[-1]

    ok = every(value, lambda each: outcome(each).ok)
    if not seen or seen[0].skips == FALSE:
        passes, skips = ok, FALSE
    else:
        has_any = relation(function("size", or_empty(value)), ">", literal(0))
        skips = all_of(has_any, every(value, lambda each: outcome(each).skips))
        passes = all_of(ok, negated(skips))
    element = seen[0] if seen else PASSED
    unseen = element.unseen
    if unseen and element.has_detour:
        unseen = Unseen.THEN_VIOLATED
    elif unseen and not element.is_anchored:
        unseen = max(unseen, Unseen.EVER)
    return Outcome(ok, passes, skips, unseen=unseen, has_detour=element.has_detour)


def _mapping(pattern: Json, value: Value, place: _Place, in_condition: bool) -> Outcome:
    if value.sort not in (Sort.MAP, Sort.UNKNOWN):
        return _VIOLATED
    is_text_map = place[-2:] in TEXT_MAPS
    conditions, gates, early, rest = [], [], [], []
    unseen = Unseen.NEVER
    for key, inner in sorted(pattern.items()):
        anchor, name = split_anchor(key)
        if is_text_map and not isinstance(inner, Computed):
            inner = with_text_values({key: inner})[key]
        if is_text_map and has_wildcard(name):
            outcome = _wildcard_entry(key, inner, value, in_condition)
        else:
            outcome = _entry(key, inner, value, () if is_text_map else place, in_condition)
        if anchor is Anchor.CONDITION:
            conditions.append(outcome)
        elif anchor in _GATES:
            gates.append(outcome)
        elif has_anchor({key: inner}, (*_GATES, *CONDITIONS)):
            early.append(outcome)
        else:
            rest.append(outcome)
        if anchor in (Anchor.CONDITION, Anchor.EXISTENCE) and _may_lack(value, name):
            unseen = max(unseen, Unseen.EVER if anchor in _GATES else Unseen.IF_SKIPPED)
    passage = outcomes.gates(gates, has_conditions=bool(conditions))
    found = outcomes.in_order([*conditions, passage, *reversed(early), *rest])
    if unseen is Unseen.EVER and sum(each.ok != TRUE for each in (*gates, *early, *rest)) > 1:
        unseen = Unseen.THEN_VIOLATED
    if unseen and not found.unseen:
        return replace(found, unseen=unseen, is_anchored=True, has_detour=False)
    return replace(found, unseen=max(unseen, found.unseen))


def _may_lack(value: Value, key: str) -> bool:
    return member(value, key).present != value.present and not value.type.requires(key)


def _entry(key: str, pattern: Any, parent: Value, place: _Place, in_condition: bool) -> Outcome:
    anchor, name = split_anchor(key)
    name = key if anchor is Anchor.ADD_IF_ABSENT else name
    value, place = member(parent, name), (*place, name)
    present = literal(value.otherwise is not None) if value.is_constant else value.present
    if anchor is Anchor.NEGATION:
        return required(negated(present))
    if anchor is Anchor.EXISTENCE:
        return _existence(pattern, value, in_condition)
    if anchor is Anchor.EQUALITY:
        return _value(pattern, value, PASSED, place, in_condition)
    if anchor in CONDITIONS:
        is_global = anchor is Anchor.GLOBAL
        inner = _value(pattern, value, PASSED if is_global else _VIOLATED, place, True)
        return replace(condition(inner.passes, is_global=is_global), unseen=inner.unseen)
    if pattern == "*":
        return required(present)
    if place[-2:] == ("template", "metadata") and isinstance(pattern, dict):
        as_if_empty = _mapping(pattern, constant({}), place, in_condition)
        return _value(pattern, value, as_if_empty, place, in_condition)
    return _value(pattern, value, None, place, in_condition)


def _existence(pattern: Any, value: Value, in_condition: bool) -> Outcome:
    listed = assumed(value, list_type(UNKNOWN)).there()
    is_usable = isinstance(pattern, list) and all(isinstance(each, dict) for each in pattern)
    if value.is_constant or not is_usable or listed.sort is not Sort.LIST:
        return required(negated(value.present))
    seen: list[Outcome] = []

    def has(wanted: Json) -> Cel:
        def fits(element: Value) -> Cel:
            seen.append(held_against(wanted, element, in_condition=in_condition))
            return seen[-1].passes

        return some(listed, fits)

    found = required(guarded(value.present, all_of(*map(has, pattern)), True))
    return replace(found, unseen=Unseen.THEN_VIOLATED) if any(e.unseen for e in seen) else found


def _wildcard_entry(key: str, pattern: Any, labels: Value, in_condition: bool) -> Outcome:
    """It stands for every key that it matches or, in a condition, for one whose value fits."""
    anchor, name = split_anchor(key)
    if isinstance(pattern, Computed) or anchor in (Anchor.EXISTENCE, Anchor.ADD_IF_ABSENT):
        raise DeclinedError(f"the wildcard key {key} has a variable, or an anchor for lists")

    def all_keys(test: Callable[[Cel], Cel]) -> Cel:
        def each(found: Cel) -> Cel:
            return any_of(negated(fits_any(found, [name])), test(labels.cel.select(found)))

        return TRUE if labels.is_constant else for_all(or_empty(labels), "key", each, is_list=False)

    def fits(cel: Cel) -> Cel:
        return scalar(pattern, cel, labels.type.element)

    none_match, all_fit = all_keys(lambda _: FALSE), all_keys(fits)
    one_fits = negated(all_keys(lambda cel: negated(fits(cel))))
    if anchor is Anchor.NEGATION:
        return required(none_match)
    if anchor is Anchor.CONDITION:
        return condition(one_fits)
    if anchor is Anchor.GLOBAL:
        return condition(any_of(none_match, one_fits), is_global=True)
    may_lack = anchor is Anchor.EQUALITY or (pattern != "*" and compile_scalar(pattern)(None))
    if in_condition:
        return required(any_of(one_fits, none_match) if may_lack else one_fits)
    return required(all_fit if may_lack else choice(none_match, FALSE, all_fit))
