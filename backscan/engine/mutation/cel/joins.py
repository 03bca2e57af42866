"""Finds the conditions that pair a trigger with its targets, so that not every pair is tried.

Each is an `==` or an `in`, with `request` alone on one side and `object` alone on the other, or an
`exists` around such an `==`. It is false for sides that have no text in common, and one false
condition skips the target whatever the others give.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import permutations, product
from typing import Any, NamedTuple

from backscan import clock
from backscan.errors import EvaluationError
from backscan.languages.cel.macros import free_names
from backscan.languages.cel.nodes import Call, Element, ListOf, Literal, Name, Node
from backscan.languages.cel.parser import parse
from backscan.languages.cel.program import Program, compile_tree
from backscan.policies.mutation_rule import Names

_TARGET, _TRIGGER = {"object"}, {"request"}


class _Sides(NamedTuple):
    """Each gives a list or a map, which holds its names."""

    target: Node
    trigger: Node


class Join:
    def __init__(self, pairs: list[_Sides], guards: list[Node]) -> None:
        """`guards` are the conditions on the target alone."""
        self._targets = [compile_tree(each.target) for each in pairs]
        self._triggers = [compile_tree(each.trigger) for each in pairs]
        self._guards = list(map(compile_tree, guards))

    def trigger_names(self, scope: Mapping[str, Any]) -> Names:
        return _names(self._triggers, scope)

    def target_names(self, scope: Mapping[str, Any]) -> Names:
        if any(_steady_value(each, scope) is False for each in self._guards):
            return frozenset()
        return _names(self._targets, scope)


def join_in(conditions: Iterable[str]) -> Join | None:
    parts = [part for each in conditions for part in _conjuncts(parse(each))]
    equalities = [sides for each in parts if (sides := _equality(each))]
    memberships = [sides for each in parts if (sides := _membership(each))]
    # The names of several lists would multiply.
    pairs = equalities + memberships[:1]
    return Join(pairs, [each for each in parts if _roots(each) == _TARGET]) if pairs else None


def _conjuncts(node: Node) -> Iterator[Node]:
    if isinstance(node, Call) and node.name == "&&":
        for each in node.arguments:
            yield from _conjuncts(each)
    else:
        yield node


def _equality(node: Node) -> _Sides | None:
    match node:
        case Call("==", (left, right), None):
            return _sides(_listed(left), _listed(right))
    return None


def _membership(node: Node) -> _Sides | None:
    match node:
        case Call("in", (member, within), None):
            return _sides(_listed(member), within)
        case Call("exists", (Name() as variable, body), within) if within:
            return None if variable.name in _TRIGGER else _existence(variable, body, within)
    return None


def _existence(variable: Name, body: Node, within: Node) -> _Sides | None:
    """The target's side is what the elements give, of those that pass the tests on them alone."""
    parts, own = list(_conjuncts(body)), _TARGET | {variable.name}
    kept = Call("&&", (Literal(True), *(each for each in parts if _roots(each) <= own)))
    for part in parts:
        if not (isinstance(part, Call) and part.name == "=="):
            continue
        for inner, outer in permutations(part.arguments):
            found = Call("map", (variable, kept, inner), within)
            if _roots(found) == _TARGET and _roots(outer) == _TRIGGER:
                return _Sides(found, _listed(outer))
    return None


def _sides(one: Node, other: Node) -> _Sides | None:
    for target, trigger in ((one, other), (other, one)):
        if _roots(target) == _TARGET and _roots(trigger) == _TRIGGER:
            return _Sides(target, trigger)
    return None


def _listed(node: Node) -> Node:
    return ListOf((Element(node, optional=False),))


def _roots(node: Node) -> set[str]:
    return {each.name for each in free_names(node)}


def _names(sides: list[Program], scope: Mapping[str, Any]) -> Names:
    """None unless all are text, since other values can be equal in several forms."""
    values = [_steady_value(each, scope) for each in sides]
    if all(type(e) in (list, dict) and all(type(name) is str for name in e) for e in values):
        return frozenset(map("\0".join, product(*values)))
    return None


def _steady_value(program: Program, scope: Mapping[str, Any]) -> Any:
    """None if it errs, or could be another next time."""
    readings = clock.readings
    try:
        value = program.evaluate(scope)
    except EvaluationError:
        return None
    return value if clock.readings == readings else None
