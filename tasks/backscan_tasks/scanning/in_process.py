"""How a command scans: each listing is held in memory, and its results are kept for printing."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from backscan.errors import ClusterUnavailableError
from backscan.results import Report
from backscan_models.health_rows import Assessment
from backscan_models.tables import Listing
from backscan_tasks.commands import show_life
from backscan_tasks.scanning.listing import abandon_if_gone, fetch, forget_missing
from backscan_tasks.scanning.pages import Judged, PageJudge, store
from backscan_tasks.scanning.parts import Page, pack, parts_of, unpack
from backscan_tasks.scanning.spreading import spread
from backscan_tasks.scanning.survey import survey
from backscan_tasks.scope import RunScope


class Progress(Protocol):
    def show(self, label: str, done: int, total: int | None) -> None: ...


@dataclass(slots=True)
class Scanned:
    reports: list[Report] = field(default_factory=list)
    assessments: list[Assessment] = field(default_factory=list)


def scan_here(scope: RunScope, progress: Progress, *, is_live: bool) -> Scanned:
    scanned = Scanned()
    for listing in survey(scope):
        with scope.database.reading() as session:
            is_abandoned = session.get_one(Listing, listing.id).problem
        sink = _MemorySink(scope, listing, progress, is_live)
        if not is_abandoned and fetch(scope, listing, sink):
            try:
                _judge_listing(scope, listing, sink, scanned, progress)
            except ClusterUnavailableError as error:
                scope.remark(gaps=[f"some {sink.label} were not judged: {error}"])
                abandon_if_gone(scope)
    return scanned


class _MemorySink:
    """A real cluster's pages wait compressed; those of files are in memory already."""

    def __init__(self, scope: RunScope, listing: Listing, progress: Progress, packs: bool) -> None:
        self.label = str(parts_of(listing)[0].type)
        self._scope = scope
        self._progress = progress
        self._packs = packs
        self.reset()

    def reset(self) -> None:
        self.pages: list[tuple[int, Page | bytes]] = []
        self.objects = 0

    def add(self, part: int, page: Page) -> None:
        self.pages.append((part, pack(page) if self._packs else page))
        self.objects += len(page)
        self._progress.show(f"Listing {self.label}", self.objects, None)
        show_life(self._scope)


def _judge_listing(
    scope: RunScope, listing: Listing, sink: _MemorySink, scanned: Scanned, progress: Progress
) -> None:
    parts = parts_of(listing)

    def make_judge() -> Callable[[int], Judged]:
        judges = {part: PageJudge(scope, parts[part]) for part in {each for each, _ in sink.pages}}

        def judge(index: int) -> Judged:
            part, page = sink.pages[index]
            judged = judges[part].judge(unpack(page) if isinstance(page, bytes) else page)
            store(scope, judged)
            return judged._replace(updates=[])

        return judge

    seen: set[bytes] = set()
    for judged in spread(scope, make_judge, len(sink.pages)):
        seen.update(judged.keys)
        scanned.reports += judged.reports
        scanned.assessments += judged.assessments
        progress.show(f"Judging {sink.label}", len(seen), sink.objects)
        show_life(scope)
    forget_missing(scope, listing, seen)
