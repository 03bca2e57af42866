"""Reads a manifest into the server's types: wrong types are refused, unknown fields dropped."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from backscan.apirules.networkpolicy.wording import shown
from backscan.apirules.strategy import FieldProblem


class Scalar(NamedTuple):
    description: str
    fits: Callable[[Any], bool]
    zero: Any = None


class ListOf(NamedTuple):
    element: "Schema"


class MapOf(NamedTuple):
    value: "Schema"


class Struct(NamedTuple):
    fields: dict[str, "Schema"]
    # Fields that take their zero value when they are left out.
    always: tuple[str, ...] = ()


Schema = Scalar | ListOf | MapOf | Struct


def _is_integer(value: Any, bits: int) -> bool:
    whole = type(value) is int or (type(value) is float and value.is_integer())
    return whole and bool(-(2 ** (bits - 1)) <= value < 2 ** (bits - 1))


def _is_time(value: Any) -> bool:
    try:
        return datetime.fromisoformat(value).tzinfo is not None and value[10] == "T"
    except (TypeError, ValueError):
        return False


ANYTHING = Scalar("anything", lambda _: True)
TEXT = Scalar("a string; put it in quotes", lambda value: isinstance(value, str), "")
FLAG = Scalar("true or false", lambda value: isinstance(value, bool))
INT32 = Scalar("a 32-bit integer", lambda value: _is_integer(value, 32))
INT64 = Scalar("a 64-bit integer", lambda value: _is_integer(value, 64))
INT_OR_TEXT = Scalar("a 32-bit integer or a string", lambda v: INT32.fits(v) or TEXT.fits(v))
TIME = Scalar("a time such as 2030-01-31T00:00:00Z", _is_time)


@dataclass(slots=True)
class Decoder:
    """Collects what it meets while it reads."""

    mistyped: list[FieldProblem] = field(default_factory=list)
    unknown: list[FieldProblem] = field(default_factory=list)

    def read(self, schema: Schema, value: Any, path: str = "") -> Any:
        """Null, and a value of the wrong type, read as the type's zero value."""
        match schema:
            case Scalar(description, fits, zero):
                if not self._is_given(value, fits(value), description, path):
                    return zero
                # kubectl sends 80.0 as 80.
                return int(value) if type(value) is float and schema is not ANYTHING else value
            case ListOf(element):
                given = self._is_given(value, isinstance(value, list), "a list", path)
                elements = enumerate(value if given else ())
                return [self.read(element, each, f"{path}[{index}]") for index, each in elements]
            case MapOf(inner):
                entries = self._mapping(value, path).items()
                return {key: self.read(inner, each, f"{path}.{key}") for key, each in entries}
            case Struct():
                return self._struct(schema, self._mapping(value, path), path)

    def _struct(self, schema: Struct, value: dict[str, Any], path: str) -> dict[str, Any]:
        prefix = f"{path}." if path else ""
        for name in value:
            if name not in schema.fields:
                where = f"{prefix}{name}"
                self.unknown.append(FieldProblem(where, f"unknown field {shown(where)}"))
        return {
            name: self.read(inner, value.get(name), prefix + name)
            for name, inner in schema.fields.items()
            if value.get(name) is not None or name in schema.always
        }

    def _mapping(self, value: Any, path: str) -> dict[str, Any]:
        return value if self._is_given(value, isinstance(value, dict), "a mapping", path) else {}

    def _is_given(self, value: Any, fits: bool, description: str, path: str) -> bool:
        if value is not None and not fits:
            self.mistyped.append(FieldProblem(path, f"must be {description}"))
        return value is not None and fits


def without_empties(schema: Schema, value: Any) -> Any:
    """A decoded value as it comes back from storage, which keeps no empty list or map."""
    match schema:
        case ListOf(element):
            return [without_empties(element, each) for each in value]
        case Struct(fields):
            return {
                name: without_empties(fields.get(name, ANYTHING), each)
                for name, each in value.items()
                if each or not isinstance(fields.get(name), ListOf | MapOf)
            }
    return value
