"""Bounds the work and the memory of one search."""

from typing import Any

from backscan.errors import EvaluationError
from backscan.limits import EVALUATION_STEPS, NESTING_DEPTH, OBJECT_BYTES
from backscan.values.json_text import members

# Visiting an element is cheap, and one look-up may list every Pod of a large cluster.
_ELEMENTS = 5 * EVALUATION_STEPS
CHARACTERS_PER_ELEMENT = 16


class Budget:
    __slots__ = ("spent",)

    def __init__(self) -> None:
        self.spent = 0

    def spend(self, elements: int) -> None:
        self.spent += elements
        if self.spent > _ELEMENTS:
            raise EvaluationError(f"the expression handles more than {_ELEMENTS:,} elements")

    def weigh(self, value: Any) -> Any:
        """Charges for the value as if written out, however many of its parts are shared."""
        level = [value]
        for _ in range(2 * NESTING_DEPTH):
            below: list[Any] = []
            for parent in level:
                if isinstance(parent, str):
                    self.spend(len(parent) // CHARACTERS_PER_ELEMENT)
                elif children := members(parent):
                    self.spend(len(children))
                    below += children
            if not below:
                return value
            level = below
        raise EvaluationError("the expression builds a value that nests too deeply")


def check_length(characters: int) -> None:
    """Call it before building a string that may be far longer than its ingredients."""
    if characters > OBJECT_BYTES:
        raise EvaluationError(f"the expression builds a string over {OBJECT_BYTES:,} characters")
