"""What commands print besides their reports, and how they exit."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NoReturn

import msgspec
import typer

from backscan.errors import InputError
from backscan.reports.heading import Heading
from backscan.reports.terminal import Style, Terminal, one_line
from backscan.results import SEVERITIES, Outcome, Report

if TYPE_CHECKING:
    from backscan_tasks.commands import Progress


class Exit(IntEnum):
    CLEAN = 0
    FOUND = 1
    BAD_INPUT = 2
    INCOMPLETE = 3


def leave(*, incomplete: bool = False, found: bool = False) -> NoReturn:
    sys.stdout.flush()
    raise typer.Exit(Exit.INCOMPLETE if incomplete else Exit.FOUND if found else Exit.CLEAN)


def terminal() -> Terminal:
    return Terminal(sys.stdout.buffer)


def complain(*messages: str) -> None:
    sys.stdout.flush()
    for message in messages:
        Terminal(sys.stderr.buffer).line(f"backscan: {' '.join(message.splitlines())}")
    sys.stderr.buffer.flush()


def complain_of_remarks(heading: Heading) -> None:
    """For formats whose standard output is not meant for a person."""
    complain(*heading.notes, *(f"incomplete: {gap}" for gap in heading.shortfalls))


def confirm(question: str) -> None:
    sys.stdout.flush()
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InputError("nothing was written", remedy="answer y, or pass --yes")


def print_json(document: Any) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(document)) + b"\n")


def print_columns(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As kubectl does: upper-case headings, and the last column as long as it likes."""
    lines = [list(headings), *([one_line(_cell(value)) for value in row] for row in rows)]
    widths = [max(len(line[column]) for line in lines) + 3 for column in range(len(headings))]
    out = terminal()
    for number, line in enumerate(lines):
        text = "".join(map(str.ljust, line, widths)).rstrip()
        out.line(text if number else (text, Style.BOLD))


def print_remarks(notes: Sequence[str], gaps: Sequence[str]) -> None:
    out = terminal()
    for title, style, remarks in (("Notes", Style.BOLD, notes), ("INCOMPLETE", Style.RED, gaps)):
        if remarks:
            out.line()
            out.line((title, style))
        for remark in remarks:
            out.line(f"  - {one_line(remark)}")


class Gate:
    """Watches reports go by for a failure or an error that is severe enough."""

    def __init__(self, threshold: str | None) -> None:
        self.has_tripped = False
        self._lesser = SEVERITIES[SEVERITIES.index(threshold or "info") + 1 :]

    def watch(self, reports: Iterable[Report]) -> Iterator[Report]:
        last = None
        for report in reports:
            if not self.has_tripped and report.judgements is not last:
                last = report.judgements
                self.has_tripped = any(
                    verdict.outcome in (Outcome.FAIL, Outcome.ERROR)
                    and (policy.severity or "info") not in self._lesser
                    for policy, verdict in last
                )
            yield report


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """On standard error, and only if that is a terminal."""
    bar = _Bar()
    try:
        yield bar
    finally:
        bar.stop()


class _Bar:
    def __init__(self) -> None:
        self._display = None
        if sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            self._display = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                console=Console(stderr=True),
                # No refresh thread: a scan may fork.
                auto_refresh=False,
                transient=True,
            )
            self._display.start()

    def show(self, label: str, done: int, total: int | None) -> None:
        if self._display:
            for task in self._display.task_ids:
                self._display.remove_task(task)
            self._display.add_task(label, total=total, completed=done)

    def stop(self) -> None:
        if self._display:
            self._display.stop()


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}Z"
    return "" if value is None else str(value)
