"""The one form that every mutating rule compiles to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from backscan.objects import Json
from backscan.policies.compiled import KindSelector, Subject
from backscan.policies.plan_rule import PlanRule
from backscan.results import Verdict

NO_TRIGGERS = "selects no stored object as a CREATE, so a plan never runs it"
ADMISSION_OFF = "is off, so not even a retrofit runs a rule that was written for admission"

# A label's key and value. The value None stands for any.
Label = tuple[str, str | None]

# What one side of a join holds. None if it cannot be told apart by names.
Names = frozenset[str] | None

# What a rule keeps from one trigger to the next. It lasts for one plan.
Memo = dict[Hashable, Any]


class Aim(NamedTuple):
    """Objects that a trigger wants patched. Names may have wildcards; an empty one is any."""

    kinds: KindSelector
    namespace: str = ""
    name: str = ""
    # The first of the rule's `targets` that has the same context and preconditions.
    entry: int = 0
    subresource: str = ""
    # May raise EvaluationError.
    admits: Callable[[Subject], bool] | None = None
    # A hint for the index: whatever `admits` accepts has one label from each of these.
    labels: Sequence[Sequence[Label]] = ()
    # It names one object, whose absence is an error.
    required: bool = False
    # A target is skipped unless it has one of the trigger's `join_names`.
    join_names: Callable[[Subject], Names] | None = None


class Aims(NamedTuple):
    # Equal for triggers whose aims are the same.
    key: Hashable
    aims: Sequence[Aim] = ()
    # Why some targets could not be worked out. The others go ahead.
    problems: Sequence[str] = ()


class Attempt(NamedTuple):
    verdict: Verdict
    # The very object that was given, unless the rule changed it.
    resource: Json
    # Pointers to the lists and mappings that lost something which the patch did not name.
    dropped: Sequence[str] = ()


class Activation(NamedTuple):
    """What sets a rule off."""

    trigger: Subject
    # The trigger as it was before this policy's earlier rules patched it.
    unpatched: Json
    memo: Memo


class TriggeredRule(ABC):
    """A rule with one trigger. Any method may raise EvaluationError."""

    def gate(self) -> Verdict | None:
        """The rule's whole result, if it stops at the trigger."""
        return None

    def aims(self) -> Aims:
        return Aims(None)

    def fingerprint(self) -> Hashable:
        """Equal for triggers that do the same to any one target."""
        return None

    def join_names(self, entry: int) -> Names:
        return None

    @abstractmethod
    def attempt(self, target: Subject, entry: int, *, forced: bool) -> Attempt:
        """With `forced`, the target's conditions and exceptions are not consulted."""


@dataclass(frozen=True, slots=True, kw_only=True)
class MutationRule(PlanRule):
    fire: Callable[[Activation], TriggeredRule]
    # Each trigger is its own only target, and is seen as earlier rules have left it.
    in_place: bool
    # It patches a target once, however many triggers aim at it.
    once: bool = False
    # `reinvocationPolicy: IfNeeded`: it runs once more if a later rule patches the object.
    reinvoked: bool = False
    # Its path in the policy, which the rules that autogen makes from it share.
    written_at: str = ""
