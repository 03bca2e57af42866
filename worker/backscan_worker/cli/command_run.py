"""What `scan`, `plan` and `health` share: their inputs, and one stored run over them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from backscan.reports.heading import Heading
from backscan_models.tables import Job, Run
from backscan_tasks.commands import command_run
from backscan_tasks.scanning.in_process import Progress
from backscan_tasks.scope import RunScope
from backscan_worker.cli.headings import heading_of
from backscan_worker.cli.inputs import Objects, select_policies
from backscan_worker.cli.progress import progress_bar
from backscan_worker.settings import load_deployment, open_database


class CommandRun:
    # Set when the run has ended.
    heading: Heading

    def __init__(
        self,
        read_objects: Callable[[], Objects],
        paths: Sequence[Path] | None,
        exceptions: Sequence[Path] | None,
    ) -> None:
        # Settings first, so that a mistake in them is not told only after a long read.
        self._database, self._deployment = open_database(), load_deployment()
        self.objects = read_objects()
        self.selection = select_policies(
            self._database, self._deployment, self.objects, paths, exceptions
        )

    @contextmanager
    def running(self, run: Run, jobs: Sequence[Job]) -> Iterator[tuple[RunScope, Progress]]:
        database, source = self._database, self.objects.source
        with (
            progress_bar() as progress,
            command_run(database, self._deployment, source, run, self.selection, jobs) as scope,
        ):
            yield scope, progress
        with database.reading() as session:
            self.heading = replace(heading_of(session, scope.run), origin=self.objects.origin)
