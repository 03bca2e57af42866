"""Lists, maps and messages that an expression builds."""

from collections.abc import Sequence
from typing import Any

from backscan.errors import EvaluationError
from backscan.languages.cel.frames import Code, Frame, breadth, spend
from backscan.languages.cel.nodes import ListOf, Literal, MapOf, Node
from backscan.languages.cel.printing import plain_text
from backscan.languages.cel.values import ABSENT, Maybe, Message, stored_key, type_name


def known_value(node: Node) -> Any:
    """The value of a scalar, an empty map or a list of scalars, and otherwise ABSENT."""
    if isinstance(node, Literal):
        return node.value
    if isinstance(node, ListOf):
        values = [
            each.value.value
            for each in node.elements
            if isinstance(each.value, Literal) and not each.optional
        ]
        return values if len(values) == len(node.elements) else ABSENT
    return {} if isinstance(node, MapOf) and not node.entries and not node.type_name else ABSENT


def contents(optional: Code) -> Code:
    """For an element marked `?`: what the optional holds, or ABSENT."""

    def run(frame: Frame) -> Any:
        value = optional(frame)
        if type(value) is not Maybe:
            raise EvaluationError(
                f"cannot initialize optional entry from non-optional value of type "
                f"{type_name(value)}"
            )
        return value.value

    return run


def list_of(elements: Sequence[Code]) -> Code:
    return lambda frame: [value for each in elements if (value := each(frame)) is not ABSENT]


def map_of(entries: Sequence[tuple[Code, Code]], message_type: str) -> Code:
    def run(frame: Frame) -> dict[Any, Any]:
        built = {}
        for key_code, value_code in entries:
            key, value = stored_key(key_code(frame)), value_code(frame)
            spend(frame, breadth(key))
            if key in built and type(key) is not str:
                raise EvaluationError("a map literal repeats a key")
            if value is not ABSENT:
                built[key] = value
        return Message(message_type, built) if message_type else built

    return run


def insert_new(built: dict[Any, Any], key: Any, value: Any) -> None:
    if stored_key(key) in built:
        raise EvaluationError(f"insert failed: key {plain_text(key)} already exists")
    built[stored_key(key)] = value
