"""The one form that every generating rule compiles to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from backscan.cluster.catalog import ResourceType
from backscan.objects import Json
from backscan.policies.compiled import Subject
from backscan.policies.mutation_rule import Memo
from backscan.policies.plan_rule import PlanRule
from backscan.results import Properties, Verdict


class Downstream(NamedTuple):
    """An object that a rule asks for, still without the labels that say who made it."""

    type: ResourceType
    resource: Json
    # The object that it is a clone of.
    source: Json | None = None


class Generated(NamedTuple):
    downstreams: Sequence[Downstream] = ()
    # Why some could not be worked out. The others go ahead.
    problems: Sequence[str] = ()
    # Each problem is that an object which the rule reads does not exist.
    lacks_only_sources: bool = False
    properties: Properties = ()
    # The namespace and name of each one that failed, where a part that is not known is empty.
    missed: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class GenerationRule(PlanRule):
    synchronize: bool
    # `useServerSideApply`: fields that the rule does not set belong to others, and are no drift.
    shares_fields: bool
    # It may have made an object because its trigger was deleted, so that proves no orphan.
    fires_on_deletion: bool
    # The rule's whole result, if it stops at the trigger. Both may raise EvaluationError.
    gate: Callable[[Subject, Memo], Verdict | None]
    generate: Callable[[Subject, Memo], Generated]


def verbs_of(*, synchronize: bool) -> tuple[str, ...]:
    return ("create", "patch", "delete") if synchronize else ("create",)
