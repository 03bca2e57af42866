"""Lists every place where an object breaks a pattern. Kyverno names only the first."""

from itertools import pairwise
from typing import Any

from backscan.engine.classic.misses import KeyOrIndex, Miss, path_of
from backscan.engine.classic.scope import Scope
from backscan.engine.pod_templates import CONTAINER_LISTS
from backscan.objects import Json
from backscan.results import Properties, Verdict
from backscan.violations import UNNAMED_CONTAINER, VIOLATIONS_PROPERTY

_SEPARATOR = ", "


def violations(misses: list[Miss], scope: Scope, target: Json) -> Properties:
    """`target` is what the pattern was held against: the resource, or an element of a loop."""
    resource = scope["request"]["object"]
    start = [] if target is resource else _steps_to(target, resource)
    places = [
        path_of(miss.steps) if start is None else _place(start + miss.steps) for miss in misses
    ]
    return ((VIOLATIONS_PROPERTY, _SEPARATOR.join(dict.fromkeys(places))),)


def with_violations_of(failures: list[Verdict]) -> Verdict:
    """The first failure, listing the violations of all."""
    if len(failures) == 1:
        return failures[0]
    listed = _SEPARATOR.join(
        dict.fromkeys(text for each in failures for _, text in each.properties)
    )
    return failures[0]._replace(properties=((VIOLATIONS_PROPERTY, listed),))


def _steps_to(element: Json, resource: Json) -> list[KeyOrIndex] | None:
    """None for an element that an expression made or a look-up gave."""
    queue: list[tuple[list[KeyOrIndex], Any]] = [([], resource)]
    for steps, value in queue:
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            if child is element:
                return [*steps, step]
            if isinstance(child, (dict, list)):
                queue.append(([*steps, step], child))
    return None


def _place(steps: list[KeyOrIndex]) -> str:
    is_in_container = any(
        listed in CONTAINER_LISTS and type(step) is int for listed, step in pairwise(steps)
    )
    return path_of(steps) + UNNAMED_CONTAINER * is_in_container
