"""Reading variables, fields and elements: most of what a policy does, so each shape has its own."""

from collections.abc import Mapping, Sequence
from typing import Any

from backscan.errors import EvaluationError
from backscan.languages.cel.frames import BINDINGS, Code, Frame, breadth, spend
from backscan.languages.cel.printing import plain_text
from backscan.languages.cel.values import ABSENT, NUMBERS, BoolKey, Maybe, kind_of, type_name

_KEYS = (str, *NUMBERS)
_LONGEST_QUOTED_KEY = 512


def look_up(mapping: Mapping[Any, Any], key: Any) -> Any:
    if type(key) is bool:
        return mapping.get(BoolKey(key), ABSENT)
    return mapping.get(key, ABSENT) if type(key) in _KEYS else ABSENT


def probe(container: Any, key: Any) -> Any:
    """What is under the key, or ABSENT. As in cel-go, a scalar or a null simply has no keys."""
    if type(key) not in _KEYS and type(key) is not bool:
        raise EvaluationError(f"invalid qualifier type: {type_name(key)}")
    kind = kind_of(container)
    if kind is dict:
        return look_up(container, key)
    if kind is Maybe:
        return probe(container.value, key)
    if kind is not list:
        return ABSENT
    if type(key) not in NUMBERS:
        raise EvaluationError(f"unsupported index type '{type_name(key)}' in list")
    if type(key) is float and not key.is_integer():
        raise EvaluationError(f"unsupported index value {plain_text(key)} in list")
    return container[int(key)] if 0 <= key < len(container) else ABSENT


def fetch(container: Any, key: Any) -> Any:
    value = probe(container, key)
    if type(container) is Maybe:
        return Maybe(value)
    if value is ABSENT:
        problem = "index out of bounds" if kind_of(container) is list else "no such key"
        raise EvaluationError(f"{problem}: {plain_text(key)[:_LONGEST_QUOTED_KEY]}")
    return value


def binding(name: str) -> Code:
    def run(frame: Frame) -> Any:
        try:
            return frame[BINDINGS][name]
        except KeyError:
            raise EvaluationError(f"no such attribute(s): {name}") from None

    return run


def fallible(slot: int) -> Code:
    """A local that holds the error, where its value could not be computed."""

    def run(frame: Frame) -> Any:
        if isinstance(frame[slot], EvaluationError):
            raise frame[slot].with_traceback(None)
        return frame[slot]

    return run


def fields_of(operand: Code, fields: Sequence[str]) -> Code:
    def run(frame: Frame) -> Any:
        value = operand(frame)
        for field in fields:
            value = value[field] if type(value) is dict and field in value else fetch(value, field)
        return value

    return run


def path_from_slot(slot: int, fields: Sequence[str], careful: Code) -> Code:
    """Subscripts blindly, which only a map survives, and leaves every other case to `careful`."""
    first, second, third, *_ = *fields, "", ""

    def one(frame: Frame) -> Any:
        try:
            return frame[slot][first]
        except (KeyError, TypeError):
            return careful(frame)

    def two(frame: Frame) -> Any:
        try:
            return frame[slot][first][second]
        except (KeyError, TypeError):
            return careful(frame)

    def three(frame: Frame) -> Any:
        try:
            return frame[slot][first][second][third]
        except (KeyError, TypeError):
            return careful(frame)

    def many(frame: Frame) -> Any:
        value = frame[slot]
        try:
            for field in fields:
                value = value[field]
        except (KeyError, TypeError):
            return careful(frame)
        return value

    return {1: one, 2: two, 3: three}.get(len(fields), many)


def fields_or_default(operand: Code, fields: Sequence[str], default: Any) -> Code:
    """`operand.?a.b.orValue(default)`, without making an optional."""

    def run(frame: Frame) -> Any:
        value = operand(frame)
        for field in fields:
            if type(value) is dict:
                if field not in value:
                    return default
                value = value[field]
            elif (value := probe(value, field)) is ABSENT:
                return default
        return value

    return run


def presence(operand: Code, field: str) -> Code:
    def run(frame: Frame) -> bool:
        value = operand(frame)
        return field in value if type(value) is dict else probe(value, field) is not ABSENT

    return run


def element(operand: Code, key: Code, *, optional: bool) -> Code:
    def run(frame: Frame) -> Any:
        container, wanted = operand(frame), key(frame)
        spend(frame, breadth(wanted))
        return Maybe(probe(container, wanted)) if optional else fetch(container, wanted)

    return run
