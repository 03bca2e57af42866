"""A measured figure beside its goal, and the table of them."""

from collections.abc import Iterable
from typing import NamedTuple


class Figure(NamedTuple):
    measure: str
    readings: str
    result: str
    goal: str
    is_met: bool


def at_least(measure: str, readings: str, value: float, goal: float, unit: str) -> Figure:
    return Figure(measure, readings, _shown(value, unit), f"≥ {goal:,}{unit}", value >= goal)


def at_most(measure: str, readings: str, value: float, goal: float, unit: str) -> Figure:
    return Figure(measure, readings, _shown(value, unit), f"≤ {goal:,}{unit}", value <= goal)


def table(figures: Iterable[Figure]) -> str:
    rows = [("Measure", "Readings", "Result", "Goal", "Met"), ("---",) * 5]
    rows += [(*each[:4], "yes" if each.is_met else "**no**") for each in figures]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _shown(value: float, unit: str) -> str:
    return f"{value:,.0f}{unit}" if value >= 100 else f"{value:.3g}{unit}"
