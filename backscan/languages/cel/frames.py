"""The state of one evaluation, and its cost limit. Nothing else changes while CEL runs."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

from backscan import limits
from backscan.errors import EvaluationError
from backscan.languages.cel.values import Maybe, kind_of

# A list is the cheapest thing to make and to read: the bindings, the steps left, then the locals.
Frame: TypeAlias = list[Any]
Code: TypeAlias = Callable[[Frame], Any]
BINDINGS = 0
STEPS_LEFT = 1
FIRST_LOCAL = 2

CHARACTERS_PER_STEP = 32


class CostLimitError(Exception):
    """Not an EvaluationError, so that `||` and `exists` cannot absorb it."""


def spend(frame: Frame, steps: int) -> None:
    frame[STEPS_LEFT] -= steps
    if frame[STEPS_LEFT] < 0:
        raise CostLimitError


def breadth(value: Any) -> int:
    """The steps that it takes to go once along a text or a list."""
    if type(value) is str or type(value) is bytes:
        return len(value) // CHARACTERS_PER_STEP
    return len(value) if type(value) is list else 0


def weight(*values: Any) -> int:
    """The steps that it takes to visit all that the values hold, counted only up to the limit.

    A value that is small in memory can be vast to visit, since `[x, x]` shares its parts.
    """
    pending = list(values)
    total = len(pending)
    while pending and total <= limits.EVALUATION_STEPS:
        value = pending.pop()
        kind = kind_of(value)
        if kind is str or kind is bytes:
            total += len(value) // CHARACTERS_PER_STEP
        elif kind is list or kind is dict:
            total += len(value)
            pending += value
            pending += value.values() if kind is dict else ()
        elif kind is Maybe:
            pending.append(value.value)
    return total


def constant(value: Any) -> Code:
    return lambda frame: value


def failing(problem: str) -> Code:
    def fail(frame: Frame) -> NoReturn:
        raise EvaluationError(problem)

    return fail
