"""Exclusions: what a rule's `exclude` or an exception's `podSecurity` lets through."""

from collections.abc import Iterable
from typing import NamedTuple

from backscan.engine.podsecurity.baseline import BASELINE
from backscan.engine.podsecurity.restricted import RESTRICTED
from backscan.engine.podsecurity.violations import Check, Violation
from backscan.fields import Field
from backscan.values.wildcards import wildcard_match

_CONTROLS = sorted({check.control for check in BASELINE + RESTRICTED if check.control})


class Exclusion(NamedTuple):
    control: str
    images: tuple[str, ...] = ()
    field: str = ""
    values: tuple[str, ...] = ()

    def speaks_for(self, violation: Violation) -> bool:
        """It is about the containers with its images or, without any, the Pod's own fields."""
        if violation.container is None:
            return not self.images
        return _fits(self.images, violation.container.image or "")

    def covers(self, violation: Violation) -> bool:
        return self.field in ("", violation.field) and (
            not self.values or all(_fits(self.values, value) for value in violation.values)
        )


def compile_exclusions(field: Field) -> tuple[Exclusion, ...]:
    """Reads a rule's `podSecurity.exclude`, or an exception's `spec.podSecurity`."""
    return tuple(map(_exclusion, field.elements()))


def unexcused(
    check: Check, violations: list[Violation], exclusions: Iterable[Exclusion]
) -> list[Violation]:
    """What is left of one check's violations."""
    left = violations
    for exclusion in exclusions:
        if exclusion.control == check.control:
            left = [
                each
                for each in left
                if not (
                    exclusion.covers(each)
                    and (exclusion.speaks_for(each) or _inherits(each, violations, exclusion))
                )
            ]
    return left


def _inherits(violation: Violation, violations: list[Violation], exclusion: Exclusion) -> bool:
    """A container that leaves a field unset has the Pod's value, which the exclusion may excuse."""
    own_path = f"spec.securityContext.{violation.path.rpartition('.securityContext.')[2]}"
    return not violation.values and any(
        each.path == own_path and exclusion.speaks_for(each) and exclusion.covers(each)
        for each in violations
    )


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
