"""The condition operators that compare one value with another."""

import re
from dataclasses import replace
from typing import Any

from backscan.convert.declined import DeclinedError
from backscan.convert.expressions import field_types as types, texts
from backscan.convert.expressions.field_types import NUMBERS, Sort
from backscan.convert.expressions.queries import equality
from backscan.convert.expressions.syntax import (
    FALSE,
    Cel,
    all_of,
    any_of,
    choice,
    function,
    joined,
    literal,
    negated,
    relation,
)
from backscan.convert.expressions.values import (
    Value,
    assumed,
    constant,
    guarded,
    settled,
    tested,
    whole,
)
from backscan.engine.classic.comparisons import Operator
from backscan.values.durations import SECOND, parse_duration
from backscan.values.go_numbers import parse_float, whole_if_possible
from backscan.values.go_text import as_written, is_number
from backscan.values.quantities import parse_quantity
from backscan.values.versions import parse_version
from backscan.values.wildcards import has_wildcard

_SIGNS = {
    "GreaterThan": ">",
    "GreaterThanOrEquals": ">=",
    "LessThan": "<",
    "LessThanOrEquals": "<=",
}
_MIRRORED = str.maketrans("<>", "><")
_SPELT = (Sort.TEXT, Sort.QUANTITY, Sort.NUMBER_OR_TEXT)


def compared(name: str, key: Value, value: Value, classic: Operator) -> Cel:
    """`classic` gives the answer where a side is absent, and so a constant."""
    sign, is_negated = _SIGNS.get(name.removeprefix("Duration"), ""), name.startswith("Not")
    if not (key.is_constant or value.is_constant):
        return _both_computed(name, key, value)
    computed, fixed = (key, value.otherwise) if value.is_constant else (value, key.otherwise)
    if_absent = classic(key.otherwise, value.otherwise)
    if fixed is None:
        return guarded(computed.present, literal(is_negated and computed is key), if_absent)
    if sign:
        computed = assumed(computed, types.NUMBER if is_number(fixed) else types.UNKNOWN)
        sign = sign if value.is_constant else sign.translate(_MIRRORED)
        order = _duration_order if name.startswith("Duration") else _order
        return tested(
            computed, lambda cel: order(replace(computed, cel=cel), sign, fixed), if_absent
        )
    is_plain = not isinstance(fixed, str) or not _is_amount(fixed)
    computed = assumed(computed, types.type_of_constant(fixed) if is_plain else types.UNKNOWN)

    def test(cel: Cel) -> Cel:
        equal = _equal(replace(computed.there(), cel=cel), fixed, is_key=value.is_constant)
        return negated(equal) if is_negated else equal

    return tested(computed, test, if_absent)


def _is_quantity(fixed: Any) -> bool:
    text = as_written(fixed)
    return parse_quantity(text) is not None and bool(re.search("[0-9]", text))


def _is_amount(text: str) -> bool:
    return _is_quantity(text) or parse_duration(text) is not None


def _equal(computed: Value, fixed: Any, *, is_key: bool) -> Cel:
    cel, sort = computed.cel, computed.sort
    if sort is Sort.QUANTITY and _is_quantity(fixed):
        return texts.quantities(texts.spelt(cel, sort), "==", literal(as_written(fixed)))
    if not isinstance(fixed, str):
        if is_number(fixed) and sort is Sort.TEXT:
            raise DeclinedError("text is compared with a number; quote the number")
        is_possible = sort is types.type_of_constant(fixed).sort or is_number(fixed)
        return equality(computed, constant(fixed)) if is_possible else FALSE
    if sort in NUMBERS:
        number = parse_float(fixed) if is_key else None
        if fixed != "0" and (nanoseconds := parse_duration(fixed)) is not None and not is_key:
            number = nanoseconds / SECOND
        return FALSE if number is None else equality(computed, constant(whole_if_possible(number)))
    if sort in (Sort.FLAG, Sort.LIST, Sort.MAP):
        return FALSE
    text = texts.spelt(cel, sort)
    if _is_amount(fixed) and not computed.type.is_name:
        test = FALSE
        if _is_quantity(fixed):
            test = all_of(texts.is_quantity(text), texts.quantities(text, "==", literal(fixed)))
        if fixed != "0" and parse_duration(fixed) is not None:
            test = choice(
                texts.is_duration(text), texts.durations(text, "==", literal(fixed)), test
            )
        return test
    if is_key:
        if has_wildcard(fixed) and sort is Sort.NUMBER_OR_TEXT:
            is_text = relation(function("type", cel), "==", Cel("string"))
            return all_of(is_text, texts.fits_any(cel, [fixed]))
        return texts.fits_any(text if has_wildcard(fixed) else cel, [fixed])
    if computed.type.is_name:
        return relation(cel, "==", literal(fixed))
    return texts.fits_computed(literal(fixed), text)


