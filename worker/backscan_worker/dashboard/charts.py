"""The geometry of a trend chart, in an SVG box that the page stretches to fit."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from backscan_models.queries.severities import GRADES
from backscan_models.queries.trends import Moment

WIDTH, HEIGHT = 1000, 200


class Sample(NamedTuple):
    moment: Moment
    x: float
    # The strip of the chart that is nearer to it than to any other.
    left: float
    right: float


class Chart(NamedTuple):
    # The points of one polygon for each severity, stacked with the worst at the bottom.
    bands: dict[str, str]
    samples: Sequence[Sample]
    ceiling: int

    @property
    def change(self) -> int:
        return self.samples[-1].moment.problems - self.samples[0].moment.problems


def chart_of(history: Sequence[Moment]) -> Chart | None:
    """None until there are two moments to compare."""
    start, span = history[0].at, history[-1].at - history[0].at
    if not span:
        return None
    xs = [round(WIDTH * ((each.at - start) / span), 1) for each in history]
    ceiling = _round_up(max(each.problems for each in history))

    def outline(counts: list[int]) -> list[str]:
        return [f"{x},{HEIGHT * (1 - n / ceiling):.1f}" for x, n in zip(xs, counts, strict=True)]

    bands, below = {}, [0] * len(history)
    for grade in GRADES:
        above = [floor + each.by_grade[grade] for floor, each in zip(below, history, strict=True)]
        if above != below:
            bands[grade] = " ".join([*outline(above), *reversed(outline(below))])
        below = above
    edges = [0, *((a + b) / 2 for a, b in pairwise(xs)), WIDTH]
    return Chart(bands, list(map(Sample, history, xs, edges, edges[1:])), ceiling)


def _round_up(number: int) -> int:
    """To a number that reads well on an axis, as does its half."""
    step = 2 * 10 ** max(len(str(number // 3)) - 1, 0)
    return int(max(math.ceil(number / step), 1) * step)
