"""Runs that a command performs by itself, with the steps that workers use and no broker."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple, Protocol

from backscan.cluster.protocol import Cluster
from backscan.errors import ClusterUnavailableError, safe_description
from backscan.results import Report
from backscan_models import runs
from backscan_models.database import Database, DatabaseError, lock_cluster
from backscan_models.health_rows import Assessment
from backscan_models.tables import Job, Listing, Run, Trigger, now
from backscan_tasks.deployment import Deployment
from backscan_tasks.finishing import fail_abandoned_commands, fail_run, finish, this_process
from backscan_tasks.opening import open_run
from backscan_tasks.policies.selection import Selection
from backscan_tasks.scanning.listing import abandon_if_gone, fetch, forget_missing
from backscan_tasks.scanning.pages import Judged, PageJudge, store
from backscan_tasks.scanning.parts import Page, pack, parts_of, unpack
from backscan_tasks.scanning.spreading import spread
from backscan_tasks.scanning.survey import survey
from backscan_tasks.scope import Scope

_SIGN_OF_LIFE = timedelta(minutes=1)


class Source(NamedTuple):
    name: str
    is_live: bool
    connect: Callable[[], Cluster]


class Progress(Protocol):
    def show(self, label: str, done: int, total: int | None) -> None: ...


@dataclass(slots=True)
class Scanned:
    reports: list[Report] = field(default_factory=list)
    assessments: list[Assessment] = field(default_factory=list)


@contextmanager
def command_run(
    database: Database,
    deployment: Deployment,
    source: Source,
    run: Run,
    selection: Selection,
    jobs: Sequence[Job],
) -> Iterator[Scope]:
    """Opens a run, and ends it however the block is left. `scope.run` is then the ended run."""
    fail_abandoned_commands(database)
    with database.writing() as session:
        cluster = runs.ensure_cluster(session, source.name, live=source.is_live)
        lock_cluster(session, cluster.id)
        # Files that borrow a real cluster's name must not end its scheduled findings.
        selection.stored &= source.is_live == cluster.live
        run.cluster_id, run.trigger, run.process = cluster.id, Trigger.COMMAND, this_process()
        open_run(session, deployment, run, selection, jobs)
    try:
        scope = Scope(database, deployment, run.id, source.connect, selection)
        try:
            yield scope
            scope.run = finish(scope)
        finally:
            scope.disconnect()
    except BaseException as error:
        with suppress(DatabaseError):
            fail_run(database, run.id, safe_description(error))
        raise


def show_life(scope: Scope) -> None:
    if scope.run.alive_at < now() - _SIGN_OF_LIFE:
        with scope.writing() as session:
            session.get_one(Run, scope.run.id).alive_at = scope.run.alive_at = now()


def scan_here(scope: Scope, progress: Progress, *, is_live: bool) -> Scanned:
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

    def __init__(self, scope: Scope, listing: Listing, progress: Progress, packs: bool) -> None:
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
    scope: Scope, listing: Listing, sink: _MemorySink, scanned: Scanned, progress: Progress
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
