"""Plans all that mutating, generating and cleanup rules call for, as one change per object."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from backscan.changes.change import Cause, Change, ChangeAction, Plan
from backscan.changes.deletions import Deletions
from backscan.changes.dependents import Dependents
from backscan.changes.gitops import GitOps
from backscan.changes.holds import TRIGGERED, Hold
from backscan.engine.cleanup.planner import CleanupPlanner
from backscan.engine.generation.planner import GenerationPlanner
from backscan.engine.mutation.draft import Draft
from backscan.engine.mutation.planner import MutationPlanner
from backscan.engine.planning.guard import RuleGuard
from backscan.engine.planning.inventory import Inventory
from backscan.lookups.lookups import Lookups
from backscan.objects import Identity, Json, Ref
from backscan.policies.cleanup_rule import CleanupRule
from backscan.policies.compiled import Subject
from backscan.policies.generation_rule import GenerationRule
from backscan.policies.mutation_rule import MutationRule
from backscan.policies.plan_rule import PlanRule
from backscan.policies.policy import Policy
from backscan.results import GENERATED_PROPERTY, Outcome, PolicyInfo, Result, reportable

_Rule = TypeVar("_Rule", bound=PlanRule)

_DISPLACED = "another rule's change to the object comes first; plan again once that is applied"
# Others can be created only once these are there, and go when these do.
_FOUNDATIONS = ("Namespace", "CustomResourceDefinition")


class Planner:
    """A deletion displaces any patch of its object, and synchronizing displaces a mutation.

    With `triggers`, rules run for those objects alone, which may have been deleted, and cleanup
    rules do not run. Of the expected errors, only ClusterUnavailableError passes through: from
    `plan` if discovery fails, and from `replan` if any look-up does.
    """

    def __init__(
        self,
        policies: Sequence[Policy],
        lookups: Lookups,
        *,
        namespace: str = "",
        retrofit: bool = False,
        scheduled_only: bool = False,
        triggers: Collection[Ref] | None = None,
        dependents: Dependents | None = None,
    ) -> None:
        rules = [
            (policy, rule)
            for policy in sorted(policies, key=_rank)
            for rule in policy.plan_rules
            if rule.runs(retrofit=retrofit, scheduled_only=scheduled_only)
            if not namespace or policy.info.namespace in ("", namespace)
            if triggers is None or not rule.timed
        ]

        def chosen(family: type[_Rule]) -> list[tuple[Policy, _Rule]]:
            return [(policy, rule) for policy, rule in rules if isinstance(rule, family)]

        self._lookups = lookups
        self._inventory = inventory = Inventory(lookups, triggers)
        gitops = GitOps(lookups.cluster)
        deletions = Deletions(dependents or Dependents(lookups.cluster), gitops)
        self._cleanup = CleanupPlanner(
            chosen(CleanupRule), lookups, inventory, deletions, namespace
        )
        self._generation = GenerationPlanner(
            chosen(GenerationRule), lookups, inventory, gitops, deletions, namespace
        )
        self._mutation = MutationPlanner(
            chosen(MutationRule), lookups, inventory, gitops, namespace
        )
        self._triggered = {
            Cause(policy.info, rule.name)
            for policy, rule in rules
            if triggers is not None and not rule.scheduled
        }

    @property
    def gaps(self) -> tuple[str, ...]:
        """What could not be read so far. After `replan`, any gap makes its answer doubtful."""
        return tuple(sorted(self._lookups.gaps.union(*self.gaps_by_policy.values())))

    @property
    def gaps_by_policy(self) -> dict[PolicyInfo, tuple[str, ...]]:
        met: dict[PolicyInfo, set[str]] = defaultdict(set)
        for guard in self._guards():
            policy = guard.policy.info
            met[policy] |= guard.gaps | self._inventory.gaps[policy]
        return {policy: tuple(sorted(gaps)) for policy, gaps in met.items() if gaps}

    def plan(self) -> Plan:
        changes: dict[Identity, Change] = {}
        results: list[Result] = []
        for planner in (self._cleanup, self._generation, self._mutation):
            found, said = planner.plan()
            displaced: dict[tuple[Cause, str], Change] = {}
            for change in found:
                if first := changes.get(change.resource.identity):
                    displaced |= {(cause, str(change.resource)): first for cause in change.causes}
                else:
                    is_mutation = planner is self._mutation
                    changes[change.resource.identity] = self._final(change, is_mutation)
            results += (_unless_displaced(each, displaced) for each in said) if displaced else said
        ordered = tuple(sorted(changes.values(), key=_turn))
        return Plan(ordered, tuple(results), self.gaps, self.gaps_by_policy)

    def replan(self, target: Ref, current: Json | None) -> Change | None:
        """The change to one object as it is now, or None if the rules leave it alone."""
        change = self._cleanup.replan(target, current) if current else None
        if change := change or self._generation.replan(target, current):
            return self._final(change, False)
        change = self._mutation.replan(target, current) if current else None
        return change and self._final(change, True)

    def draft_of(self, subject: Subject) -> Draft:
        """What mutating rules do to an object that need not be in the cluster."""
        return self._mutation.draft_of(subject)

    def _guards(self) -> Iterator[RuleGuard[Any]]:
        yield from self._cleanup.guards
        yield from self._generation.guards
        yield from self._mutation.runners

    def _final(self, change: Change, is_mutation: bool) -> Change:
        if is_mutation and self._generation.would_revert(change):
            change = replace(change, settles=False)
        if not self._triggered.isdisjoint(change.causes):
            change = replace(change, holds=change.holds | {Hold.TRIGGERED: TRIGGERED})
        return change


def _rank(policy: Policy) -> tuple[str, str, str]:
    return policy.info.namespace, policy.info.name, policy.info.kind


def _turn(change: Change) -> tuple[int, Identity]:
    is_foundation = change.resource.kind in _FOUNDATIONS
    turns = {
        ChangeAction.CREATE: 0 if is_foundation else 1,
        ChangeAction.PATCH: 2,
        ChangeAction.DELETE: 4 if is_foundation else 3,
    }
    return turns[change.action], change.resource.identity


def _unless_displaced(result: Result, displaced: dict[tuple[Cause, str], Change]) -> Result:
    policy, verdict, ref = result
    target = dict(verdict.properties).get(GENERATED_PROPERTY) or str(ref)
    first = displaced.get((Cause(policy, verdict.rule), target))
    if first is None or verdict.outcome is not Outcome.PASS:
        return result
    if first.action is ChangeAction.DELETE:
        verdict = verdict._replace(outcome=Outcome.SKIP, message=f"{target} is to be deleted")
    else:
        verdict = verdict._replace(outcome=Outcome.FAIL, message=_DISPLACED)
    return Result(policy, reportable(policy, verdict), ref)


def plan_changes(
    policies: Sequence[Policy],
    lookups: Lookups,
    *,
    namespace: str = "",
    retrofit: bool = False,
    scheduled_only: bool = False,
) -> Plan:
    return Planner(
        policies, lookups, namespace=namespace, retrofit=retrofit, scheduled_only=scheduled_only
    ).plan()
