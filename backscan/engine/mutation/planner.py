"""Composes what every mutating rule does to every object into one change per object."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cached_property

from backscan import clock
from backscan.changes.change import Change
from backscan.changes.diffs import differs
from backscan.changes.gitops import GitOps
from backscan.cluster.catalog import ResourceType
from backscan.engine.mutation.draft import Draft
from backscan.engine.mutation.owners import Owners
from backscan.engine.mutation.runner import Runner
from backscan.engine.mutation.targeting import Targeting
from backscan.engine.planning.inventory import Inventory, Place, in_order
from backscan.lookups.lookups import Lookups
from backscan.objects import Json, Ref
from backscan.policies.compiled import Subject
from backscan.policies.mutation_rule import MutationRule
from backscan.policies.policy import Policy
from backscan.results import Outcome, PolicyInfo, Result, reportable
from backscan.values.wildcards import has_wildcard

_GRAVITY = {Outcome.SKIP: 0, Outcome.PASS: 1, Outcome.ERROR: 2}
# Enough for a time stamp to come out differently.
_UNTIL_SECOND_PASS = timedelta(seconds=1)


class MutationPlanner:
    """Finds each object's triggers once, so that any one change is cheap to work out again.

    Patches compose by policy (namespace, then name), then rule, then trigger, then entry of
    `targets`.
    """

    def __init__(
        self,
        rules: Sequence[tuple[Policy, MutationRule]],
        lookups: Lookups,
        inventory: Inventory,
        gitops: GitOps,
        namespace: str,
    ) -> None:
        self._lookups, self._inventory, self._gitops = lookups, inventory, gitops
        self._namespace = namespace
        self.runners = [Runner(policy, rule, lookups) for policy, rule in rules]
        self._owners = {
            runner: Owners(_with_autogen(runner), self._inventory) for runner in self.runners
        }
        self._runners_by_type: dict[ResourceType, list[Runner]] = {}

    def plan(self) -> tuple[list[Change], list[Result]]:
        targets = self._targets()
        changes: list[Change] = []
        results: list[Result] = []
        for target in targets:
            draft = self._pass(Draft(target))
            results += draft.results
            if change := self._change(draft):
                changes.append(change)
        found = {target.ref for target in targets}
        for targeting in self._targetings.values():
            on_triggers = targeting.trigger_results(found, self._namespace)
            results += (each for each in on_triggers if self._is_in_reach(each.resource.namespace))
        return changes, _one_per_rule_and_object(results)

    def replan(self, target: Ref, current: Json) -> Change | None:
        """The change to one object as it is now, or None if the rules leave it alone."""
        for runner in self.runners:
            if runner.unanswered:
                # Some of its triggers may have been passed over.
                vars(self).pop("_targetings", None)
            runner.insist_on_answers()
        served = self._lookups.catalog().for_kind(target.api_version, target.kind)
        if served is None or not self._is_in_reach(target.namespace):
            return None
        return self._change(self._pass(Draft(Subject(current, target, served, self._lookups))))

    def draft_of(self, subject: Subject) -> Draft:
        """What the rules do to an object that need not be in the cluster."""
        return self._pass(Draft(subject))

    @cached_property
    def _targetings(self) -> dict[Runner, Targeting]:
        """Triggers are read wherever they are: one in any namespace can aim at a narrowed plan."""
        return {
            runner: Targeting(
                runner, self._inventory, self._inventory.triggers(runner.rule, runner.policy.info)
            )
            for runner in self.runners
            if not runner.rule.in_place
        }

    def _is_in_reach(self, namespace: str) -> bool:
        return self._namespace in ("", namespace)

    def _wanted(self, runner: Runner) -> Iterator[tuple[ResourceType, str, str]]:
        if runner.rule.in_place:
            inventory, policy = self._inventory, runner.policy.info
            types = inventory.trigger_types(runner.rule, policy)
            return ((e, *place) for e in types for place in inventory.trigger_places(e, policy))
        aimed = self._targetings[runner].aimed_types()
        return ((served, aim.namespace, aim.name) for served, aim in aimed)

    def _targets(self) -> list[Subject]:
        """At least every object that some rule may patch."""
        places: dict[ResourceType, dict[Place, set[PolicyInfo]]] = defaultdict(
            lambda: defaultdict(set)
        )
        versions: dict[tuple[str, str], ResourceType] = {}
        for runner in self.runners:
            policy = runner.policy.info
            for served, namespace, name in self._wanted(runner):
                if (place := self._place(served, namespace, name)) is None:
                    continue
                first = versions.setdefault((served.group, served.kind), served)
                if first == served or not self._inventory.is_live:
                    places[served][place].add(policy)
                elif any(kinds.matches(first) for kinds in runner.rule.targets):
                    places[first][place].add(policy)
                else:
                    self._inventory.gaps[policy].add(_version_clash(runner, served, first))
        redact = any(runner.saw_secret for runner in self.runners)
        return in_order(
            target
            for served, wanted in places.items()
            for target in self._inventory.read(served, wanted, self._namespace, redact=redact)
        )

    def _place(self, served: ResourceType, namespace: str, name: str) -> Place | None:
        """Where to look for the objects with those names, if the plan reaches there."""
        namespace, name = ("" if has_wildcard(each) else each for each in (namespace, name))
        if not served.namespaced:
            return None if namespace or self._namespace else ("", name)
        namespace = namespace or self._namespace
        return (namespace, name if namespace else "") if self._is_in_reach(namespace) else None

    def _runners_for(self, served: ResourceType) -> list[Runner]:
        if served not in self._runners_by_type:
            self._runners_by_type[served] = [
                runner
                for runner in self.runners
                if not runner.rule.in_place
                or any(kinds.matches(served) for kinds in runner.rule.triggers)
            ]
        return self._runners_by_type[served]

    def _pass(self, draft: Draft) -> Draft:
        left: dict[Runner, Subject] = {}
        for runner in self._runners_for(draft.start.type):
            info, rule = runner.policy.info, runner.rule
            if info.namespace not in ("", draft.start.ref.namespace):
                continue
            if rule.exclusive and draft.is_decided_by(info):
                continue
            if rule.in_place and not self._inventory.may_trigger(draft.start.ref):
                continue
            if rule.in_place:
                draft.run_in_place(runner, self._owners[runner])
            else:
                self._targetings[runner].run(draft)
            if rule.reinvoked:
                left[runner] = draft.current
        for runner, state in left.items():
            if draft.current is not state:
                draft.run_in_place(runner, self._owners[runner])
        return draft

    def _change(self, draft: Draft) -> Change | None:
        if not differs(draft.start.resource, draft.current.resource):
            return None
        causes = [each for each in self.runners if each.cause in draft.causes]
        unanswered = [each.unanswered.total() for each in causes]
        with clock.advanced(_UNTIL_SECOND_PASS):
            second = self._pass(Draft(draft.current, rehearsal=True))
        is_known = unanswered == [each.unanswered.total() for each in causes]
        settles = is_known and not differs(draft.current.resource, second.current.resource)
        return draft.change(self._gitops, settles=settles)


def _with_autogen(runner: Runner) -> list[MutationRule]:
    return [
        rule for rule in runner.policy.mutation_rules if rule.written_at == runner.rule.written_at
    ]


def _version_clash(runner: Runner, wanted: ResourceType, planned: ResourceType) -> str:
    return (
        f"{wanted}: {runner.policy.info.qualified_name} patches them as {wanted.version} and an"
        f" earlier rule as {planned.version}; one change has one version, so plan them separately"
    )


def _one_per_rule_and_object(results: list[Result]) -> list[Result]:
    """Of several triggers' results, an error outweighs a pass, and a pass outweighs a skip."""
    kept: dict[object, Result] = {}
    for result in results:
        key = result.policy, result.verdict.rule, result.resource
        if (
            _GRAVITY[result.verdict.outcome]
            > _GRAVITY[kept.setdefault(key, result).verdict.outcome]
        ):
            kept[key] = result
    return [each._replace(verdict=reportable(each.policy, each.verdict)) for each in kept.values()]
