"""Exclusions: what a rule's `exclude` or an exception's `podSecurity` lets through."""

from collections.abc import Iterable
from typing import NamedTuple

from backscan.engine.podsecurity.baseline import BASELINE
from backscan.engine.podsecurity.pods import NO_CONTEXT, Container, Pod, Scope, Spec
from backscan.engine.podsecurity.restricted import RESTRICTED
from backscan.engine.podsecurity.violations import Check, Violation
from backscan.fields import Field
from backscan.values.wildcards import wildcard_match

_CONTROLS = sorted({check.control for check in BASELINE + RESTRICTED if check.control})
_BARE_CONTAINER = Scope("containers[0].", NO_CONTEXT, Container())


class Exclusion(NamedTuple):
    control: str
    images: tuple[str, ...] = ()
    field: str = ""
    values: tuple[str, ...] = ()

    def view(self, pod: Pod) -> Pod:
        """What it may speak for: the containers with those images, or else the Pod's own fields.

        Kyverno gives the Pod one bare container, so an exclusion without images can also excuse
        one container's field that must be set.
        """
        if not self.images:
            return pod._replace(containers=[_BARE_CONTAINER])
        chosen = [
            scope
            for scope in pod.containers
            if scope.container and _fits(self.images, scope.container.image or "")
        ]
        return Pod(Spec(), {}, chosen)

    def covers(self, violation: Violation) -> bool:
        return self.field in ("", violation.field) and (
            not self.values or all(_fits(self.values, value) for value in violation.values)
        )


def compile_exclusions(field: Field) -> tuple[Exclusion, ...]:
    """Reads a rule's `podSecurity.exclude`, or an exception's `spec.podSecurity`."""
    return tuple(map(_exclusion, field.elements()))


def unexcused(
    check: Check,
    pod: Pod,
    version: int,
    violations: list[Violation],
    exclusions: Iterable[Exclusion],
) -> list[Violation]:
    """What is left of one check's violations, in the order in which Kyverno leaves them."""
    left = list(violations)
    excused: set[str] = set()
    for exclusion in exclusions:
        if exclusion.control != check.control:
            continue
        for covered in filter(exclusion.covers, check.find(exclusion.view(pod), version)):
            # A value that two exclusions cover must not excuse its neighbour as well.
            if covered.path in excused:
                continue
            if covered.values:
                excused.add(covered.path)
            for position, violation in enumerate(left):
                if violation.field == covered.field and (
                    not exclusion.images or violation.container is covered.container
                ):
                    left[position] = left[-1]
                    left.pop()
                    break
    return left


def _exclusion(entry: Field) -> Exclusion:
    entry.only("controlName", "images", "restrictedField", "values")
    return Exclusion(
        entry["controlName"].required().choice(*_CONTROLS),
        tuple(entry["images"].texts()),
        entry["restrictedField"].text(),
        tuple(entry["values"].texts()),
    )


def _fits(patterns: tuple[str, ...], text: str) -> bool:
    return any(wildcard_match(pattern, text) for pattern in patterns)
