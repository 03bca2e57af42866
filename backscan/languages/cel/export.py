"""Turns the result of an expression into plain JSON."""

import base64
import math
from types import NoneType
from typing import Any

from backscan import limits
from backscan.errors import EvaluationError
from backscan.languages.cel.frames import weight
from backscan.languages.cel.printing import plain_text
from backscan.languages.cel.values import (
    ABSENT,
    Duration,
    Maybe,
    Timestamp,
    UInt,
    kind_of,
    type_name,
)


def to_json(value: Any) -> Any:
    """A copy that shares nothing with the value. What JSON cannot hold is an EvaluationError."""
    if weight(value) > limits.EVALUATION_STEPS:
        raise EvaluationError("the value is too large")
    return _convert(value, limits.NESTING_DEPTH)


def _convert(value: Any, levels_left: int) -> Any:
    kind = kind_of(value)
    if kind in (str, int, bool, NoneType) or (kind is float and math.isfinite(value)):
        return value
    if levels_left < 0:
        raise EvaluationError(f"the value is nested more than {limits.NESTING_DEPTH} deep")
    if kind is list:
        return [_convert(element, levels_left - 1) for element in value]
    if kind is dict:
        if any(type(key) is not str for key in value):
            raise EvaluationError("a map whose keys are not strings cannot be converted to JSON")
        return {key: _convert(field, levels_left - 1) for key, field in value.items()}
    if kind is UInt:
        return int(value)
    if kind is bytes:
        return base64.b64encode(value).decode()
    if kind in (Duration, Timestamp):
        return plain_text(value)
    if kind is Maybe and value.value is not ABSENT:
        return _convert(value.value, levels_left - 1)
    described = plain_text(value) if kind is float else type_name(value)
    raise EvaluationError(f"{described} cannot be converted to JSON")
