"""The one form that every kind of policy compiles to."""

from collections.abc import Callable
from dataclasses import dataclass

from backscan.cluster.catalog import ResourceType
from backscan.objects import Json
from backscan.policies.compiled import Validation
from backscan.policies.mutation_rule import MutationRule
from backscan.policies.plan_rule import PlanRule
from backscan.results import PolicyInfo


@dataclass(frozen=True, slots=True)
class Policy:
    """A compiled policy, with its exceptions built in."""

    info: PolicyInfo
    document: Json
    # Changes whenever the policy, one of its companions or the engine does.
    digest: str
    validation: Validation
    plan_rules: tuple[PlanRule, ...]
    # Those that a trigger's CREATE or UPDATE sets off. They run under `triggered_by`.
    trigger_rules: Callable[[str], tuple[PlanRule, ...]] = lambda _operation: ()

    @property
    def mutation_rules(self) -> tuple[MutationRule, ...]:
        return tuple(each for each in self.plan_rules if isinstance(each, MutationRule))

    def scans(self, resource_type: ResourceType) -> bool:
        if self.info.namespace and not resource_type.namespaced:
            return False
        return any(kind.matches(resource_type) for kind in self.validation.kinds)
