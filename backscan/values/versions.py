"""Semantic versions, and ranges of them such as `>=1.2.0 <2.0.0 || 3.x`."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, total_ordering

from backscan.values.short_cache import cache_if_short

_NUMBER = r"(0|[1-9][0-9]{0,19})"
_LABELS = r"([0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)"
_VERSION = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_LABELS})?(?:\+{_LABELS})?")
_BOUND = re.compile(r"([<>]=?|==?|!=?|)([0-9].*)")

_Relation = Callable[["Version", "Version"], bool]
_Bounds = list[tuple[_Relation, "Version"]]
_RELATIONS: dict[str, _Relation] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@total_ordering
@dataclass(frozen=True, slots=True)
class Version:
    """Compares by precedence, in which build metadata has no part."""

    major: int
    minor: int
    patch: int
    prerelease: tuple[str, ...] = ()
    build: str = field(default="", compare=False)

    def __lt__(self, other: "Version") -> bool:
        return self._precedence() < other._precedence()

    def __str__(self) -> str:
        prerelease = "-" + ".".join(self.prerelease) if self.prerelease else ""
        build = f"+{self.build}" if self.build else ""
        return f"{self.major}.{self.minor}.{self.patch}{prerelease}{build}"

    def _precedence(self) -> tuple[object, ...]:
        labels = [(0, len(x), x) if x.isdigit() else (1, 0, x) for x in self.prerelease]
        return self.major, self.minor, self.patch, not labels, labels


@cache_if_short(4096)
def parse_version(text: str) -> Version | None:
    """Strictly: three numbers, no leading `v` and no leading zeros."""
    match = _VERSION.fullmatch(text)
    if not match:
        return None
    major, minor, patch, labels, build = match.groups("")
    prerelease = tuple(labels.split(".")) if labels else ()
    for number in (major, minor, patch, *filter(str.isdigit, prerelease)):
        if not re.fullmatch(_NUMBER, number) or int(number) >= 2**64:
            return None
    return Version(int(major), int(minor), int(patch), prerelease, build)


@lru_cache(maxsize=1024)
def parse_version_range(text: str) -> Callable[[Version], bool] | None:
    """A space means "and", `||` means "or", and a final `.x` stands for any number."""
    alternatives: list[_Bounds] = [[]]
    for word in re.sub(r"(?<=[<>=]) +", "", text).split(" "):
        if word == "||":
            alternatives.append([])
        elif len(word) > 1:  # Kyverno passes over words of one character.
            bounds = _parse_bounds(word)
            if not bounds:
                return None
            alternatives[-1] += bounds
    if not all(alternatives):
        return None
    return lambda version: any(
        all(holds(version, bound) for holds, bound in bounds) for bounds in alternatives
    )


def _parse_bounds(word: str) -> _Bounds:
    match = _BOUND.fullmatch(word)
    if not match:
        return []
    relation = {"": "=", "==": "=", "!": "!="}.get(match[1], match[1])
    if match[2].endswith(".x"):
        return _wildcard_bounds(relation, match[2])
    version = parse_version(match[2])
    return [(_RELATIONS[relation], version)] if version else []


def _wildcard_bounds(relation: str, text: str) -> _Bounds:
    numbers = text.removesuffix(".x").removesuffix(".x").split(".")
    first = parse_version(".".join(numbers + ["0"] * (3 - len(numbers))))
    if not first or text.count(".") > 2:
        return []
    # As in Kyverno, `1.x.x` means `1.0.x`, and `!=1.x` holds for nothing.
    if text.count(".") == 1:
        beyond = Version(first.major + 1, 0, 0)
    else:
        beyond = Version(first.major, first.minor + 1, 0)
    bounds = {
        "=": [(">=", first), ("<", beyond)],
        "!=": [("<", first), (">=", beyond)],
        "<": [("<", first)],
        "<=": [("<", beyond)],
        ">": [(">=", beyond)],
        ">=": [(">=", first)],
    }
    return [(_RELATIONS[sign], version) for sign, version in bounds[relation]]
