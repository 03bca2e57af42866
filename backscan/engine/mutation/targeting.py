"""The triggers of one rule with targets, and the objects that they aim at."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import count

from backscan.cluster.catalog import ResourceType
from backscan.engine.mutation.aim_index import AimIndex
from backscan.engine.mutation.draft import Draft
from backscan.engine.mutation.runner import Runner, Trigger
from backscan.engine.mutation.trigger_groups import TriggerGroup, TriggerGroups
from backscan.engine.planning.inventory import Inventory
from backscan.objects import Ref
from backscan.policies.compiled import Subject
from backscan.policies.mutation_rule import Aim, Aims, Names
from backscan.results import Outcome, Result, Verdict
from backscan.secrets import WITHHELD


class Targeting:
    def __init__(self, runner: Runner, inventory: Inventory, candidates: Iterable[Subject]) -> None:
        self._runner, self._inventory = runner, inventory
        self._index: AimIndex[TriggerGroups] = AimIndex()
        self._by_aims: dict[Hashable, TriggerGroups] = {}
        self._numbers = count()
        # Results of the triggers that the rule stopped at.
        self._stops: list[Result] = []
        self._candidates = {each.ref.identity: each for each in candidates}
        for subject in self._candidates.values():
            self._enlist(subject)

    def aimed_types(self) -> Iterator[tuple[ResourceType, Aim]]:
        for groups in self._by_aims.values():
            yield from ((each, aim) for aim in groups.aims.aims for each in self._types(aim))

    def run(self, draft: Draft) -> None:
        runner, target = self._runner, draft.current
        # Entries of `targets` can overlap, and an append must not be made once for each.
        done: set[tuple[Ref, int, str]] = set()
        for aim, triggers in self._aimed_at(draft):
            admitted = runner.admits(aim, target)
            if isinstance(admitted, Verdict):
                draft.note(runner, admitted)
            for trigger in triggers if admitted is True else ():
                before, visit = draft.current, (trigger.subject.ref, aim.entry, aim.subresource)
                if visit in done:
                    continue
                done.add(visit)
                if draft.run_aimed(runner, trigger, aim) is not Outcome.SKIP and runner.rule.once:
                    return
                # Where one trigger of a group changes nothing, so will the rest.
                if draft.current is before:
                    break

    def trigger_results(self, found: set[Ref], namespace: str) -> Iterator[Result]:
        """What concerns no target: skipped triggers, and targets that could not be loaded."""
        yield from self._stops
        for groups in self._by_aims.values():
            problems = self._problems(groups.aims, found, namespace)
            for trigger in (e for group in groups.all for e in group.triggers) if problems else ():
                said = problems
                if self._runner.saw_secret:
                    blind = self._runner.guarded(self._runner.blind_rule(trigger).aims)
                    said = (
                        self._problems(blind, found, namespace) if isinstance(blind, Aims) else []
                    )
                verdict = self._runner.error("; ".join(said) if said == problems else WITHHELD)
                yield Result(self._runner.policy.info, verdict, trigger.subject.ref)

    def _enlist(self, subject: Subject) -> None:
        runner = self._runner
        selected = runner.selects(subject)
        if selected is False:
            return
        runner.saw_secret |= subject.type.is_secret
        trigger = Trigger(subject, runner.fire(subject, subject.resource))
        triggered = trigger.triggered
        outcome: Verdict | Aims = (
            selected
            if isinstance(selected, Verdict)
            else runner.guarded(lambda: triggered.gate() or triggered.aims())
        )
        if isinstance(outcome, Verdict):
            if runner.saw_secret and outcome.outcome is Outcome.ERROR:
                outcome = runner.redacted(outcome, runner.guarded(runner.blind_rule(trigger).gate))
            self._stops.append(Result(runner.policy.info, outcome, subject.ref))
        else:
            self._join(trigger, outcome)

    def _join(self, trigger: Trigger, aims: Aims) -> None:
        key = (aims.key, *aims.problems)
        if key not in self._by_aims:
            groups = self._by_aims[key] = TriggerGroups(aims)
            for aim in aims.aims:
                for kind in {each.kind for each in self._types(aim)}:
                    self._index.add(kind, aim, groups)
        self._by_aims[key].add(trigger, next(self._numbers))

    def _types(self, aim: Aim) -> list[ResourceType]:
        policy = self._runner.policy.info
        types = self._inventory.types(aim.kinds, policy)
        return [each for each in types if each.namespaced or not policy.namespace]

    def _aimed_at(self, draft: Draft) -> Iterable[tuple[Aim, Iterable[Trigger]]]:
        """If the target has changed since the triggers were read, so has the trigger that it is."""
        start, found = draft.start, self._index.candidates(draft.current)
        known = self._candidates.get(start.ref.identity)
        is_current = known and (known.type != start.type or known.resource == start.resource)
        is_current = is_current or not self._inventory.may_trigger(start.ref)
        if is_current or not any(each.matches(start.type) for each in self._runner.rule.triggers):
            return _pairing(found, draft)
        own = Targeting(self._runner, self._inventory, [start])._index.candidates(draft.current)
        aimed: list[tuple[Ref, Aim, Iterable[Trigger]]] = [
            (start.ref, aim, group.triggers) for aim, group in _in_order(own)
        ]
        for aim, group in _in_order(found):
            others = (each for each in group.triggers if each.subject.ref != start.ref)
            aimed.append((group.triggers[0].subject.ref, aim, others))
        aimed.sort(key=lambda each: each[0].identity)
        return [(aim, triggers) for _, aim, triggers in aimed]

    def _problems(self, aims: Aims, found: set[Ref], namespace: str) -> list[str]:
        wanted = (aim for aim in aims.aims if not namespace or aim.namespace == namespace)
        return [*aims.problems, *filter(None, (self._problem(aim, found) for aim in wanted))]

    def _problem(self, aim: Aim, found: set[Ref]) -> str:
        types = self._types(aim)
        if not types and self._inventory.types(aim.kinds, self._runner.policy.info):
            return f"a namespaced policy cannot patch {aim.kinds.text}, which has no namespace"
        if not types and self._inventory.is_live:
            return f"the cluster does not serve {aim.kinds.text}"
        is_missing = aim.required and not any(
            each in self._inventory.incomplete
            or Ref(each.api_version, each.kind, aim.namespace, aim.name) in found
            for each in types
        )
        return f"target {aim.kinds.text} {aim.namespace}/{aim.name} not found" if is_missing else ""


def _in_order(found: list[tuple[Aim, TriggerGroups]]) -> list[tuple[Aim, TriggerGroup]]:
    pairs = [(aim, group) for aim, groups in found for group in groups.all]
    return sorted(pairs, key=lambda pair: pair[1].number)


def _pairing(
    found: list[tuple[Aim, TriggerGroups]], draft: Draft
) -> Iterator[tuple[Aim, list[Trigger]]]:
    """In the triggers' order. A patch can change which of the later ones pair with the target."""

    def names_now() -> list[Names]:
        return [aim.join_names(draft.current) if aim.join_names else None for aim, _ in found]

    names, last = names_now(), (-1, 0)
    while True:
        turns = {
            (group.number, at): group
            for at, (aim, groups) in enumerate(found)
            for group in groups.meeting(aim, names[at])
        }
        for turn in sorted(filter(last.__lt__, turns)):
            before, last = draft.current, turn
            yield found[last[1]][0], turns[last].triggers
            if draft.current is not before and names != (names := names_now()):
                break
        else:
            return
