"""Does the work for a tuple of judgements once, however many objects share that tuple."""

from collections import Counter
from collections.abc import Callable
from typing import Generic, TypeVar

from backscan.results import Judgement, Outcome

T = TypeVar("T")
Judgements = tuple[Judgement, ...]

REMEMBERED = 2048


class Shared(Generic[T]):
    """Goes by identity, since hashing the tuple would cost about as much as the work."""

    def __init__(self, work: Callable[[Judgements], T]) -> None:
        self._work = work
        # Holding each tuple keeps its id from being given to another.
        self._done: dict[int, tuple[Judgements, T]] = {}

    def __call__(self, judgements: Judgements) -> T:
        done = self._done.get(id(judgements))
        if done is None:
            if len(self._done) >= REMEMBERED:
                self._done.clear()
            done = self._done[id(judgements)] = (judgements, self._work(judgements))
        return done[1]


def count_outcomes(judgements: Judgements) -> dict[str, int]:
    outcomes = [verdict.outcome for _, verdict in judgements]
    return {outcome.value: outcomes.count(outcome) for outcome in Outcome}


class Summary:
    """Running totals of each outcome."""

    def __init__(self) -> None:
        self._counts = Shared(lambda judgements: tuple(count_outcomes(judgements).values()))
        self._objects_by_counts: Counter[tuple[int, ...]] = Counter()

    def add(self, judgements: Judgements) -> None:
        self._objects_by_counts[self._counts(judgements)] += 1

    @property
    def objects(self) -> int:
        """How many objects have a result."""
        return sum(number for counts, number in self._objects_by_counts.items() if any(counts))

    @property
    def totals(self) -> dict[str, int]:
        groups = self._objects_by_counts.items()
        return {
            outcome.value: sum(counts[position] * number for counts, number in groups)
            for position, outcome in enumerate(Outcome)
        }
