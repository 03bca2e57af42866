"""`preconditions`, `deny.conditions` and an exception's `conditions`."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from backscan.convert.checks.comparisons import compared
from backscan.convert.checks.membership import membership
from backscan.convert.declined import DeclinedError, at
from backscan.convert.expressions.field_types import Sort
from backscan.convert.expressions.scope import Scope
from backscan.convert.expressions.syntax import (
    FALSE,
    TRUE,
    Cel,
    in_turn,
    is_in_loop,
    list_of,
    literal,
    or_else,
    relation,
)
from backscan.convert.expressions.values import Value
from backscan.engine.classic.comparisons import COMPARISONS, IncomparableError
from backscan.engine.classic.membership import MEMBERSHIPS, compile_membership
from backscan.fields import Field

_SPELLINGS = {name.lower(): name for name in (*COMPARISONS, *MEMBERSHIPS)}


class Conditions(NamedTuple):
    """`any_of` is None where there is no such list. An empty one never holds."""

    any_of: list[Field] | None
    all_of: list[Field]


def conditions_in(field: Field) -> Conditions:
    if isinstance(field.value, list):
        return Conditions(None, _listed(field))
    field = _in_lower_case(field)
    return Conditions(
        _listed(field["any"]) if field["any"].present else None, _listed(field["all"])
    )


def _listed(field: Field) -> list[Field]:
    return [_in_lower_case(each) for each in field.elements()]


def _in_lower_case(field: Field) -> Field:
    return Field({name.lower(): each for name, each in field.mapping().items()}, field.path)


def conditions_hold(field: Field, scope: Scope) -> Cel:
    written = conditions_in(field)
    every = _until(FALSE, in_turn, written.all_of, scope)
    some = TRUE if written.any_of is None else _until(TRUE, or_else, written.any_of, scope)
    # Both lists are always read, so an error in either stands.
    if some.errs and every.errs:
        holds = relation(list_of([some, every]), "==", literal([True, True]))
    else:
        holds = in_turn(every, some) if every.errs else in_turn(some, every)
    return holds.erring() if _may_be_incomparable(holds.text) else holds


def _may_be_incomparable(text: str) -> bool:
    """Such an error yields to another condition of its list, but stands once the lists are read."""
    return "duration(" in text or "semver(" in text or "quantity(" in text


def _until(
    decisive: Cel, join: Callable[[Cel, Cel], Cel], fields: list[Field], scope: Scope
) -> Cel:
    """A list stops at the condition that decides it."""
    tests = []
    for field in fields:
        tests.append(condition_holds(field, scope))
        if tests[-1] == decisive:
            break
    holds = literal(decisive == FALSE)
    for test in reversed(tests):
        holds = join(test, holds)
    return holds


def condition_holds(field: Field, scope: Scope) -> Cel:
    name = _SPELLINGS[field["operator"].text().lower()]
    with at(field["key"]):
        key = scope.template(field["key"].value)
    with at(field["value"]):
        value = scope.template(field["value"].value)
    is_membership = name in MEMBERSHIPS
    classic = compile_membership(name, field["key"].value) if is_membership else COMPARISONS[name]
    with at(field):
        try:
            if key.is_constant and value.is_constant:
                return literal(classic(key.otherwise, value.otherwise))
            test = membership if is_membership else compared
            holds = test(name, key, value, classic)
            if holds.text.count(key.cel.text) > 2 or holds.text.count(value.cel.text) > 2:
                key, value = _named(key, scope), _named(value, scope)
                holds = test(name, key, value, classic)
        except IncomparableError as error:
            raise DeclinedError(f"this can be an error that CEL cannot give: {error}") from None
        for side in (key, value):
            if side.errs and side.present == TRUE and not _always_reads(holds, side.cel):
                read = relation(side.cel, "==", side.cel)
                holds = in_turn(read, holds)
    return holds


def _named(operand: Value, scope: Scope) -> Value:
    """An operand that is read again and again gets a variable."""
    if operand.is_constant or is_in_loop() or operand.sort in (Sort.LIST, Sort.MAP):
        return operand
    if re.fullmatch(r"variables\.\w+", operand.cel.text):
        return operand
    name = operand.name.rpartition("/")[2]
    return replace(operand, cel=scope.variables.named(name, operand.cel), optional=None)


def _always_reads(test: Cel, operand: Cel) -> bool:
    """A loop over nothing, or a constant answer, would hide an operand's error."""
    core = operand.text.removesuffix(".map(key, key)")
    before, found, _ = test.text.partition(core)
    return bool(found) and not any(mark in before for mark in (".all(", ".exists(", "&&", "||"))
