"""Where and why a value does not fit a pattern."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

KeyOrIndex = str | int


@dataclass(slots=True)
class Miss:
    """Made where the mismatch is found; each enclosing level then puts its step in front."""

    # Puts the reason into words, given the path. Few are ever asked to.
    explain: Callable[[str], str]
    # A condition was not met, so the pattern does not apply.
    skips: bool = False
    # That condition was a global one.
    is_global: bool = False
    # Kyverno reports an error where it cannot name a path.
    undecided: bool = False
    # Kyverno names the mapping that lacks a `*` field, not the field.
    blames_parent: bool = False
    # Which anchors' fields had been seen by then, for a violation.
    sightings: dict[str, bool] | None = None
    steps: list[KeyOrIndex] = field(default_factory=list)

    @property
    def path(self) -> str:
        return path_of(self.steps[:-1] if self.blames_parent else self.steps)

    def reason(self, parent: str = "/") -> str:
        return self.explain(parent + self.path[1:])


def path_of(steps: Sequence[KeyOrIndex]) -> str:
    return "/" + "".join([f"{step}/" for step in steps])


def under(step: KeyOrIndex, misses: list[Miss]) -> list[Miss]:
    for miss in misses:
        miss.steps.insert(0, step)
    return misses


def skipped(causes: list[Miss], label: str = "", *, is_global: bool = False) -> list[Miss]:
    def explain(path: str) -> str:
        return label + "; ".join(each.reason(path) for each in causes)

    return [Miss(explain, True, is_global)]
