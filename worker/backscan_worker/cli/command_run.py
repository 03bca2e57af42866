"""What `scan`, `plan` and `health` share: their inputs, and one stored run over them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from backscan.changes.change import Plan
from backscan.compiler.choice import EVERY_POLICY, PolicyChoice
from backscan.reports.heading import Heading
from backscan.reports.spooled_reports import SpooledReports
from backscan_models.queries.headings import heading_of
from backscan_models.results.health import Assessment
from backscan_models.tables import ChangeRow, Job
from backscan_tasks.environment import load_settings, open_database
from backscan_tasks.pipeline.local_driver import run_locally
from backscan_tasks.runs.spec import RunSpec
from backscan_tasks.scanning.pages import Judged
from backscan_worker.cli.inputs import Objects, select_policies
from backscan_worker.cli.progress import ProgressBar


class Found(ProgressBar):
    """What a run has found, kept for printing."""

    keeps_reports = True

    def __init__(self) -> None:
        super().__init__()
        self.reports = SpooledReports()
        self.assessments: list[Assessment] = []
        self.plan = Plan((), ())
        self.changes: Sequence[ChangeRow] = ()

    def judged(self, judged: Judged) -> None:
        (self.reports.join if judged.is_addition else self.reports.add)(judged.reports)
        self.assessments += judged.assessments

    def planned(self, plan: Plan, changes: Sequence[ChangeRow]) -> None:
        self.plan, self.changes = plan, changes


class CommandRun:
    def __init__(
        self,
        read_objects: Callable[[], Objects],
        paths: Sequence[Path] | None,
        exceptions: Sequence[Path] | None,
        *,
        all_rules: bool = False,
        choice: PolicyChoice = EVERY_POLICY,
        installed: bool = False,
    ) -> None:
        # Settings first, so that a mistake in them is not told only after a long read.
        self.database, self.settings = open_database(), load_settings()
        if all_rules:
            self.settings = msgspec.structs.replace(self.settings, all_rules=True)
        self.objects = read_objects()
        self.selection = select_policies(
            self.database,
            self.settings,
            self.objects,
            paths,
            exceptions,
            choice,
            installed=installed,
        )

    def run(self, spec: RunSpec, jobs: Sequence[Job]) -> tuple[Heading, Found]:
        source = self.objects.source
        with Found() as found:
            run = run_locally(
                self.database, lambda: self.settings, source, spec, self.selection, jobs, found
            )
        with self.database.reading() as session:
            heading, files = heading_of(session, run), self.objects.files
        return replace(heading, origin=files.origin) if files else heading, found
