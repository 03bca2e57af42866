"""Runs of field names, and indexes: the bulk of what policies evaluate."""

from collections.abc import Callable
from typing import Any

Search = Callable[[Any], Any]


class AbsentKey(Exception):
    """Abandons a path. It never leaves a search, so that a nested search cannot be misread."""


def strict_fields(keys: tuple[str, ...]) -> Search:
    """A key that a mapping lacks is an error, but a field of anything else is null."""

    def search(value: Any) -> Any:
        try:
            for key in keys:
                value = value[key]
        except KeyError:
            raise AbsentKey(key) from None
        except TypeError:
            if isinstance(value, dict):
                raise
            return None
        return value

    return search


def lenient_fields(keys: tuple[str, ...]) -> Search:
    def search(value: Any) -> Any:
        for key in keys:
            if type(value) is dict:
                value = value.get(key)
            elif value is None or not isinstance(value, dict):
                return None
            else:
                try:
                    value = value[key]  # `get` would pass over a lazy mapping's `__missing__`.
                except KeyError:
                    return None
        return value

    return search


def index(position: int) -> Search:
    shortest = position + 1 if position >= 0 else -position
    return lambda value: (
        value[position] if isinstance(value, list) and len(value) >= shortest else None
    )


def null_if(failure: type[Exception], search: Search) -> Search:
    def forgiving(value: Any) -> Any:
        try:
            return search(value)
        except failure:
            return None

    return forgiving


def in_turn(steps: list[Search]) -> Search:
    if len(steps) == 1:
        return steps[0]
    if len(steps) == 2:
        first, second = steps
        return lambda value: second(first(value))

    def search(value: Any) -> Any:
        for step in steps:
            value = step(value)
        return value

    return search
