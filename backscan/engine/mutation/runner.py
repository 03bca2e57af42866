"""Fires one mutating rule, and tries it on a target."""

from dataclasses import dataclass
from functools import partial

from backscan.engine.mutation.subresources import view_of, written_back
from backscan.engine.planning.guard import RuleGuard
from backscan.errors import (
    EvaluationError,
)
from backscan.lookups.lookups import Lookups
from backscan.objects import Json, dig
from backscan.policies.compiled import Subject
from backscan.policies.mutation_rule import (
    Activation,
    Aim,
    Attempt,
    Memo,
    MutationRule,
    TriggeredRule,
)
from backscan.policies.policy import Policy
from backscan.results import Outcome, Verdict

_IDENTITY = (
    ("apiVersion",),
    ("kind",),
    *(("metadata", name) for name in ("name", "namespace", "uid", "resourceVersion")),
)


@dataclass(slots=True)
class Trigger:
    subject: Subject
    triggered: TriggeredRule
    blind: TriggeredRule | None = None


class Runner(RuleGuard[MutationRule]):
    def __init__(self, policy: Policy, rule: MutationRule, lookups: Lookups) -> None:
        super().__init__(policy, rule, lookups)
        self._memo: Memo = {}
        self._blind_memo: Memo = {}

    def admits(self, aim: Aim, target: Subject) -> bool | Verdict:
        return self.guarded(partial(aim.admits, target), matching=True) if aim.admits else True

    def fire(self, trigger: Subject, unpatched: Json) -> TriggeredRule:
        is_blind = trigger.lookups is self._blind_lookups
        return self.rule.fire(
            Activation(trigger, unpatched, self._blind_memo if is_blind else self._memo)
        )

    def blind_rule(self, trigger: Trigger) -> TriggeredRule:
        if trigger.blind is None:
            subject = self.blinded(trigger.subject, trigger.subject.resource)
            trigger.blind = self.fire(subject, subject.resource)
        return trigger.blind

    def attempt(
        self, triggered: TriggeredRule, target: Subject, aim: Aim | None, *, forced: bool = False
    ) -> Attempt:
        """`aim` is None for a rule that works in place, whose gate is passed here."""
        outcome = self.guarded(
            lambda: self._attempt(triggered, target, aim, forced), on_secret=target.type.is_secret
        )
        return Attempt(outcome, target.resource) if isinstance(outcome, Verdict) else outcome

    def _attempt(
        self, triggered: TriggeredRule, target: Subject, aim: Aim | None, forced: bool
    ) -> Attempt | Verdict:
        if aim is None and not forced and (stop := triggered.gate()):
            return stop
        entry, subresource = (aim.entry, aim.subresource) if aim else (0, "")
        view = view_of(target, subresource)
        verdict, patched, dropped = triggered.attempt(view, entry, forced=forced)
        if patched is view.resource:
            return verdict
        for path in _IDENTITY:
            if dig(patched, *path) != dig(view.resource, *path):
                raise EvaluationError(f"a patch cannot change an object's {'.'.join(path)}")
        resource = written_back(target.resource, view.resource, patched, subresource)
        if resource is target.resource:
            message = f"no patches applied to the {subresource} subresource"
            return Verdict(self.rule.name, Outcome.SKIP, message)
        written = [
            each for each in dropped if not subresource or each.startswith(f"/{subresource}")
        ]
        return Attempt(verdict, resource, written)