def _seconds(fixed: Any) -> str | None:
    """As a duration, where a bare number counts seconds."""
    if isinstance(fixed, str) and fixed != "0" and parse_duration(fixed) is not None:
        return fixed
    number = parse_float(fixed) if isinstance(fixed, str) else fixed
    return f"{int(number // 1)}s" if number is not None and is_number(number) else None


def _as_duration(text: Cel) -> Cel:
    seconds = joined([text.call("find", literal("^[0-9]+")), literal("s")])
    return choice(text.call("matches", literal("^[0-9.]+$")), seconds, text)


def _order(computed: Value, sign: str, fixed: Any) -> Cel:
    """What cannot be compared is an error in both languages."""
    cel, sort, seconds = computed.cel, computed.sort, _seconds(fixed)
    if fixed == "":
        return FALSE
    if isinstance(fixed, bool | list | dict) or sort in (Sort.FLAG, Sort.LIST, Sort.MAP):
        raise DeclinedError("these operands have no order, so this is always an error")
    if sort is Sort.DURATION and seconds:
        return relation(cel, sign, function("duration", literal(seconds)))
    if sort in NUMBERS:
        if seconds == fixed:
            return _duration_order(computed, sign, fixed)
        if (amount := parse_quantity(as_written(fixed))) is not None:
            return relation(cel, sign, literal(whole_if_possible(float(amount))))
    text = texts.spelt(cel, sort)
    if _is_quantity(fixed):
        test = texts.quantities(text, sign, literal(as_written(fixed)))
        if sort is Sort.QUANTITY:
            return test
        as_durations = texts.durations(text, sign, literal(seconds))
        if seconds and isinstance(fixed, str) and seconds != fixed:
            test = choice(texts.is_quantity(text), test, as_durations)
        elif seconds:
            test = choice(texts.is_duration(text), as_durations, test)
    elif seconds:
        test = texts.durations(_as_duration(text), sign, literal(seconds))
    elif parse_version(fixed):
        test = texts.versions(text, sign, literal(fixed))
    else:
        raise DeclinedError("these operands have no order, so this is always an error")
    return test if computed.type.is_never_empty else all_of(relation(cel, "!=", literal("")), test)


def _duration_order(computed: Value, sign: str, fixed: Any) -> Cel:
    nanoseconds = parse_duration(_seconds(fixed) or "")
    if nanoseconds is None or (isinstance(fixed, str) and parse_duration(fixed) is None):
        raise DeclinedError("the operand is no duration, so this is always an error")
    if computed.sort is Sort.DURATION:
        return _order(computed, sign, fixed)
    if computed.sort in NUMBERS:
        return relation(computed.cel, sign, literal(whole_if_possible(nanoseconds / SECOND)))
    test = texts.durations(computed.cel, sign, literal(_seconds(fixed)))
    return all_of(relation(computed.cel, "!=", literal("")), test)


def _both_computed(name: str, key: Value, value: Value) -> Cel:
    key, value = settled(assumed(key, value.type)), settled(assumed(value, key.type))
    test = _computed_test(_SIGNS.get(name, "=="), key, value)
    if name.startswith("Duration"):
        raise DeclinedError("both durations are variables")
    if name in _SIGNS and Sort.QUANTITY in (key.sort, value.sort):
        sides = (relation(whole(each.there()), "!=", literal("")) for each in (key, value))
        test = all_of(*sides, test)
    test = all_of(value.present, test)
    return all_of(key.present, negated(test) if name.startswith("Not") else test)


def _computed_test(sign: str, key: Value, value: Value) -> Cel:
    sorts = {key.sort, value.sort}
    if sorts <= set(NUMBERS):
        left, right = (
            e.cel if len(sorts) == 1 else function("double", e.cel) for e in (key, value)
        )
        return relation(left, sign, right)
    if sign == "==" and sorts in ({Sort.FLAG}, {Sort.LIST}, {Sort.MAP}):
        return relation(key.cel, "==", value.cel)
    left, right = texts.spelt(key.cel, key.sort), texts.spelt(value.cel, value.sort)
    if sign != "==":
        if Sort.QUANTITY in sorts and sorts <= set(_SPELT):
            return texts.quantities(left, sign, right)
        raise DeclinedError(
            "two variables are ordered, and may be durations, quantities or versions"
        )
    if not sorts <= set(_SPELT):
        raise DeclinedError("two variables are compared, and their types are unknown or differ")
    is_literal = value.type.is_name or value.sort is Sort.QUANTITY
    test = relation(left, "==", right) if is_literal else texts.fits_computed(left, right)
    if key.type.is_name or value.type.is_name:
        return test
    for is_amount, compare in (
        (texts.is_quantity, texts.quantities),
        *([] if Sort.QUANTITY in sorts else [(texts.is_duration, texts.durations)]),
    ):
        test = any_of(test, all_of(is_amount(left), is_amount(right), compare(left, "==", right)))
    return test
