"""How a command exits."""

import sys
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NoReturn

import typer

from backscan.results import SEVERITIES, Outcome, Report


class Exit(IntEnum):
    CLEAN = 0
    FOUND = 1
    BAD_INPUT = 2
    INCOMPLETE = 3


def leave(*, incomplete: bool = False, found: bool = False) -> NoReturn:
    sys.stdout.flush()
    raise typer.Exit(Exit.INCOMPLETE if incomplete else Exit.FOUND if found else Exit.CLEAN)


class Gate:
    """Watches reports go by for an error, or a failure that is severe enough."""

    def __init__(self, threshold: str | None) -> None:
        self.has_tripped = False
        self._lesser = SEVERITIES[SEVERITIES.index(threshold or "info") + 1 :]

    def look_at(self, reports: Iterable[Report]) -> None:
        for _ in self.watch(reports):
            pass

    def watch(self, reports: Iterable[Report]) -> Iterator[Report]:
        last = None
        for report in reports:
            if not self.has_tripped and report.judgements is not last:
                last = report.judgements
                self.has_tripped = any(
                    verdict.outcome is Outcome.ERROR
                    or (
                        verdict.outcome is Outcome.FAIL
                        and (policy.severity or "info") not in self._lesser
                    )
                    for policy, verdict in last
                )
            yield report
