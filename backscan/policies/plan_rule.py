"""What every rule of a plan has, whether it mutates, generates or cleans up."""

from collections.abc import Callable
from dataclasses import dataclass

from backscan.policies.compiled import Caution, KindSelector, Subject


@dataclass(frozen=True, slots=True, kw_only=True)
class PlanRule:
    name: str
    triggers: tuple[KindSelector, ...]
    # The kinds that it may write, as far as they are known before it runs.
    targets: tuple[KindSelector, ...]
    # What applying its changes takes on the targets, besides reading them.
    verbs: tuple[str, ...] = ("patch",)
    # It asks to be run on existing objects.
    scheduled: bool
    # It was written for admission, so it runs only in a retrofit.
    admission: bool = False
    # Workers run it when its schedule says so, and for no other reason, such as an edit.
    timed: bool = False
    # Why no plan can run it, if none can.
    why_idle: str = ""
    cautions: tuple[Caution, ...]
    # Whether an object of one of the `triggers` kinds is a trigger. May raise EvaluationError.
    selects: Callable[[Subject], bool]
    # `applyRules: One`: it leaves alone what an earlier rule of its policy has acted on.
    exclusive: bool = False

    def runs(self, *, retrofit: bool, scheduled_only: bool) -> bool:
        is_asked_for = (retrofit or not self.admission) and (self.scheduled or not scheduled_only)
        return is_asked_for and not self.why_idle
