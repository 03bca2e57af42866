"""A measured figure, and the table of them."""

from collections.abc import Iterable
from typing import NamedTuple


class Figure(NamedTuple):
    measure: str
    readings: str
    value: float
    unit: str

    @property
    def result(self) -> str:
        return (f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}") + self.unit


def table(figures: Iterable[Figure]) -> str:
    rows = [("Measure", "Result", "Readings"), ("---",) * 3]
    rows += [(each.measure, each.result, each.readings) for each in figures]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
