"""Lists every place where an object breaks a pattern. Kyverno names only the first."""

from typing import Any

from backscan.classic.images import CONTAINER_LISTS
from backscan.classic.misses import Miss, Step, path_of
from backscan.objects import Json, dig
from backscan.results import Properties, Verdict

VIOLATIONS_PROPERTY = "violations"

_SEPARATOR = ", "


def violations(misses: list[Miss], resource: Json, target: Json) -> Properties:
    """`target` is what the pattern was held against: the resource, or an element of a loop."""
    start = [] if target is resource else _steps_to(target, resource)
    places = [
        path_of(miss.steps) if start is None else _place(start + miss.steps, resource)
        for miss in misses
    ]
    return ((VIOLATIONS_PROPERTY, _SEPARATOR.join(dict.fromkeys(places))),)


def with_violations_of(verdict: Verdict, other: Verdict) -> Verdict:
    lists = [listed for each in (verdict, other) for _, listed in each.properties]
    return verdict._replace(properties=((VIOLATIONS_PROPERTY, _SEPARATOR.join(lists)),))


def _steps_to(element: Json, resource: Json) -> list[Step] | None:
    """None for an element that an expression made or a look-up gave."""
    queue: list[tuple[list[Step], Any]] = [([], resource)]
    for steps, value in queue:
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            if child is element:
                return [*steps, step]
            if isinstance(child, (dict, list)):
                queue.append(([*steps, step], child))
    return None


def _place(steps: list[Step], resource: Json) -> str:
    value: Any = resource
    parent: Step = ""
    for step in steps:
        value = value[step] if isinstance(step, int) else dig(value, step)
        if parent in CONTAINER_LISTS and (name := dig(value, "name")):
            return f"{path_of(steps)} (container {name})"
        parent = step
    return path_of(steps)
