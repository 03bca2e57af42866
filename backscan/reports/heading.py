"""What a report says besides its results."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from backscan.objects import Json, Ref


@dataclass(frozen=True, slots=True)
class Heading:
    """The run behind a report."""

    # Has at least `id`, `status` and `cluster`.
    run: Json
    time: datetime
    # What the scan could not see.
    gaps: tuple[str, ...] = ()
    # What was left out on purpose, and warnings.
    notes: tuple[str, ...] = ()
    # The file and line of an object, where objects came from files.
    origin: Callable[[Ref], tuple[str, int] | None] = lambda _ref: None

    @property
    def shortfalls(self) -> tuple[str, ...]:
        """Why the results are not the whole truth. Empty only for a complete scan."""
        status = self.run["status"]
        return self.gaps or (() if status == "complete" else (f"the run is {status}",))
