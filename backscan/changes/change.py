"""What a plan is made of."""

from dataclasses import dataclass, field
from typing import NamedTuple

from backscan.changes.holds import Hold
from backscan.cluster.catalog import ResourceType
from backscan.objects import Json, Ref
from backscan.results import PolicyInfo, Result


class Cause(NamedTuple):
    """A rule behind a change."""

    policy: PolicyInfo
    rule: str


@dataclass(frozen=True, slots=True)
class Change:
    """All that a plan does to one object, composed into one patch."""

    resource: Ref
    type: ResourceType
    causes: tuple[Cause, ...]
    # These three can hold a Secret's values: keep them in memory, and never show them.
    before: Json
    after: Json
    patch: list[Json]
    # The same three with every value that came from a Secret masked.
    shown_before: Json
    shown_after: Json
    shown_patch: list[Json]
    # The patch holds, or replaces, values that came from a Secret.
    sensitive: bool
    # A second pass over `after` would change nothing.
    settles: bool
    # Subresources that rules targeted, such as "status"; those fields go through that endpoint.
    subresources: tuple[str, ...] = ()
    # What must be allowed before it is applied, each with a sentence that says why.
    holds: dict[Hold, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Plan:
    """Changes in a fixed order, and each rule's outcome per target."""

    changes: tuple[Change, ...]
    results: tuple[Result, ...]
    # Kinds that could not be read, each with the reason. A plan with gaps is incomplete.
    gaps: tuple[str, ...] = ()
    # The gaps that each policy met. One that met none is left out.
    gaps_by_policy: dict[PolicyInfo, tuple[str, ...]] = field(default_factory=dict)
