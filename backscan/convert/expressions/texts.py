"""Wildcards and amounts, as tests of CEL text."""

import re
from collections.abc import Callable, Iterable

from backscan.convert.declined import DeclinedError
from backscan.convert.expressions.field_types import Sort
from backscan.convert.expressions.syntax import (
    TRUE,
    Cel,
    among,
    any_of,
    function,
    joined,
    literal,
    relation,
)
from backscan.values.wildcards import has_wildcard

_DURATION = "^[-+]?(0|([0-9.]+(ns|us|ms|s|m|h))+)$"
_SPECIAL = re.compile(r"[\\.+^$|()\[\]{}]")


def fits_any(text: Cel, patterns: Iterable[str]) -> Cel:
    """Whether the text fits one of these wildcard patterns."""
    listed = list(dict.fromkeys(patterns))
    plain = [each for each in listed if not has_wildcard(each)]
    return any_of(among(text, plain), *(_fits(text, each) for each in filter(has_wildcard, listed)))


def _fits(text: Cel, pattern: str) -> Cel:
    core = pattern.strip("*")
    if not core:
        return TRUE
    if core == "?" and pattern != core:
        return relation(text, "!=", literal(""))
    is_open_before, is_open_after = pattern.startswith("*"), pattern.endswith("*")
    if not has_wildcard(core):
        method = "startsWith" if not is_open_before else "contains" if is_open_after else "endsWith"
        return text.call(method, literal(core))
    body = _SPECIAL.sub(r"\\\g<0>", core).replace("?", ".").replace("*", ".*")
    start, end = "" if is_open_before else "^", "" if is_open_after else "$"
    return text.call("matches", literal(f"(?s){start}{body}{end}"))


def fits_computed(text: Cel, pattern: Cel) -> Cel:
    """For a wildcard pattern that is known only when the policy runs."""
    for wildcard, regex in (("*", ".*"), ("?", ".")):
        pattern = pattern.call("replace", literal(wildcard), literal(rf"\E{regex}\Q"))
    return text.call("matches", joined([literal(r"(?s)^\Q"), pattern, literal(r"\E$")]))


def spelt(cel: Cel, sort: Sort) -> Cel:
    if sort is Sort.DURATION:
        raise DeclinedError("a computed duration is converted only where it is ordered")
    return cel if sort is Sort.TEXT or cel.text.startswith("string(") else function("string", cel)


def is_duration(text: Cel) -> Cel:
    return text.call("matches", literal(_DURATION))


def is_quantity(text: Cel) -> Cel:
    return function("isQuantity", text)


def durations(left: Cel, sign: str, right: Cel) -> Cel:
    return relation(function("duration", left), sign, function("duration", right))


def _ordered_by(parser: str) -> Callable[[Cel, str, Cel], Cel]:
    def compared(left: Cel, sign: str, right: Cel) -> Cel:
        order = function(parser, left).call("compareTo", function(parser, right))
        return relation(order, sign, literal(0))

    return compared


quantities, versions = _ordered_by("quantity"), _ordered_by("semver")
