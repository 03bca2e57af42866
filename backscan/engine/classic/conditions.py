"""Conditions, as in `preconditions`, `deny` and an exception's `conditions`."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from backscan.engine.classic.comparisons import (
    COMPARISONS,
    IncomparableError,
    Operator,
    of_quantities,
)
from backscan.engine.classic.membership import MEMBERSHIPS, compile_membership
from backscan.engine.classic.scope import Scope
from backscan.engine.classic.variables import as_text, compile_template, explained
from backscan.errors import EvaluationError
from backscan.fields import Field

_OPERATORS = (*COMPARISONS, *MEMBERSHIPS)
_SPELLINGS = {name.lower(): name for name in _OPERATORS}
# Only the field's name tells `500m` of CPU from 500 minutes.
_READS_QUANTITY = re.compile(
    r"\{\{.*(?:(?:cpu|memory|storage)_?(?:limit|request)?s?|sizeLimit"
    r"|resources\.(?:limits|requests)|spec\.hard)\b",
    re.IGNORECASE,
)


class Decision(NamedTuple):
    holds: bool
    # The messages of the conditions that decided it, with their variables as written.
    message: str = ""


# Raises EvaluationError.
Conditions = Callable[[Scope], Decision]

_HOLDS, _FAILS = Decision(True), Decision(False)


class _Condition(NamedTuple):
    test: Callable[[Scope], bool]
    message: str
    always_holds: bool


def unconditional(_: Scope) -> Decision:
    """What conditions compile to when they hold for every object, so a caller can drop them."""
    return _HOLDS


def compile_conditions(field: Field) -> Conditions:
    """Reads `any` and `all`, or the older bare list, all of which must hold."""
    if isinstance(field.value, list):
        return _decider(None, _listed(field), ";")
    field = _in_lower_case(field)
    return _decider(_listed(field["any"]) if field["any"].present else None, _listed(field["all"]))


def compile_guard(field: Field) -> Conditions:
    """For conditions that hold back a write or an exemption, so that none may go unread."""
    for stray in unread_parts(field):
        raise stray.error("is not a known field", "put conditions in a list under any or all")
    return compile_conditions(field)


def unread_parts(field: Field) -> list[Field]:
    """What stands beside `any` and `all`. Kyverno admits it, and passes over it."""
    names = field.value if isinstance(field.value, dict) else ()
    return [field[name] for name in names if name.lower() not in ("any", "all")]


def unmet_message(decision: Decision) -> str:
    """What a rule that is skipped by its preconditions says."""
    return "; ".join(filter(None, ("preconditions not met", decision.message)))


def _listed(field: Field) -> list[_Condition]:
    return [_condition(_in_lower_case(each)) for each in field.elements()]


def _in_lower_case(field: Field) -> Field:
    return Field({name.lower(): each for name, each in field.mapping().items()}, field.path)


def _condition(field: Field) -> _Condition:
    # Kyverno admits any field here, so only one that may stand for a missing operand is refused.
    if not field.mapping().keys() >= {"key", "value"}:
        field.only("key", "operator", "value", "message")
    written = field["operator"].required().text()
    name = _SPELLINGS.get(written.lower()) or field["operator"].choice(*_OPERATORS)
    key, value = compile_template(field["key"]), compile_template(field["value"])
    holds = _operator(name, field)
    key_of, value_of = key.render, value.render
    description = f"{as_text(field['key'].value)} {name} {as_text(field['value'].value)}"

    def test(scope: Scope) -> bool:
        side = "key"
        try:
            left = key_of(scope)
            side = "value"
            return holds(left, value_of(scope))
        except IncomparableError as error:
            raise IncomparableError(f"{description} cannot be decided: {error}") from None
        except EvaluationError as error:
            raise explained(f"failed to substitute variables in condition {side}", error) from None

    always_holds = False
    with suppress(IncomparableError):
        always_holds = key.constant and value.constant and holds(key.value, value.value)
    return _Condition(test, field["message"].text(), always_holds)


def _operator(name: str, condition: Field) -> Operator:
    key, value = condition["key"].value, condition["value"].value
    if name in MEMBERSHIPS:
        return compile_membership(name, key)
    if not name.startswith("Duration") and any(
        _READS_QUANTITY.search(str(x)) for x in (key, value)
    ):
        return of_quantities(COMPARISONS[name])
    return COMPARISONS[name]


def _decider(
    any_of: list[_Condition] | None, all_of: list[_Condition], separator: str = "; "
) -> Conditions:
    """Each list stops at the condition that decides it, so errors behind that one are harmless.

    Operands that cannot be compared are an error only if the other conditions do not decide.
    """
    if any_of is None and all(each.always_holds and not each.message for each in all_of):
        return unconditional

    def decide(scope: Scope) -> Decision:
        holds = any_of is None
        met: tuple[str, ...] = ()
        unmet: tuple[str, ...] = ()
        doubt: IncomparableError | None = None
        for test, message, _ in any_of or ():
            try:
                if test(scope):
                    holds, met, doubt = True, (message,) if message else (), None
                    break
            except IncomparableError as error:
                doubt = doubt or error
                continue
            if message:
                unmet += (message,)
        is_open = holds or doubt is not None
        for test, message, _ in all_of:
            try:
                if not test(scope):
                    holds, is_open, unmet = False, False, (*unmet, message) if message else unmet
                    break
            except IncomparableError as error:
                doubt = doubt or error
            if message:
                met += (message,)
        if doubt and is_open:
            raise doubt
        if holds:
            return Decision(True, separator.join(met)) if met else _HOLDS
        return Decision(False, separator.join(unmet)) if unmet else _FAILS

    return decide
