"""Runs one generating rule over its triggers, and keeps what each of them asks for."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from functools import cached_property, partial
from typing import NamedTuple

from backscan import clock
from backscan.engine.generation.ownership import labelled
from backscan.engine.planning.fingerprints import text_of
from backscan.engine.planning.guard import RuleGuard
from backscan.objects import Identity, Json, Ref, ref_of
from backscan.policies.compiled import Subject
from backscan.policies.generation_rule import Downstream, Generated, GenerationRule
from backscan.policies.mutation_rule import Memo
from backscan.results import Outcome, Properties, Verdict
from backscan.secrets import WITHHELD

# Enough for a time stamp to come out differently.
_UNTIL_SECOND_PASS = timedelta(seconds=1)
_SECRET_NAME = "the name or namespace to generate comes from a Secret, and no plan could hide it"


class Claim(NamedTuple):
    """One trigger's wish for one object."""

    claims: "Claims"
    trigger: Subject
    downstream: Downstream
    ref: Ref
    # With the labels that say who made it.
    resource: Json
    # The same with stand-ins for the values of Secrets, if the rule has seen any.
    blind: Json | None
    properties: Properties


class Claims:
    """`taken` are the triggers that an earlier rule of the policy has acted on, or might have."""

    def __init__(
        self, guard: RuleGuard[GenerationRule], triggers: Iterable[Subject], taken: set[Ref]
    ) -> None:
        self.guard, self.rule, self.cause = guard, guard.rule, guard.cause
        self.by_object: dict[Identity, list[Claim]] = defaultdict(list)
        # Clones read these, so the rule never writes them.
        self.sources: set[Identity] = set()
        # What concerns no one object: skipped triggers, and errors.
        self.verdicts: list[tuple[Ref, Verdict]] = []
        # Triggers for which it is known what the rule asks, and what it does not.
        self.decided: set[Ref] = set()
        # The namespaces and names of the clones whose source, as the rule names it, is missing.
        self.sourceless: set[tuple[str, ...]] = set()
        self.undecided: list[Subject] = []
        self.skipped: list[Subject] = []
        self._memo: Memo = {}
        self._blind_memo: Memo = {}
        for trigger in triggers:
            if self.rule.exclusive and trigger.ref in taken:
                self.skipped.append(trigger)
            elif self._run(trigger):
                taken.add(trigger.ref)

    def may_want(self, ref: Ref, *, if_unknown: bool) -> bool:
        """Whether a trigger that was skipped, or erred, could be asking for the object."""
        places = {ref[2:], (ref.namespace, ""), *([("", "")] if if_unknown else [])}
        return not places.isdisjoint(self._withheld)

    def repeated(self, claim: Claim) -> Json | None:
        """What a later pass would ask for in its place."""
        if not self.guard.saw_clock:
            return claim.resource
        with clock.advanced(_UNTIL_SECOND_PASS):
            again = self._again(claim.trigger).downstreams
        found = (each for each in again if ref_of(each.resource) == claim.ref)
        return next((self._labelled(each, claim.trigger) for each in found), None)

    @cached_property
    def _withheld(self) -> set[tuple[str, ...]]:
        places: set[tuple[str, ...]] = set()
        for triggers in (self.skipped, self.undecided):
            for generated in map(self._again, triggers):
                places.update(ref_of(each.resource)[2:] for each in generated.downstreams)
                # Preconditions are there to skip what the rule cannot handle.
                places.update(e for e in generated.missed if any(e) or triggers is self.undecided)
        return places

    def _again(self, trigger: Subject) -> Generated:
        generated = self.guard.guarded(partial(self.rule.generate, trigger, self._memo))
        return generated if isinstance(generated, Generated) else Generated(missed=[("", "")])

    def _run(self, trigger: Subject) -> bool:
        guard, rule = self.guard, self.rule
        selected = guard.selects(trigger)
        if selected is False:
            return False
        guard.saw_secret |= trigger.type.is_secret
        outcome: Verdict | Generated
        if isinstance(selected, Verdict):
            outcome = selected
        elif trigger.resource["metadata"].get("deletionTimestamp"):
            outcome = Verdict(rule.name, Outcome.SKIP, "the trigger is being deleted")
        else:
            outcome = guard.guarded(
                lambda: rule.gate(trigger, self._memo) or rule.generate(trigger, self._memo)
            )
        if isinstance(outcome, Generated):
            self._take(trigger, outcome)
            return True
        is_error = outcome.outcome is Outcome.ERROR
        if is_error and guard.saw_secret:
            blind = guard.blinded(trigger, trigger.resource)
            outcome = guard.redacted(
                outcome, guard.guarded(partial(rule.gate, blind, self._blind_memo))
            )
        self.verdicts.append((trigger.ref, outcome))
        (self.undecided if is_error else self.skipped).append(trigger)
        return is_error

    def _take(self, trigger: Subject, generated: Generated) -> None:
        shown = self._blind_run(trigger) if self.guard.saw_secret else generated
        problems = list(shown.problems or [WITHHELD]) if generated.problems else []
        is_decided = not problems or generated.lacks_only_sources
        blinds = {ref_of(each.resource): each for each in shown.downstreams}
        claimed: set[Ref] = set()
        for each in generated.downstreams:
            ref, blind = ref_of(each.resource), None
            if each.source:
                self.sources.add(source := ref_of(each.source).identity)
                if source == ref.identity:
                    continue
            if ref not in blinds and not self._is_public(ref, trigger):
                problems, is_decided = [*problems, _SECRET_NAME], False
            elif ref not in claimed:
                if shown is not generated:
                    bare = {"apiVersion": ref.api_version, "kind": ref.kind}
                    bare_metadata = {"name": ref.name, "namespace": ref.namespace}
                    stand_in = Downstream(each.type, bare | {"metadata": bare_metadata})
                    blind = self._labelled(blinds.get(ref, stand_in), trigger)
                resource = self._labelled(each, trigger)
                claimed.add(ref)
                self.by_object[ref.identity].append(
                    Claim(self, trigger, each, ref, resource, blind, shown.properties)
                )
        if problems:
            self.verdicts.append(
                (trigger.ref, self.guard.error("; ".join(dict.fromkeys(problems))))
            )
        elif not claimed:
            verdict = Verdict(self.rule.name, Outcome.PASS, "there is nothing to generate")
            self.verdicts.append((trigger.ref, verdict._replace(properties=shown.properties)))
        if is_decided:
            self.decided.add(trigger.ref)
            self.sourceless.update(generated.missed)
        else:
            self.undecided.append(trigger)

    def _blind_run(self, trigger: Subject) -> Generated:
        blind = self.guard.blinded(trigger, trigger.resource)
        generated = self.guard.guarded(partial(self.rule.generate, blind, self._blind_memo))
        return generated if isinstance(generated, Generated) else Generated()

    def _labelled(self, downstream: Downstream, trigger: Subject) -> Json:
        return labelled(downstream.resource, self.cause, trigger.resource, downstream.source)

    def _is_public(self, ref: Ref, trigger: Subject) -> bool:
        """Whether it is spelt from the policy and the trigger's name alone."""
        names = "|".join(re.escape(each) for each in trigger.ref[2:] if each)
        text = text_of(self.guard.policy.document["spec"])
        return all(piece in text for part in ref for piece in re.split(names, part))
