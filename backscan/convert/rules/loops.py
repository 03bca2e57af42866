"""`foreach`: its lists, and the scope of one element."""

from collections.abc import Callable

from backscan.convert.checks.conditions import conditions_hold
from backscan.convert.declined import DeclinedError, at
from backscan.convert.expressions.context import with_context
from backscan.convert.expressions.field_types import UNKNOWN, Sort, list_type
from backscan.convert.expressions.lists import forgiven, written_list
from backscan.convert.expressions.scope import Scope
from backscan.convert.expressions.syntax import Cel, all_of
from backscan.convert.expressions.values import Value, assumed, every, guarded, settled
from backscan.engine.classic.variables import VARIABLE
from backscan.fields import Field


def elements_of(entry: Field, scope: Scope, *, may_be_absent: bool = True) -> Value:
    with at(entry["list"]):
        if VARIABLE.search(entry["list"].text()):
            raise DeclinedError("a list in {{ }} is always an error; remove the braces")
        found = (scope.lenient() if may_be_absent else scope).search(entry["list"].text())
        found = settled(assumed(forgiven(found) if may_be_absent else found, list_type(UNKNOWN)))
    return found if found.sort is Sort.LIST else written_list([found])


def each_element(listed: Value, test: Callable[[Value], Cel]) -> Cel:
    """Null elements are passed over."""
    if listed.parts:
        return all_of(
            *(guarded(e.present, test(e.there()), True) for e in map(settled, listed.parts))
        )
    return every(listed, test)


def entered(
    entry: Field, scope: Scope, element: Value, depth: int, index: Value | None = None
) -> tuple[Scope, Cel]:
    """The element's scope, and whether the entry's preconditions hold for it."""
    scope = scope.bind(element=element, **{f"element{depth}": element})
    if index:
        scope = scope.bind(elementIndex=index, **{f"elementIndex{depth}": index})
    scope = with_context(scope, entry["context"], is_per_element=True)
    return scope, conditions_hold(entry["preconditions"], scope)
