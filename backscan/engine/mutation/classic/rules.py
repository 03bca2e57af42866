"""Compiles classic `mutate` rules."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache, partial

from backscan.changes.diffs import differs
from backscan.changes.edits import canonical
from backscan.engine.classic.autogen import Rule, rules_of
from backscan.engine.classic.conditions import Conditions, compile_guard, unmet_message
from backscan.engine.classic.exceptions import (
    PolicyException,
    compile_exception,
    excepted,
    exception_finder,
)
from backscan.engine.classic.images import compile_extractors, images_of
from backscan.engine.classic.matching import compile_match
from backscan.engine.classic.scope import Scope, request_scope
from backscan.engine.classic.variables import as_text, substitute
from backscan.engine.mutation.classic.context import SharedContext, request_fingerprint
from backscan.engine.mutation.classic.forms import FORMS, Forms, Patching, stage
from backscan.engine.mutation.classic.targets import TargetEntry
from backscan.engine.planning.fingerprints import text_of
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.objects import Json, Ref
from backscan.policies.compiled import Caution, Companions, Subject
from backscan.policies.mutation_rule import (
    ADMISSION_OFF,
    NO_TRIGGERS,
    Activation,
    Aims,
    Attempt,
    MutationRule,
    Names,
    TriggeredRule,
)
from backscan.policies.roles import key_of
from backscan.results import Outcome, Verdict

_ON_UPDATE = "mutateExistingOnPolicyUpdate"


def compile_classic(document: Json, companions: Companions) -> tuple[MutationRule, ...]:
    rules = [rule for rule in rules_of(document) if rule.field["mutate"].mapping()]
    exceptions = [compile_exception(each) for each in companions.exceptions] if rules else []
    return tuple(_compile_rule(rule, document, exceptions) for rule in rules)


def _compile_rule(rule: Rule, policy: Json, exceptions: list[PolicyException]) -> MutationRule:
    spec, mutate = Field(policy)["spec"], rule.field["mutate"].only("targets", _ON_UPDATE, *FORMS)
    parts = _Parts(rule, policy, exceptions)
    match = compile_match(rule.field, parts.policy_namespace)
    kinds = match.kinds(generated=rule.generated)
    test_for, admitted = cache(match.for_type), webhook_conditions(spec)
    idle = () if kinds else (Caution(rule.field["match"].path, NO_TRIGGERS),)
    is_off = not (parts.targets or spec["admission"].flag(default=True))
    if is_off:
        kinds, idle = (), (Caution(spec["admission"].path, ADMISSION_OFF),)
    return MutationRule(
        name=rule.name,
        triggers=kinds,
        targets=tuple(entry.kinds for entry in parts.targets) or kinds,
        admission=not (parts.targets or is_off),
        scheduled=bool(parts.targets) and mutate[_ON_UPDATE].flag(spec[_ON_UPDATE].flag()),
        cautions=() if rule.generated else (*parts.cautions, *idle),
        selects=lambda each: bool((test := test_for(each.type)) and test(each) and admitted(each)),
        fire=partial(_TriggeredClassicRule, parts),
        in_place=not parts.targets,
        exclusive=spec["applyRules"].choice("All", "One") == "One",
        written_at=rule.field.path,
    )


def cel_preconditions(field: Field) -> Callable[[Subject], bool]:
    if not field.elements():
        return lambda _: True
    from backscan.engine.cel.conditions import Conditions as CelConditions
    from backscan.engine.cel.environment import Environment
    from backscan.languages.cel.dialects import Dialect

    environment = Environment(Dialect.KUBERNETES)
    conditions = CelConditions(field, environment)
    return lambda trigger: conditions.hold(environment.scope(trigger))


def webhook_conditions(spec: Field) -> Callable[[Subject], bool]:
    if not spec["webhookConfiguration"]["matchConditions"].elements():
        return lambda _: True
    from backscan.engine.cel.classic_rule import WebhookConditions

    return WebhookConditions(spec).hold


class _Parts:
    """All of a rule that is the same for every trigger."""

    def __init__(self, rule: Rule, policy: Json, exceptions: list[PolicyException]) -> None:
        key, field, mutate = key_of(policy), rule.field, rule.field["mutate"]
        self.name, self.policy_namespace = rule.name, key.namespace
        self.context = SharedContext(field["context"], self.policy_namespace)
        self.preconditions = compile_guard(field["preconditions"])
        self.cel_preconditions = cel_preconditions(field["celPreconditions"])
        properties = field["reportProperties"]
        self.properties = {name: properties[name].text() for name in properties.mapping()}
        self.finder_for = cache(
            partial(exception_finder, exceptions, key.qualified_name, rule.name, writes=True)
        )
        extractors = compile_extractors(field["imageExtractors"])
        self.images_of = partial(images_of, extractors=extractors) if extractors else images_of
        self.targets = [
            TargetEntry(each, self.policy_namespace) for each in mutate["targets"].elements()
        ]
        treatments = [entry.per_target for entry in self.targets]
        self.first_alike = [treatments.index(each) for each in treatments]
        forms = Forms(self.policy_namespace, has_targets=bool(self.targets))
        self.patch = forms.compile(mutate)
        self.cautions = tuple(forms.cautions)
        per_target = [*(mutate[form].value for form in FORMS), *treatments]
        self.fingerprint = request_fingerprint(self.context.reached_from(text_of(per_target)))


class _TriggeredClassicRule(TriggeredRule):
    def __init__(self, parts: _Parts, activation: Activation) -> None:
        self._parts, self._trigger = parts, activation.trigger
        trigger = activation.trigger
        scope = request_scope(trigger.resource, trigger.ref.namespace, trigger.lookups, parts.name)
        # As in Kyverno, `images` does not follow the patches of the policy's earlier rules.
        scope = scope.defer(
            "images", lambda root: parts.images_of(activation.unpatched) or root["images"]
        )
        self._bare_scope, self._memo = scope, activation.memo
        self._scope = parts.context.extend(scope, activation.memo)

    def gate(self) -> Verdict | None:
        if unmet := self._unmet(self._parts.preconditions, self._scope):
            return unmet
        if not self._parts.cel_preconditions(self._trigger):
            return Verdict(self._parts.name, Outcome.SKIP, "cel preconditions not met")
        find = self._parts.finder_for(self._trigger.type)
        found = find(self._trigger, self._scope) if find else []
        return excepted(self._parts.name, found) if found else None

    def aims(self) -> Aims:
        places, aims, problems = [], [], []
        for position, entry in enumerate(self._parts.targets):
            try:
                target = entry.resolve(self._scope)
                aims.append(entry.aim(target, self._parts.first_alike[position]))
                places.append((position, target))
            except EvaluationError as error:
                problems.append(f"failed to substitute variables in targets[{position}]: {error}")
        return Aims(canonical(places), aims, problems)

    def fingerprint(self) -> Hashable:
        return self._parts.fingerprint(self._scope["request"])

    def join_names(self, entry: int) -> Names:
        join = self._parts.targets[entry].join
        # The rule's context can redefine both names.
        is_plain = self._scope.deferred.isdisjoint(("request", "target"))
        return join.trigger_names(self._scope) if join and is_plain else None

    def attempt(self, target: Subject, entry: int, *, forced: bool) -> Attempt:
        parts, scope, before = self._parts, self._scope, target.resource
        if parts.targets:
            scope = parts.targets[entry].context(self._seeing(before))
            if not forced and (unmet := self._unmet(parts.targets[entry].preconditions, scope)):
                return Attempt(unmet, before)
        patching = Patching.of(before, target.lookups.cluster.shape(target.type))
        after = parts.patch(scope, before, patching)
        if not differs(before, after):
            return Attempt(Verdict(parts.name, Outcome.SKIP, "no patches applied"), before)
        properties = tuple((name, resolved(text, scope)) for name, text in parts.properties.items())
        verdict = Verdict(parts.name, Outcome.PASS, _mutated(target.ref), properties)
        return Attempt(verdict, after, patching.effects.dropped)

    def _seeing(self, target: Json) -> Scope:
        """The rule's own context loads late, so it can read the target too."""
        context = self._parts.context
        if context.reads_target:
            return context.extend(self._bare_scope.bind({"target": target}), self._memo)
        return self._scope.bind({"target": target})

    def _unmet(self, preconditions: Conditions, scope: Scope) -> Verdict | None:
        with stage("failed to evaluate preconditions"):
            decision = preconditions(scope)
        if decision.holds:
            return None
        return Verdict(self._parts.name, Outcome.SKIP, unmet_message(decision))


def resolved(text: str, scope: Scope) -> str:
    """A property that cannot be resolved is shown as written, and costs no patch."""
    with suppress(EvaluationError):
        return as_text(substitute(text, scope))
    return text


def _mutated(ref: Ref) -> str:
    place = f" in namespace {ref.namespace}" if ref.namespace else ""
    return f"mutated {ref.kind}/{ref.name}{place}"
