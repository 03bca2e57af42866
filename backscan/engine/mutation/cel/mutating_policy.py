"""Kyverno's MutatingPolicy and NamespacedMutatingPolicy."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import cache, partial

from backscan.engine.cel.autogen import Generated
from backscan.engine.cel.conditions import Conditions, ignores_failures
from backscan.engine.cel.environment import CelVariables, Environment, Expression
from backscan.engine.cel.exceptions import Exceptions
from backscan.engine.mutation.cel.controllers import for_controllers
from backscan.engine.mutation.cel.joins import join_in
from backscan.engine.mutation.cel.mutations import SKIPPED, Mutations, conditions_hold
from backscan.engine.mutation.cel.targets import Targets
from backscan.engine.mutation.cel.triggers import Triggers
from backscan.engine.planning.fingerprints import compile_fingerprint, mentions, text_of
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.languages.cel.dialects import Dialect
from backscan.objects import Json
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
from backscan.results import Verdict

_PER_TARGET = ("matchConditions", "targetMatchConditions", "variables", "mutations")
ALLOWANCES = ("exceptions.allowedImages", "exceptions.allowedValues")
_SPEC_FIELDS = (
    *("matchConstraints", "targetMatchConstraints", *_PER_TARGET, "auditAnnotations", "autogen"),
    *("evaluation", "failurePolicy", "reinvocationPolicy", "webhookConfiguration"),
)


def compile_mutating_policy(document: Json, companions: Companions) -> tuple[MutationRule, ...]:
    spec = Field(document)["spec"].only(*_SPEC_FIELDS)
    policy_namespace = Field(document)["metadata"]["namespace"].text()
    existing = _mutates_existing(spec)
    exceptions = Exceptions(
        companions.exceptions,
        policy_namespace=policy_namespace,
        ignore_failures=ignores_failures(spec),
    )
    parts = _Parts(spec, policy_namespace, exceptions)
    triggers, targets = parts.triggers, parts.targets
    on_admission = spec["evaluation"]["admission"]["enabled"].flag(default=True)
    rule = MutationRule(
        name="",
        triggers=triggers.kinds(),
        targets=(targets.kinds if targets else triggers.kinds()),
        admission=on_admission and not existing,
        scheduled=existing and spec["evaluation"]["background"]["enabled"].flag(default=True),
        cautions=tuple(parts.environment.cautions),
        selects=triggers.selects,
        fire=partial(_TriggeredPolicy, lambda: parts),
        in_place=targets is None,
        once=targets is not None and targets.expression is None,
        reinvoked=is_reinvoked(spec) and not existing,
    )
    if idle := _why_idle(spec, rule):
        return (replace(rule, triggers=(), targets=(), cautions=(*rule.cautions, idle)),)
    generated = for_controllers(spec) if on_admission and not targets else []
    return rule, *(_generated_rule(rule, each, policy_namespace, exceptions) for each in generated)


def _mutates_existing(spec: Field) -> bool:
    return spec["evaluation"]["mutateExisting"]["enabled"].flag()


def _why_idle(spec: Field, rule: MutationRule) -> Caution | None:
    if spec["evaluation"]["mode"].text() not in ("", "Kubernetes"):
        return Caution("spec.evaluation.mode", "is not for Kubernetes objects")
    if not (spec["matchConstraints"].present and rule.triggers):
        return Caution("spec.matchConstraints", NO_TRIGGERS)
    if not (rule.admission or _mutates_existing(spec)):
        return Caution("spec.evaluation.admission.enabled", ADMISSION_OFF)
    # A patch that was written for targets must not land on the trigger.
    if rule.admission and not rule.in_place:
        return Caution("spec.targetMatchConstraints", "needs evaluation.mutateExisting.enabled")
    return None


def is_reinvoked(spec: Field) -> bool:
    return spec["reinvocationPolicy"].choice("Never", "IfNeeded") == "IfNeeded"


def audited(annotations: dict[str, Expression], scope: CelVariables) -> Iterator[tuple[str, str]]:
    """An annotation only describes a change, so one that fails says so and costs nothing."""
    for key, expression in annotations.items():
        try:
            value = expression.evaluate(scope)
        except EvaluationError as error:
            value = f"could not be evaluated: {error}"
        if value and isinstance(value, str):
            yield key, value


def _generated_rule(
    rule: MutationRule, generated: Generated, policy_namespace: str, exceptions: Exceptions
) -> MutationRule:
    """Kyverno patches controllers only on admission, so this is for a retrofit alone."""
    spec = Field(generated.spec, "spec")
    triggers = Triggers(spec["matchConstraints"], policy_namespace, on_update=False)
    kinds = triggers.kinds(generated=True)
    parts = cache(partial(_Parts, spec, policy_namespace, exceptions, generated.template_path))
    return replace(
        rule,
        triggers=kinds,
        targets=kinds,
        admission=True,
        scheduled=False,
        cautions=(),
        selects=triggers.selects,
        fire=partial(_TriggeredPolicy, parts),
    )


class _Parts:
    """All of a policy that is the same for every trigger."""

    def __init__(
        self,
        spec: Field,
        policy_namespace: str,
        exceptions: Exceptions,
        template_path: tuple[str, ...] = (),
    ) -> None:
        self.environment = environment = Environment(
            Dialect.KYVERNO, spec["variables"], policy_namespace=policy_namespace
        )
        self.exceptions = exceptions
        self.ignore_failures = ignores_failures(spec)
        self.conditions = Conditions(spec["matchConditions"], environment)
        self.target_conditions = Conditions(spec["targetMatchConditions"], environment)
        server_side = spec["evaluation"]["useServerSideApply"].flag()
        self.mutations = Mutations(
            spec["mutations"], environment, template_path, server_side=server_side
        )
        self.triggers = Triggers(
            spec["matchConstraints"], policy_namespace, on_update=_mutates_existing(spec)
        )
        self.annotations = {
            each["key"].required().text(): environment.compile(each["valueExpression"])
            for each in spec["auditAnnotations"].elements()
        }
        aimed = spec["targetMatchConstraints"].mapping()
        has_targets = any(value for key, value in aimed.items() if key != "matchPolicy")
        on_target = self.target_conditions or self.conditions
        self.join = join_in(each.program.text for each in on_target.tests) if has_targets else None
        targets = Targets(spec, environment, policy_namespace, self.join)
        self.targets = targets if has_targets else None
        per_target = text_of([spec[name].value for name in _PER_TARGET])
        self.fingerprint = compile_fingerprint(per_target, "request")
        self.reads_allowances = any(mentions(per_target, name) for name in ALLOWANCES)

    def conditions_on_target(self) -> list[Conditions]:
        if self.targets is None:
            return [self.conditions, self.target_conditions]
        return [self.target_conditions or self.conditions]


class _TriggeredPolicy(TriggeredRule):
    def __init__(self, parts: Callable[[], _Parts], activation: Activation) -> None:
        self._parts, self._activation = parts(), activation

    def gate(self) -> Verdict | None:
        parts = self._parts
        if parts.targets is None:
            return None
        scope = self._trigger_scope()
        holds = conditions_hold(parts.conditions, scope, ignore_failures=parts.ignore_failures)
        return None if holds else SKIPPED

    def aims(self) -> Aims:
        targets = self._parts.targets
        return targets.aims(self._trigger_scope(), self._activation.memo) if targets else Aims(None)

    def fingerprint(self) -> Hashable:
        scope = self._trigger_scope()
        return self._parts.fingerprint(scope["request"]), scope["oldObject"] is None

    def join_names(self, entry: int) -> Names:
        join = self._parts.join
        return join.trigger_names({"request": self._trigger_scope()["request"]}) if join else None

    def _trigger_scope(self) -> CelVariables:
        parts, trigger = self._parts, self._activation.trigger
        return parts.mutations.scope(trigger, parts.triggers.bindings(trigger, trigger))

    def attempt(self, target: Subject, entry: int, *, forced: bool) -> Attempt:
        parts = self._parts
        bindings = parts.triggers.bindings(self._activation.trigger, target)
        exempted, allowances = parts.exceptions.waiver_of_write(
            target, reads_allowances=parts.reads_allowances
        )
        if allowances:
            bindings["exceptions"] = allowances
        if not forced:
            if exempted:
                return Attempt(exempted, target.resource)
            scope = parts.mutations.scope(target, bindings)
            for conditions in parts.conditions_on_target():
                if not conditions_hold(conditions, scope, ignore_failures=parts.ignore_failures):
                    return Attempt(SKIPPED, target.resource)
        applied = parts.mutations.apply(target, bindings)
        properties = tuple(audited(parts.annotations, parts.mutations.scope(target, bindings)))
        return applied._replace(verdict=applied.verdict._replace(properties=properties))
