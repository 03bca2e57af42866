"""What a plan is made of."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from backscan.changes.holds import Hold
from backscan.cluster.catalog import ResourceType
from backscan.objects import Json, Ref
from backscan.results import PolicyInfo, Result


class Cause(NamedTuple):
    """A rule behind a change."""

    policy: PolicyInfo
    rule: str


class ChangeAction(StrEnum):
    """Each is also the verb that it takes."""

    PATCH = "patch"
    CREATE = "create"
    DELETE = "delete"


@dataclass(frozen=True, slots=True)
class Change:
    """All that a plan does to one object. A creation has no `before`, and a deletion no `after`."""

    resource: Ref
    type: ResourceType
    causes: tuple[Cause, ...]
    # These three can hold a Secret's values: keep them in memory, and never show them.
    before: Json = field(default_factory=dict)
    after: Json = field(default_factory=dict)
    patch: list[Json] = field(default_factory=list)
    # The same three with every value that came from a Secret masked. Of a deletion, the first is
    # what an undo would create again, if anything.
    shown_before: Json = field(default_factory=dict)
    shown_after: Json = field(default_factory=dict)
    shown_patch: list[Json] = field(default_factory=list)
    # It writes, replaces or deletes values that came from a Secret.
    sensitive: bool = False
    # A second pass over `after` would change nothing.
    settles: bool = True
    # A creation that comes out differently each time, as with a time stamp.
    is_volatile: bool = False
    # Subresources that rules targeted, such as "status"; those fields go through that endpoint.
    subresources: tuple[str, ...] = ()
    # What must be allowed before it is applied, each with a sentence that says why.
    holds: dict[Hold, str] = field(default_factory=dict)
    # What a generated object is for. Their results, and not its own, say that it waits.
    triggers: tuple[Ref, ...] = ()
    # Of a deletion. Empty for the kind's default.
    propagation: str = ""
    warnings: tuple[str, ...] = ()

    @property
    def action(self) -> ChangeAction:
        if self.before and self.after:
            return ChangeAction.PATCH
        return ChangeAction.DELETE if self.before else ChangeAction.CREATE


@dataclass(frozen=True, slots=True)
class Plan:
    """Changes in a fixed order, and each rule's outcome per target."""

    changes: tuple[Change, ...]
    results: tuple[Result, ...]
    # Kinds that could not be read, each with the reason. A plan with gaps is incomplete.
    gaps: tuple[str, ...] = ()
    # The gaps that each policy met. One that met none is left out.
    gaps_by_policy: dict[PolicyInfo, tuple[str, ...]] = field(default_factory=dict)
