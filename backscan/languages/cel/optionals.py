"""Optional chains, and the methods of optionals that may leave their argument unevaluated."""

from typing import Any, NamedTuple

from backscan.languages.cel.frames import Code, Frame
from backscan.languages.cel.literals import known_value
from backscan.languages.cel.nodes import Call, Node, field_step
from backscan.languages.cel.values import ABSENT, NOTHING, Maybe, no_overload


class OptionalPath(NamedTuple):
    operand: Node
    fields: tuple[str, ...]


def optional_path(node: Node) -> OptionalPath | None:
    """Splits `a.b.?c.d` at its first `?`, after which every field is optional."""
    fields: list[str] = []
    operand, count = node, 0
    while step := field_step(node):
        fields.append(step.field)
        node = step.operand
        if step.optional:
            operand, count = node, len(fields)
    return OptionalPath(operand, tuple(reversed(fields[:count]))) if count else None


def compares_optional_with_plain(node: Node) -> bool:
    """A type checker refuses `a.?b != 'x'`, which would otherwise hold for every object."""
    if not isinstance(node, Call) or node.name not in ("==", "!=", "in"):
        return False
    left, right = node.arguments
    sides = [(left, right)] if node.name == "in" else [(left, right), (right, left)]
    return any(
        optional_path(one) and known_value(other) not in (ABSENT, None, [], {})
        for one, other in sides
    )


def alternative(optional: Code, fallback: Code, *, unwrap: bool) -> Code:
    """`orValue` and `or`. As in Kyverno, a value that is not an optional stands for itself."""

    def run(frame: Frame) -> Any:
        value = optional(frame)
        if type(value) is not Maybe:
            return value
        if value.value is ABSENT:
            return fallback(frame)
        return value.value if unwrap else value

    return run


def mapped(optional: Code, slot: int, transform: Code, *, wrap: bool) -> Code:
    def run(frame: Frame) -> Any:
        value = optional(frame)
        if type(value) is not Maybe:
            raise no_overload("hasValue", value)
        if value.value is ABSENT:
            return NOTHING
        frame[slot] = value.value
        return Maybe(transform(frame)) if wrap else transform(frame)

    return run
