"""The progress bar."""

import sys
from typing import Self

from backscan_tasks.pipeline.steps import Watcher


class ProgressBar(Watcher):
    """On standard error, and only if that is a terminal."""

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

    def progress(self, label: str, done: int, total: int | None = None) -> None:
        if self._display:
            for task in self._display.task_ids:
                self._display.remove_task(task)
            self._display.add_task(label, total=total, completed=done)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._display:
            self._display.stop()
