"""What policies have said about objects, kept for the objects that are like them."""

from typing import NamedTuple

from backscan.engine.scanning.container_names import Naming
from backscan.results import Verdict

Verdicts = tuple[Verdict, ...]

NONE_VOLATILE: frozenset[int] = frozenset()
_REMEMBERED_OBJECTS = 20_000


class Answer:
    """What each of a scanner's policies says about one object.

    It hashes by identity. Equal answers are usually the very same, so callers can cache on them.
    """

    __slots__ = ("verdicts", "volatile")

    def __init__(
        self, verdicts: tuple[Verdicts | None, ...], volatile: frozenset[int] = NONE_VOLATILE
    ) -> None:
        # None for a policy that could not judge it, since a look-up got no answer.
        self.verdicts = verdicts
        # Positions of the policies whose verdicts rest on more than the object's stored content.
        self.volatile = volatile


class Ruling(NamedTuple):
    """What one policy says, as a report has it but for the names of containers."""

    verdicts: Verdicts
    naming: Naming | None
    # Unless the policy has looked something up, it holds for objects with the same key,
    is_shared: bool
    # and for those that are alike in this policy's own read set.
    is_kept: bool


class Remembered(NamedTuple):
    """An answer, with None for each policy that must judge every object for itself."""

    identities: tuple[str, ...]
    answer: Answer
    is_whole: bool
    # It rests on the labels of the namespace, whose name is then part of the key.
    read_labels: bool

    def verdicts_of(self, identities: tuple[str, ...]) -> list[Verdicts | None]:
        if identities is self.identities:
            return list(self.answer.verdicts)
        known = dict(zip(self.identities, self.answer.verdicts, strict=True))
        return list(map(known.get, identities))


class SharedAnswers:
    """One serves a whole scan."""

    def __init__(self) -> None:
        # By an object's key.
        self.of_objects: dict[bytes, Remembered] = {}
        # By a policy's identity, and the key of its own read set.
        self.of_policies: dict[str, dict[bytes, Ruling]] = {}

    def remember(self, key: bytes, remembered: Remembered) -> None:
        if len(self.of_objects) >= _REMEMBERED_OBJECTS:
            self.of_objects.clear()
        self.of_objects[key] = remembered
