"""The condition operators that look for keys among values."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from backscan.convert.checks.scalars import scalar
from backscan.convert.declined import DeclinedError
from backscan.convert.expressions import field_types as types, texts
from backscan.convert.expressions.field_types import NUMBERS, Sort, list_type
from backscan.convert.expressions.syntax import (
    FALSE,
    TRUE,
    Cel,
    all_of,
    among,
    any_of,
    choice,
    function,
    list_of,
    literal,
    negated,
    relation,
)
from backscan.convert.expressions.values import (
    Test,
    Value,
    assumed,
    constant,
    every,
    guarded,
    not_null,
    settled,
    some,
    tested,
)
from backscan.engine.classic.comparisons import Operator
from backscan.engine.classic.membership import MEMBERSHIPS
from backscan.engine.classic.scalars import range_bounds
from backscan.values.go_numbers import parse_integer
from backscan.values.go_text import as_written
from backscan.values.wildcards import has_wildcard, wildcard_match

# A range cannot be read in CEL. It goes to the JSON parser too, and so is an error, not a miss.
_LIST_OR_RANGE = r"^\s*\[|^[0-9.]+[A-Za-z]*-[0-9.]+[A-Za-z]*$"
_DEPRECATED = ("In", "NotIn")


def membership(name: str, key: Value, value: Value, classic: Operator) -> Cel:
    """`classic` gives the answer where a side is absent, and so a constant."""
    if key.sort is Sort.UNKNOWN and value.sort is Sort.UNKNOWN:
        raise DeclinedError("two variables are compared, and their types are unknown")
    key, value = _listed_if_unknown(key), _listed_if_unknown(value)
    if not (key.is_constant or value.is_constant):
        key, value = settled(key), settled(value)
        test = guarded(not_null(value), _found(name, key.there(), value.there()), False)
        return guarded(not_null(key), test, False)
    if (key if key.is_constant else value).otherwise is None:
        raise DeclinedError("an operand is null, so the condition never holds")
    computed = value if key.is_constant else key

    def test_of(given: Any) -> bool:
        return classic(key.otherwise, given) if key.is_constant else classic(given, value.otherwise)

    def found(side: Value) -> Cel:
        return _found(name, key, side) if key.is_constant else _found(name, side, value)

    if_absent = test_of(computed.otherwise)
    if computed.sort is not Sort.LIST:
        return tested(computed, lambda cel: found(replace(computed.there(), cel=cel)), if_absent)
    if test_of([]) == if_absent:
        return found(computed)
    return guarded(not_null(computed), found(computed.there()), if_absent)


def _listed_if_unknown(value: Value) -> Value:
    """A single value is a set of one, so one form serves where the type is not known."""
    if value.sort is not Sort.UNKNOWN or value.is_constant:
        return value
    if isinstance(value.otherwise, list):
        return assumed(value, list_type(types.UNKNOWN))
    present = value.present
    if value.is_defaulted:
        is_false = relation(value.cel, "in", literal([False, [], {}]))
        present = guarded(present, negated(is_false), False)
    listed = list_of([value.cel]).call("flatten")
    return Value(listed, list_type(types.UNKNOWN), present, value.otherwise, name="values")


def _found(name: str, key: Value, value: Value) -> Cel:
    found = _quantified(name, key, value)
    if name not in _DEPRECATED or value.sort not in (Sort.TEXT, Sort.QUANTITY):
        return found
    # For these two, empty text holds nothing and lacks nothing but empty text.
    return all_of(any_of(negated(_is_empty(value)), _is_empty(key)), found)


def _is_empty(text: Value) -> Cel:
    if text.is_constant:
        return literal(text.otherwise == "")
    may_be = text.sort in (Sort.TEXT, Sort.QUANTITY) and not text.type.is_never_empty
    return among(text.cel, [""] if may_be else [])


def _quantified(name: str, key: Value, value: Value) -> Cel:
    quantifier, inside = MEMBERSHIPS[name]
    is_list = key.sort is Sort.LIST
    if Sort.MAP in (key.sort, value.sort) or key.type.element.sort in (Sort.LIST, Sort.MAP):
        raise DeclinedError("mappings or nested lists are looked for among values")
    if value.is_constant and isinstance(value.otherwise, str) and range_bounds(value.otherwise):
        among_values = _in_range(name, value.otherwise)
    else:
        # In a list of keys the deprecated operators know no wildcards.
        is_exact = is_list and name in _DEPRECATED
        key_may_be_wild = not is_exact and (is_list or value.sort is Sort.LIST)
        values = _values(value)

        def among_values(each: Value) -> Cel:
            is_pattern = key_may_be_wild and (each.is_constant or inside)
            return _is_among(each, values, is_pattern, not is_exact)

    def test(each: Value) -> Cel:
        return among_values(each) if inside else negated(among_values(each))

    if not is_list:
        return test(key)
    if key.is_constant and inside and quantifier is any and _are_words(key.otherwise):
        return some(_values(value), lambda each: _covers(each, key.otherwise, name))
    over: Callable[[Value, Test], Cel] = some if quantifier is any else every
    if key.parts:
        parts = [each if each.is_constant else settled(each) for each in key.parts]
        if any(each.present not in (TRUE, FALSE) or each.sort is Sort.LIST for each in parts):
            raise DeclinedError("a list of keys has a variable that may be null or a list")
        return (any_of if quantifier is any else all_of)(*map(test, parts))
    return over(key, test)


def _are_words(keys: list[Any]) -> bool:
    return len(keys) > 1 and all(isinstance(each, str) and not has_wildcard(each) for each in keys)


def _covers(value: Value, keys: list[str], name: str) -> Cel:
    text = texts.spelt(value.cel, value.sort)
    if _is_literal(value) or name in _DEPRECATED:
        return among(text, list(keys))
    listed = Value(literal(keys), list_type(types.NAME), name="keys")
    return some(listed, lambda each: texts.fits_computed(each.cel, text))


def _in_range(name: str, bounds: str) -> Test:
    def test(key: Value) -> Cel:
        if key.sort not in (*NUMBERS, Sort.QUANTITY) or name in _DEPRECATED:
            raise DeclinedError("a range is converted only for numbers and quantities")
        return scalar(bounds, key.cel, key.type)

    return test


def _values(value: Value) -> Value:
    """As a list. Text may be a JSON list."""
    if value.sort is Sort.LIST:
        return value
    if value.is_constant:
        with suppress(ValueError, TypeError):
            if isinstance(listed := json.loads(value.otherwise), list):
                return constant(listed)
        return constant([value.otherwise])
    alone = list_of([value.cel])
    if _is_literal(value):
        return Value(alone, list_type(value.type), walk=lambda test: test(value))
    is_list = value.cel.call("matches", literal(_LIST_OR_RANGE))
    cel = choice(is_list, function("json.unmarshal", value.cel), alone)
    return Value(cel, list_type(types.UNKNOWN), name="values")


def _is_literal(value: Value) -> bool:
    return value.type.is_name or value.sort not in (Sort.TEXT, Sort.UNKNOWN)


def _is_among(key: Value, values: Value, key_is_pattern: bool, values_are_patterns: bool) -> Cel:
    if values.is_constant:
        return _among_constants(key, values.otherwise, key_is_pattern, values_are_patterns)
    text = literal(as_written(key.otherwise)) if key.is_constant else texts.spelt(key.cel, key.sort)

    def fits(value: Value) -> Cel:
        if value.is_constant:
            return _among_constants(key, [value.otherwise], key_is_pattern, values_are_patterns)
        spelt = texts.spelt(value.cel, value.sort)
        is_wild = values_are_patterns and not _is_literal(value)
        test = texts.fits_computed(text, spelt) if is_wild else relation(spelt, "==", text)
        if not key_is_pattern:
            return test
        if key.is_constant:
            written = as_written(key.otherwise)
            return any_of(texts.fits_any(spelt, [written]), test) if has_wildcard(written) else test
        return test if _is_literal(key) else any_of(test, texts.fits_computed(spelt, text))

    return some(values, fits)


def _among_constants(key: Value, values: list[Any], key_is_pattern: bool, are_wild: bool) -> Cel:
    words = [as_written(each) for each in values]
    if key.is_constant:
        text = as_written(key.otherwise)
        return literal(any(wildcard_match(w, text) if are_wild else w == text for w in words))
    if key.sort is Sort.WHOLE and not any(map(has_wildcard, words)):
        return among(key.cel, [int(w) for w in words if str(parse_integer(w)) == w])
    spelt = texts.spelt(key.cel, key.sort)
    if not key_is_pattern or _is_literal(key):
        return texts.fits_any(spelt, words) if are_wild else among(spelt, list(words))
    listed = Value(literal(words), list_type(types.NAME), name="values")
    covers = some(listed, lambda each: texts.fits_computed(each.cel, spelt)) if words else TRUE
    if len(words) == 1:
        covers = texts.fits_computed(literal(words[0]), spelt)
    wild = texts.fits_any(spelt, filter(has_wildcard, words))
    return any_of(wild, covers) if words else wild
