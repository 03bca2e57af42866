"""Composes what every rule does to every object into one change per object."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from functools import cached_property

from backscan import clock
from backscan.changes.change import Change, Plan
from backscan.changes.diffs import differs
from backscan.changes.gitops import GitOps
from backscan.cluster.catalog import ResourceType
from backscan.engine.mutation.draft import Draft
from backscan.engine.mutation.inventory import Inventory, Place
from backscan.engine.mutation.owners import Owners
from backscan.engine.mutation.runner import Runner
from backscan.engine.mutation.targeting import Targeting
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


class Planner:
    """Finds each object's triggers once, so that any one change is cheap to work out again.

    Patches compose by policy (namespace, then name), then rule, then trigger, then entry of
    `targets`. Of the expected errors, only ClusterUnavailableError passes through: from `plan`
    if discovery fails, and from `replan` if any look-up does.
    """

    def __init__(
        self,
        policies: Sequence[Policy],
        lookups: Lookups,
        *,
        namespace: str = "",
        retrofit: bool = False,
        scheduled_only: bool = False,
    ) -> None:
        self._lookups = lookups
        self._namespace = namespace
        self._inventory = Inventory(lookups)
        self._gitops = GitOps(lookups.cluster)
        self._runners = [
            Runner(policy, rule, lookups)
            for policy in sorted(policies, key=_rank)
            for rule in policy.mutations
            if (retrofit or not rule.admission) and (rule.scheduled or not scheduled_only)
            if not namespace or policy.info.namespace in ("", namespace)
        ]
        self._owners = {
            runner: Owners(_with_autogen(runner), self._inventory) for runner in self._runners
        }
        self._runners_by_type: dict[ResourceType, list[Runner]] = {}

    @property
    def gaps(self) -> tuple[str, ...]:
        """What could not be read so far. After `replan`, any gap makes its answer doubtful."""
        return tuple(sorted(self._lookups.gaps.union(*self.gaps_by_policy.values())))

    @property
    def gaps_by_policy(self) -> dict[PolicyInfo, tuple[str, ...]]:
        met: dict[PolicyInfo, set[str]] = defaultdict(set)
        for runner in self._runners:
            policy = runner.policy.info
            met[policy] |= runner.gaps | self._inventory.gaps[policy]
        return {policy: tuple(sorted(gaps)) for policy, gaps in met.items() if gaps}

    def plan(self) -> Plan:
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
        return Plan(
            tuple(changes), _one_per_rule_and_object(results), self.gaps, self.gaps_by_policy
        )

    def replan(self, target: Ref, current: Json) -> Change | None:
        """The change to one object as it is now, or None if the rules leave it alone."""
        for runner in self._runners:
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
            runner: Targeting(runner, self._inventory, self._triggers(runner))
            for runner in self._runners
            if not runner.rule.in_place
        }

    def _is_in_reach(self, namespace: str) -> bool:
        return self._namespace in ("", namespace)

    def _trigger_types(self, runner: Runner) -> Iterable[ResourceType]:
        policy, triggers = runner.policy.info, runner.rule.triggers
        types = (each for kinds in triggers for each in self._inventory.types(kinds, policy))
        return dict.fromkeys(each for each in types if each.namespaced or not policy.namespace)

    def _triggers(self, runner: Runner) -> list[Subject]:
        policy = runner.policy.info
        return _in_order(
            trigger
            for served in self._trigger_types(runner)
            for trigger in self._inventory.read(
                served, {(policy.namespace, ""): [policy]}, policy.namespace, redact=False
            )
        )

    def _wanted(self, runner: Runner) -> Iterator[tuple[ResourceType, str, str]]:
        if runner.rule.in_place:
            policy_namespace = runner.policy.info.namespace
            return ((served, policy_namespace, "") for served in self._trigger_types(runner))
        aimed = self._targetings[runner].aimed_types()
        return ((served, aim.namespace, aim.name) for served, aim in aimed)

    def _targets(self) -> list[Subject]:
        """At least every object that some rule may patch."""
        places: dict[ResourceType, dict[Place, set[PolicyInfo]]] = defaultdict(
            lambda: defaultdict(set)
        )
        versions: dict[tuple[str, str], ResourceType] = {}
        for runner in self._runners:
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
        redact = any(runner.saw_secret for runner in self._runners)
        return _in_order(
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
                for runner in self._runners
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
        causes = [each for each in self._runners if each.cause in draft.causes]
        unanswered = [each.unanswered.total() for each in causes]
        with clock.advanced(_UNTIL_SECOND_PASS):
            second = self._pass(Draft(draft.current, rehearsal=True))
        is_known = unanswered == [each.unanswered.total() for each in causes]
        settles = is_known and not differs(draft.current.resource, second.current.resource)
        return draft.change(self._gitops, settles=settles)


def _rank(policy: Policy) -> tuple[str, str, str]:
    return policy.info.namespace, policy.info.name, policy.info.kind


def _with_autogen(runner: Runner) -> list[MutationRule]:
    return [rule for rule in runner.policy.mutations if rule.written_at == runner.rule.written_at]


def _in_order(subjects: Iterable[Subject]) -> list[Subject]:
    unique = {each.ref.identity: each for each in subjects}
    return [unique[identity] for identity in sorted(unique)]


def _version_clash(runner: Runner, wanted: ResourceType, planned: ResourceType) -> str:
    return (
        f"{wanted}: {runner.policy.info.qualified_name} patches them as {wanted.version} and an"
        f" earlier rule as {planned.version}; one change has one version, so plan them separately"
    )


def _one_per_rule_and_object(results: list[Result]) -> tuple[Result, ...]:
    """Of several triggers' results, an error outweighs a pass, and a pass outweighs a skip."""
    kept: dict[object, Result] = {}
    for result in results:
        key = result.policy, result.verdict.rule, result.resource
        if (
            _GRAVITY[result.verdict.outcome]
            > _GRAVITY[kept.setdefault(key, result).verdict.outcome]
        ):
            kept[key] = result
    return tuple(
        each._replace(verdict=reportable(each.policy, each.verdict)) for each in kept.values()
    )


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
