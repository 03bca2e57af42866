"""What every `foreach` entry has, whether it validates or mutates."""

import re
from collections.abc import Callable
from typing import Any

from backscan import clock
from backscan.engine.classic.admission import for_element
from backscan.engine.classic.conditions import compile_guard
from backscan.engine.classic.context import compile_context
from backscan.engine.classic.scope import Scope
from backscan.engine.classic.variables import VARIABLE, query_of
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.languages.jmespath.query import AbsentValueError, compile_query
from backscan.limits import NESTED_ELEMENTS
from backscan.policies.admission import current_request

_REQUEST_PATH = re.compile(r"request(?:\.[A-Za-z]+)+")


class _Outermost(Scope):
    """Counts what the loops within a loop go through, since their lengths multiply."""

    __slots__ = ("nested_elements",)
    nested_elements: int


class Loop:
    """`depth` is 0 for an outermost loop."""

    def __init__(self, field: Field, depth: int, policy_namespace: str) -> None:
        self._list = field["list"].required().text()
        # Kyverno admits a list in braces, so here it loads too, and errs. Lint warns of it.
        if not VARIABLE.search(self._list):
            field["list"].compiled(compile_query)
        self._names = f"element{depth}", f"elementIndex{depth}"
        self._context: Callable[[Scope], Scope] | None = (
            compile_context(field["context"], policy_namespace)
            if field["context"].elements()
            else None
        )
        self.preconditions = compile_guard(field["preconditions"])
        self._request = current_request()
        self._is_nested = depth > 0
        is_plain = _REQUEST_PATH.fullmatch(self._list) and not (self._request or depth)
        self._plain_path = self._list.split(".")[1:] if is_plain else None
        self._has_nested = depth == 0 and field["foreach"].present

    def elements(self, scope: Scope) -> list[Any]:
        """Callers pass over null elements. Raises EvaluationError, as for a missing list."""
        if self._is_nested:
            # Past the limit, not even a list is worked out.
            _count(scope, 0)
        if self._request and self._request.operation == "DELETE":
            # Only inside {{ }} does `request.object` then mean the old object.
            scope = scope.bind({"request": scope["request"] | {"object": None}})
        found = scope.search(query_of(self._list))
        elements = found if isinstance(found, list) else [found]
        if self._is_nested:
            _count(scope, len(elements))
        return elements

    def elements_if_any(self, scope: Scope) -> list[Any]:
        """An absent list is empty; other errors are raised."""
        is_shared = scope.parent is None
        if is_shared and self._plain_path:
            # Most lists are absent, which a query can only say with an exception.
            value = scope["request"]
            for name in self._plain_path:
                if type(value) is not dict:
                    break
                if name not in value:
                    return []
                value = value[name]
            else:
                return value if type(value) is list else [value]
        # Many rules loop over the same few lists.
        if is_shared and self._list in scope.lists:
            return scope.lists[self._list]
        readings = clock.readings
        try:
            found = self.elements(scope)
        except AbsentValueError:
            found = []
        if is_shared and readings == clock.readings:
            scope.lists[self._list] = found
        return found

    def start(self, scope: Scope) -> Scope:
        """The scope from which each element is entered."""
        if not self._has_nested:
            return scope
        outer = _Outermost()
        outer.parent, outer.lookups, outer.deferred = scope, scope.lookups, scope.deferred
        outer.nested_elements = 0
        return outer

    def enter(self, scope: Scope, index: int, element: Any) -> Scope:
        """The scope of one element, with the entry's own context."""
        name, index_name = self._names
        scope = scope.bind(
            {"element": element, "elementIndex": index, name: element, index_name: index}
        )
        if self._request:
            scope = for_element(scope, index)
        return self._context(scope) if self._context else scope


def _count(scope: Scope, elements: int) -> None:
    while not isinstance(scope, _Outermost):
        assert scope.parent is not None, "a nested loop runs within what `start` gave"
        scope = scope.parent
    scope.nested_elements += elements
    if scope.nested_elements > NESTED_ELEMENTS:
        raise EvaluationError(
            f"nested foreach loops go through more than {NESTED_ELEMENTS:,} elements; "
            "filter their lists, or compare them in one condition"
        )
