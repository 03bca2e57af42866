"""The parts of a JSON value that an expression or a rule can read."""

from collections.abc import Iterable, Iterator


class UnboundedReadError(Exception):
    """It cannot be told from the text what is read."""


class ReadSet:
    """One place in a value. Where that is a list, it also stands for the list's elements.

    Having a place at all means that its shape is read: whether it is there, its type, the length
    of a list, and the value of a scalar.
    """

    __slots__ = ("fields", "has_element_keys", "has_keys", "is_whole")

    def __init__(self) -> None:
        self.fields: dict[str, ReadSet] = {}
        self.is_whole = False
        # The keys of a mapping that is at this place, and of those in a list that is.
        self.has_keys = False
        self.has_element_keys = False

    @property
    def is_empty(self) -> bool:
        return not (self.fields or self.is_whole or self.has_keys)

    def at(self, *path: str) -> "ReadSet":
        place = self
        for name in path:
            if name not in place.fields:
                place.fields[name] = ReadSet()
            place = place.fields[name]
        return place

    def include(self, other: "ReadSet") -> "ReadSet":
        self.is_whole |= other.is_whole
        self.has_keys |= other.has_keys
        self.has_element_keys |= other.has_element_keys
        for name, inner in other.fields.items():
            self.at(name).include(inner)
        return self

    def reaches(self, *path: str) -> bool:
        """Whether a change of the value at that path could show."""
        place = self
        for name in path:
            if place.is_whole or name not in place.fields:
                return place.is_whole
            place = place.fields[name]
        return True

    def walk(self) -> Iterator["ReadSet"]:
        yield self
        for inner in list(self.fields.values()):
            yield from inner.walk()

    def outline(self) -> object:
        """Equal for equal read sets, and fit for a digest."""
        fields = {name: self.fields[name].outline() for name in sorted(self.fields)}
        return self.is_whole or [self.has_keys, self.has_element_keys, fields]


def read_whole(places: Iterable[ReadSet]) -> None:
    for place in places:
        place.is_whole = True
