"""Joins what was said about one object at different times."""

from collections.abc import Iterable
from functools import cache
from operator import add

from backscan.objects import Ref
from backscan.results import Report


def merged_reports(reports: Iterable[Report]) -> list[Report]:
    """Objects with equal judgements go on sharing them."""
    joined = cache(add)
    merged: dict[Ref, Report] = {}
    for report in reports:
        if (earlier := merged.setdefault(report.resource, report)) is not report:
            judgements = joined(earlier.judgements, report.judgements)
            merged[report.resource] = earlier._replace(judgements=judgements)
    return list(merged.values())
