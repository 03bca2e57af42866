"""What a long-running process hands to the steps that it performs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from backscan_models.db.connection import Database
from backscan_models.tables import Job
from backscan_tasks.settings import Settings


class Broker(Protocol):
    """Wakes workers. A message may be lost or repeated, so sending never raises."""

    def wake_workers(self, work_ids: Iterable[int]) -> None: ...

    def send_job(self, job: Job, cluster: str) -> None: ...

    def request_import(self, cluster: str) -> None: ...

    def request_catch_up(self, cluster: str, seconds: float) -> None:
        """Another request follows after `seconds`, so this one need not wait for longer."""

    def depth(self) -> int:
        """How many messages are waiting. Raises BackscanError if the broker does not answer."""


@dataclass(frozen=True, slots=True)
class Runtime:
    database: Database
    broker: Broker
    # Called for each task, so that an edited settings file needs no restart.
    settings: Callable[[], Settings]
