"""Keeps a run's reports until they are printed, which is only when its status is known."""

import pickle
from collections.abc import Iterable, Iterator
from functools import cache
from operator import add

from backscan.objects import Ref
from backscan.results import Report
from backscan.spool import Spool, Spooled


class SpooledReports:
    """It can be read more than once. Reports that are added together share equal judgements."""

    def __init__(self) -> None:
        self._spool = Spool()
        self._pages: list[Spooled] = []
        self._additions: dict[Ref, Report] = {}
        self._joined = cache(add)

    def __bool__(self) -> bool:
        return bool(self._pages or self._additions)

    def __iter__(self) -> Iterator[Report]:
        additions = self._additions.copy()
        for read in self._pages:
            joined = cache(add)
            for *names, uid, judgements in pickle.loads(read()):
                ref = Ref(*names)
                if additions and (more := additions.pop(ref, None)):
                    judgements = joined(judgements, more.judgements)
                yield Report(ref, uid, judgements)
        yield from additions.values()

    def add(self, reports: Iterable[Report]) -> None:
        # Plain tuples are pickled several times faster than named ones.
        if page := [(*ref, uid, judgements) for ref, uid, judgements in reports]:
            self._pages.append(self._spool.keep(pickle.dumps(page)))

    def join(self, reports: Iterable[Report]) -> None:
        """For more about objects that may have a report already. These stay in memory."""
        for report in reports:
            if (earlier := self._additions.setdefault(report.resource, report)) is not report:
                judgements = self._joined(earlier.judgements, report.judgements)
                self._additions[report.resource] = earlier._replace(judgements=judgements)
