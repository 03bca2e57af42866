"""The leaves of a pattern."""

import re
from dataclasses import replace
from typing import Any

from backscan.convert.declined import DeclinedError
from backscan.convert.expressions import texts
from backscan.convert.expressions.field_types import NUMBERS, Sort, Type
from backscan.convert.expressions.syntax import (
    FALSE,
    TRUE,
    Cel,
    all_of,
    among,
    any_of,
    choice,
    for_all,
    list_of,
    literal,
    negated,
    relation,
)
from backscan.convert.expressions.values import Value, singular, tested, text_of, whole
from backscan.engine.classic.scalars import compile_scalar, range_bounds, split_operator
from backscan.values.durations import parse_duration
from backscan.values.go_numbers import whole_if_possible
from backscan.values.quantities import parse_quantity
from backscan.values.wildcards import has_wildcard

_SIGNS = {"": "==", "!": "!="}


def leaf(pattern: Any, value: Value, if_absent: bool) -> Cel:
    """Held against a list, a leaf asks the same of every element."""

    def test(cel: Cel) -> Cel:
        if value.sort is Sort.UNKNOWN and singular(value.name) != "item":
            cel = list_of([cel]).call("flatten")
        elif value.sort is not Sort.LIST:
            return scalar(pattern, cel, value.type)
        return for_all(cel, "value", lambda each: scalar(pattern, each, value.type.element))

    return tested(value, test, if_absent)


def scalar(pattern: Any, cel: Cel, found: Type) -> Cel:
    if found.sort in (Sort.LIST, Sort.MAP):
        return FALSE
    if found.sort is Sort.FLAG:
        fitting = list(filter(compile_scalar(pattern), (True, False)))
        return TRUE if len(fitting) == 2 else among(cel, fitting)
    if isinstance(pattern, str):
        return _alternatives(pattern, cel, found)
    if isinstance(pattern, bool):
        return among(cel, [pattern] if found.sort is Sort.UNKNOWN else [])
    if pattern is None:
        is_known = found.sort in (*NUMBERS, Sort.TEXT)
        return among(cel, ["" if found.sort is Sort.TEXT else 0] if is_known else ["", 0, False])
    if found.sort in NUMBERS:
        return relation(cel, "==", literal(pattern))
    if isinstance(pattern, float):
        raise DeclinedError("a fraction is compared with what may be text; quote it")
    return relation(texts.spelt(cel, found.sort), "==", literal(str(pattern)))


def _alternatives(pattern: str, cel: Cel, found: Type) -> Cel:
    choices = [[term.strip(" ") for term in each.split("&")] for each in pattern.split("|")]
    words = [each[0] for each in choices if len(each) == 1 and _is_word(each[0], found)]
    others = [each for each in choices if each[1:] or each[0] not in words]
    return any_of(
        _spelt_as(words, cel, found),
        *(all_of(*(_term(term, cel, found) for term in terms)) for terms in others),
    )


def _is_word(term: str, found: Type) -> bool:
    if split_operator(term)[0] or _bounds(term):
        return False
    return found.is_name or (parse_duration(term) is None and parse_quantity(term) is None)


def _bounds(term: str) -> tuple[str, str] | None:
    return range_bounds(term) or range_bounds(term.replace("!-", "-", 1))


def _spelt_as(patterns: list[str], cel: Cel, found: Type) -> Cel:
    if found.sort not in NUMBERS:
        is_any_text = found.sort is not Sort.UNKNOWN and patterns == ["?*"]
        return texts.fits_any(cel if is_any_text else texts.spelt(cel, found.sort), patterns)
    if any(re.fullmatch(r"\*+\??\**|\?\*+", each) for each in patterns):
        return TRUE
    if any(has_wildcard(each) and re.fullmatch(r"[-+.0-9E*?]+", each) for each in patterns):
        raise DeclinedError("a wildcard is held against a number, which Kyverno spells as 1E+00")
    return FALSE


def _term(term: str, cel: Cel, found: Type) -> Cel:
    if not (bounds := _bounds(term)):
        sign, operand = split_operator(term)
        return _comparison(sign, operand.strip(), cel, found)
    if range_bounds(term):
        return all_of(*map(lambda s, b: _comparison(s, b, cel, found), (">=", "<="), bounds))
    return any_of(*map(lambda s, b: _comparison(s, b, cel, found), "<>", bounds))


def _comparison(sign: str, operand: str, cel: Cel, found: Type) -> Cel:
    """As durations if both sides are, else as quantities, else as text."""
    amount, holds = parse_quantity(operand), _SIGNS.get(sign, sign)
    if found.sort in NUMBERS and amount is not None:
        return relation(cel, holds, literal(whole_if_possible(float(amount))))
    test = _spelt_as([operand], cel, found) if sign in _SIGNS else FALSE
    test = negated(test) if sign == "!" else test
    if found.sort in NUMBERS or (found.is_name and sign in _SIGNS):
        return test
    text = texts.spelt(cel, found.sort)
    if amount is not None:
        compared = texts.quantities(text, holds, literal(operand))
        if found.sort is Sort.QUANTITY:
            return compared
        test = choice(texts.is_quantity(text), compared, literal(sign == "!"))
    if parse_duration(operand) is not None:
        rest = test if amount is not None else literal(sign == "!")
        test = choice(texts.is_duration(text), texts.durations(text, holds, literal(operand)), rest)
    return test


def computed_leaf(pieces: list[str | Value], value: Value) -> Cel:
    """A leaf with variables. What they give must hold no operators, which CEL cannot read."""
    first = pieces[0]
    if value.sort in (Sort.LIST, Sort.MAP):
        raise DeclinedError("a variable is the pattern of a list or a mapping")
    if isinstance(first, Value) and len(pieces) == 1 and first.present == TRUE:
        is_alike = first.sort is value.sort or value.is_constant
        if is_alike and first.sort is Sort.QUANTITY:
            amounts = whole(replace(value, otherwise="0")), first.cel
            left, right = (texts.spelt(each, Sort.QUANTITY) for each in amounts)
            return texts.quantities(left, "==", right)
        if is_alike and first.sort in (*NUMBERS, Sort.FLAG):
            return tested(value, lambda cel: relation(cel, "==", first.cel), False)
    is_negated = isinstance(first, str) and first.startswith("!")
    if isinstance(first, str) and is_negated:
        pieces = [each for each in (first[1:].lstrip(), *pieces[1:]) if each != ""]
    written = "".join(each for each in pieces if isinstance(each, str))
    names = [each for each in pieces if isinstance(each, Value)]
    if re.search("[|&<>]", written) or not all(map(_is_name, names)) or value.sort in NUMBERS:
        raise DeclinedError(
            "a variable in a pattern may bring operators or wildcards with it; use a deny condition"
        )
    wanted = text_of(pieces).cel

    def test(cel: Cel) -> Cel:
        text = texts.spelt(cel, value.sort)
        is_wild = has_wildcard(written)
        fits = texts.fits_computed(text, wanted) if is_wild else relation(text, "==", wanted)
        return negated(fits) if is_negated else fits

    return tested(value, test, False)


def _is_name(value: Value) -> bool:
    is_harmless = value.present == TRUE or re.fullmatch(r"[\w./-]*", str(value.otherwise or ""))
    return value.type.is_name and bool(is_harmless)
