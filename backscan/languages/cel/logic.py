"""The logical operators. A deciding operand wins over an error, on whichever side it is."""

from collections.abc import Sequence
from typing import Any

from backscan.errors import EvaluationError
from backscan.languages.cel.frames import Code, Frame
from backscan.languages.cel.values import no_overload


def junction(operands: Sequence[Code], *, deciding: bool) -> Code:
    """`||` where true decides, and `&&` where false does."""
    neutral = not deciding

    def run(frame: Frame) -> Any:
        failure = None
        for operand in operands:
            try:
                value = operand(frame)
            except EvaluationError as error:
                failure = failure or error
                continue
            if value is deciding:
                return deciding
            if value is not neutral:
                failure = failure or no_overload()
        if failure:
            raise failure
        return neutral

    return run


def negation(operand: Code) -> Code:
    def run(frame: Frame) -> bool:
        value = operand(frame)
        if value is True or value is False:
            return not value
        raise no_overload()

    return run


def choice(condition: Code, when_true: Code, when_false: Code) -> Code:
    def run(frame: Frame) -> Any:
        value = condition(frame)
        if value is True:
            return when_true(frame)
        if value is False:
            return when_false(frame)
        raise no_overload()

    return run
