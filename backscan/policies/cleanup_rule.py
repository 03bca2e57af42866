"""The one form that every cleanup policy, and the ttl label, compiles to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from backscan.policies.compiled import Subject
from backscan.policies.plan_rule import PlanRule
from backscan.results import Verdict

PROPAGATIONS = ("Foreground", "Background", "Orphan")
UNMET = "conditions not met"


class Deletion(NamedTuple):
    # One of PROPAGATIONS, or empty for the kind's default.
    propagation: str


@dataclass(frozen=True, slots=True, kw_only=True)
class CleanupRule(PlanRule):
    """Each trigger is its own target."""

    verbs: tuple[str, ...] = ("delete",)
    scheduled: bool = True
    timed: bool = True
    # A verdict spares the object, and so does EvaluationError.
    decide: Callable[[Subject], Deletion | Verdict]
    # The JSON text of every object that it selects has this, so others need no decoding.
    marker: bytes = b""
