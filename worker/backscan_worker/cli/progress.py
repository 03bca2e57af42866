"""The progress bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from backscan_tasks.scanning.in_process import Progress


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
