"""What a report says besides its results."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from backscan.objects import Json, Ref
from backscan.problems import Workload
from backscan.results import Judgement, Verdict

# An object, with the name of its cluster.
InCluster = tuple[str, Ref]
# An object's workload, and whether the object is dormant.
Placed = tuple[Workload, bool]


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
    # For tables. With several clusters, each result names its own in a property.
    clusters: Collection[str] = ()
    # Of those among some objects that have a controller.
    placements: Callable[[Collection[InCluster]], Mapping[InCluster, Placed]] = lambda _: {}
    # Each as its policy's kind, namespace and name, and its own name.
    mutating_rules: Collection[tuple[str, ...]] = ()
    # Those of the fields at which it fails.
    places: Callable[[Ref, Judgement], Sequence[tuple[str, int]]] = lambda _ref, _judgement: ()
    # Of the failing objects that are not their own workload.
    workloads: Callable[[], Iterable[tuple[Ref, Workload]]] = tuple
    # By cluster, where the results are stored ones.
    scanned_at: Mapping[str, datetime | None] = field(default_factory=dict)
    # By cluster and policy, where that is known more exactly.
    policy_scanned_at: Mapping[tuple[str, str], datetime] = field(default_factory=dict)
    # When the problem that a finding on that cluster belongs to was first seen.
    first_seen: Callable[[str, Ref, Judgement], datetime | None] = lambda *_: None

    def cluster_of(self, verdict: Verdict) -> str:
        """In a report on several clusters, each result names its own."""
        named = dict(verdict.properties).get("cluster", "")
        return named if named in self.scanned_at else str(self.run["cluster"])

    @property
    def shortfalls(self) -> tuple[str, ...]:
        """Why the results are not the whole truth. Empty only for a complete scan."""
        status = self.run["status"]
        return self.gaps or (() if status == "complete" else (f"the run is {status}",))
