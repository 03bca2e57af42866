"""Lists taken as sets. Strings are hashed; other values need CEL's equality, pair by pair."""

from collections.abc import Iterable
from typing import Any

from backscan.languages.cel.comparison import has_member
from backscan.languages.cel.frames import weight
from backscan.languages.cel.functions import Library

library = Library()


class Members:
    def __init__(self, values: Iterable[Any] = ()) -> None:
        self._strings: set[str] = set()
        self._others: list[Any] = []
        for value in values:
            self.add(value)

    def add(self, value: Any) -> None:
        if type(value) is str:
            self._strings.add(value)
        else:
            self._others.append(value)

    def __contains__(self, value: Any) -> bool:
        return value in self._strings if type(value) is str else has_member(self._others, value)


def pairing(left: list[Any], right: list[Any]) -> int:
    """The cost of looking for each element of one list in the other."""
    others = [value for value in right if type(value) is not str]
    return weight(left, right) + sum(type(value) is not str for value in left) * weight(*others)


@library.function("sets.contains", list, list, cost=pairing)
def _contains(whole: list[Any], part: list[Any]) -> bool:
    return all(map(Members(whole).__contains__, part))


@library.function("sets.equivalent", list, list, cost=pairing)
def _equivalent(left: list[Any], right: list[Any]) -> bool:
    return _contains(left, right) and _contains(right, left)


@library.function("sets.intersects", list, list, cost=pairing)
def _intersects(left: list[Any], right: list[Any]) -> bool:
    return any(map(Members(left).__contains__, right))
