"""CEL's values. Those that JSON has are Python's own; the rest are defined here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from types import NoneType
from typing import Any, ClassVar

from backscan.errors import EvaluationError
from backscan.values import durations
from backscan.values.times import YEAR_ONE

SMALLEST_INT = -(2**63)
LARGEST_INT = 2**63 - 1
LARGEST_UINT = 2**64 - 1

_YEAR_TEN_THOUSAND = 253_402_300_800 * durations.SECOND

# Stands for a field or an optional that has no value. No expression ever sees it.
ABSENT: Any = object()


class UInt(int):
    __slots__ = ()


class Opaque:
    """A value of a library's own type."""

    __slots__ = ()
    type_name: ClassVar[str]


@dataclass(frozen=True, slots=True)
class Type(Opaque):
    type_name = "type"
    name: str


@dataclass(frozen=True, slots=True, order=True)
class Duration(Opaque):
    type_name = "google.protobuf.Duration"
    nanos: int

    def __post_init__(self) -> None:
        checked_int(self.nanos)


@dataclass(frozen=True, slots=True, order=True)
class Timestamp(Opaque):
    """Nanoseconds since 1970. The offset, in seconds east of UTC, affects printing only."""

    type_name = "google.protobuf.Timestamp"
    nanos: int
    offset: int = field(default=0, compare=False)

    def __post_init__(self) -> None:
        if not YEAR_ONE <= self.nanos < _YEAR_TEN_THOUSAND:
            raise EvaluationError("timestamp overflow")


ZERO_TIME = Timestamp(YEAR_ONE)


class Maybe(Opaque):
    """An optional. An empty one holds ABSENT."""

    __slots__ = ("value",)
    type_name = "optional_type"

    def __init__(self, value: Any) -> None:
        self.value = value


NOTHING = Maybe(ABSENT)


class Message(dict[str, Any]):
    """What a literal such as `Object.spec{...}` or `JSONPatch{...}` makes."""

    __slots__ = ("type_name",)

    def __init__(self, type_name: str, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        self.type_name = type_name


class BoolKey(Enum):
    """A boolean as a map's key, where Python would take `True` for `1`."""

    FALSE = False
    TRUE = True


_TYPE_NAMES = {
    NoneType: "null_type",
    bool: "bool",
    int: "int",
    UInt: "uint",
    float: "double",
    str: "string",
    bytes: "bytes",
    list: "list",
    dict: "map",
}
TYPES = {
    name: Type(name)
    for name in (
        *_TYPE_NAMES.values(),
        *(kind.type_name for kind in (Type, Duration, Timestamp, Maybe)),
        "net.IP",
        "net.CIDR",
    )
}
NUMBERS = (int, UInt, float)


def kind_of(value: Any) -> type:
    """The value's class, with every mapping counted as a dict and a tuple as a list."""
    kind = type(value)
    if kind in _TYPE_NAMES:
        return kind
    if isinstance(value, Mapping):
        return dict
    return list if isinstance(value, list | tuple) else kind


def type_name(value: Any) -> str:
    if isinstance(value, Opaque | Message):
        return value.type_name
    return _TYPE_NAMES.get(kind_of(value), type(value).__name__)


def no_overload(function: str = "", *arguments: Any) -> EvaluationError:
    if arguments:
        function += f"({', '.join(map(type_name, arguments))})"
    return EvaluationError(f"no such overload: {function}" if function else "no such overload")


def checked_int(number: int) -> int:
    if SMALLEST_INT <= number <= LARGEST_INT:
        return number
    raise EvaluationError("integer overflow")


def checked_uint(number: int) -> UInt:
    if 0 <= number <= LARGEST_UINT:
        return UInt(number)
    raise EvaluationError("unsigned integer overflow")


def stored_key(key: Any) -> Any:
    """The form in which a dict holds a key."""
    if type(key) in (str, int, UInt):
        return key
    if type(key) is bool:
        return BoolKey(key)
    raise EvaluationError(f"unsupported key type: {type_name(key)}")


def keys_of(mapping: Mapping[Any, Any]) -> list[Any]:
    return [key.value if type(key) is BoolKey else key for key in mapping]
