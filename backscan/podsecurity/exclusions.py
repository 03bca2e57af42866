"""Exclusions: what a rule's `exclude` or an exception's `podSecurity` lets through."""

from typing import NamedTuple

from backscan.policies.fields import Field


class Exclusion(NamedTuple):
    control: str


def compile_exclusions(field: Field) -> tuple[Exclusion, ...]:
    """Reads a rule's `podSecurity.exclude`, or an exception's `spec.podSecurity`."""
    return tuple(Exclusion(entry["controlName"].required().text()) for entry in field.elements())
