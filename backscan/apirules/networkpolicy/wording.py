"""Problems in the API server's own words, so that they can be searched for and compared."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from backscan.apirules.strategy import FieldProblem
from backscan.fields import Field
from backscan.values.go_text import quoted

Problems = Iterator[FieldProblem]


def invalid(field: Field, reason: str) -> FieldProblem:
    return FieldProblem(field.path, f"Invalid value: {shown(field.value)}: {reason}")


def invalid_for(field: Field, reasons: Iterable[str]) -> Problems:
    return (invalid(field, reason) for reason in reasons)


def required(field: Field, reason: str = "") -> FieldProblem:
    return FieldProblem(field.path, f"Required value: {reason}" if reason else "Required value")


def forbidden(field: Field, reason: str) -> FieldProblem:
    return FieldProblem(field.path, f"Forbidden: {reason}")


def too_long(field: Field, limit: int) -> FieldProblem:
    return FieldProblem(field.path, f"Too long: may not be more than {limit} bytes")


def unless_among(field: Field, *supported: str) -> Problems:
    if field.value not in supported:
        choices = ", ".join(map(shown, supported))
        message = f"Unsupported value: {shown(field.value)}: supported values: {choices}"
        yield FieldProblem(field.path, message)


def shown(value: Any) -> str:
    if isinstance(value, str):
        return quoted(value)
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
