"""Finds the precondition that pairs a trigger with its targets, so that not every pair is tried.

It is an `Equals` or a membership, with a variable of `request` on one side and one of `target` on
the other. It cannot hold for sides that have no name in common.
"""

import re
from contextlib import suppress
from typing import Any

from backscan.engine.classic.comparisons import is_amount
from backscan.engine.classic.conditions import compile_conditions
from backscan.engine.classic.scalars import range_bounds
from backscan.engine.classic.scope import Scope, request_scope
from backscan.engine.classic.variables import VARIABLE, compile_template, expression_of
from backscan.engine.planning.fingerprints import text_of
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.languages.jmespath.reads import follow_query
from backscan.languages.jmespath.syntax import parse
from backscan.policies.compiled import Subject
from backscan.policies.mutation_rule import Names
from backscan.values.read_sets import ReadSet, UnboundedReadError

_OPERATORS = ("Equals", "Equal", "AnyIn", "AllIn", "In")
_PLAIN = re.compile(r"[\w./:@-]*")
_UNSTEADY = re.compile(r"\$\(|\b(?:random|time_\w+)\s*\(")
_TRIGGER, _TARGET, _OTHER = "request", "target", "other"


class Join:
    def __init__(self, condition: Any, before: list[Any]) -> None:
        """`before` are the trigger's own conditions, which are tried ahead of this one."""
        is_key = _roots(condition["key"]) == {_TARGET}
        sides = [compile_template(Field(condition[side])).render for side in ("key", "value")]
        self._target, self._trigger = sides if is_key else reversed(sides)
        self._holds_if_empty = is_key and condition["operator"] in ("AllIn", "In")
        self._before = compile_conditions(Field(before))

    def trigger_names(self, scope: Scope) -> Names:
        with suppress(EvaluationError):
            return (self._before(scope).holds and _names(self._trigger(scope))) or None
        return None

    def target_names(self, target: Subject) -> Names:
        scope = request_scope({}, "", target.lookups).bind({_TARGET: target.resource})
        try:
            value = self._target(scope)
        except EvaluationError:
            return frozenset()
        return None if value == [] and self._holds_if_empty else _names(value)


def join_in(preconditions: Any) -> Join | None:
    before: list[Any] = []
    for condition in _all_of(preconditions):
        if not condition.keys() >= {"key", "operator", "value"}:
            return None
        key, value = _roots(condition["key"]), _roots(condition["value"])
        if key | value == {_TRIGGER, _TARGET}:
            is_join = len(key) == len(value) == 1 and condition["operator"] in _OPERATORS
            return Join(condition, before) if is_join else None
        if _OTHER in key | value:
            return None
        if _TRIGGER in key | value:
            before.append(condition)
    return None


def _all_of(preconditions: Any) -> list[Any]:
    """Conditions that must all hold, in the order in which they are tried."""
    if not isinstance(preconditions, dict):
        return list(preconditions or ())
    any_of = preconditions.get("any")
    if preconditions.keys() - {"any", "all"} or (any_of is not None and len(any_of) != 1):
        return []
    return [*(any_of or ()), *(preconditions.get("all") or ())]


def _roots(operand: Any) -> set[str]:
    text = text_of(operand)
    if _UNSTEADY.search(text):
        return {_OTHER}
    if "{{" not in text:
        return set()
    # Within other text, a variable's value could name further variables.
    if not isinstance(operand, str) or not (variable := VARIABLE.fullmatch(operand)):
        return {_OTHER}
    found = set()

    def note(root: str) -> list[ReadSet]:
        found.add(root if root in (_TRIGGER, _TARGET) else _OTHER)
        return []

    try:
        follow_query(parse(expression_of(variable)), note)
    except UnboundedReadError:
        return {_OTHER}
    return found


def _names(value: Any) -> Names:
    """None if it can equal a text other than itself, as `web-*` and `1Gi` can."""
    values = value if isinstance(value, list) else [] if value is None else [value]
    is_plain = all(
        isinstance(each, str)
        and _PLAIN.fullmatch(each)
        and not (is_amount(each) or range_bounds(each))
        for each in values
    )
    return frozenset(values) if is_plain else None
