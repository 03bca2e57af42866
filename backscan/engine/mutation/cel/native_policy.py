"""Kubernetes' own MutatingAdmissionPolicy."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import msgspec

from backscan.engine.cel.bindings import Binding, compile_bindings
from backscan.engine.cel.conditions import Conditions, ignores_failures
from backscan.engine.cel.constraints import Constraints
from backscan.engine.cel.environment import Environment
from backscan.engine.mutation.cel.mutating_policy import is_reinvoked
from backscan.engine.mutation.cel.mutations import SKIPPED, Mutations, conditions_hold
from backscan.engine.planning.fingerprints import mentions, text_of
from backscan.fields import Field
from backscan.languages.cel.dialects import Dialect
from backscan.lookups.lookups import Lookups
from backscan.objects import Json, ref_of
from backscan.policies.compiled import Companions, Subject
from backscan.policies.mutation_rule import Activation, Attempt, MutationRule, TriggeredRule


def compile_native_policy(document: Json, companions: Companions) -> tuple[MutationRule, ...]:
    """One rule for each binding."""
    spec = Field(document)["spec"].only(
        *("matchConstraints", "matchConditions", "paramKind", "variables", "mutations"),
        *("failurePolicy", "reinvocationPolicy"),
    )
    return tuple(_bound_rule(spec, each) for each in compile_bindings(spec, companions.bindings))


def _bound_rule(spec: Field, binding: Binding) -> MutationRule:
    constraints = Constraints(spec["matchConstraints"].required())
    environment = Environment(Dialect.KUBERNETES, spec["variables"])
    parts = _Parts(
        binding,
        Conditions(spec["matchConditions"], environment),
        Mutations(spec["mutations"], environment),
        ignores_failures(spec),
        reads_items=mentions(text_of(spec.value), "params.items"),
    )
    return MutationRule(
        name="",
        triggers=constraints.kinds(),
        targets=constraints.kinds(),
        admission=True,
        scheduled=False,
        cautions=tuple(environment.cautions),
        selects=lambda each: constraints.selects(each) and binding.constraints.selects(each),
        fire=partial(_TriggeredBinding, parts),
        in_place=True,
        reinvoked=is_reinvoked(spec),
    )


class _Parts(NamedTuple):
    binding: Binding
    conditions: Conditions
    mutations: Mutations
    ignore_failures: bool
    reads_items: bool


class _TriggeredBinding(TriggeredRule):
    def __init__(self, parts: _Parts, activation: Activation) -> None:
        self._parts, self._memo = parts, activation.memo

    def attempt(self, target: Subject, entry: int, *, forced: bool) -> Attempt:
        parts, outcome = self._parts, Attempt(SKIPPED, target.resource)
        for params in self._params(target):
            current = Subject(outcome.resource, target.ref, target.type, target.lookups)
            scope = parts.mutations.scope(current, {"params": params})
            if forced or conditions_hold(
                parts.conditions, scope, ignore_failures=parts.ignore_failures
            ):
                applied = parts.mutations.apply(current, {"params": params})
                outcome = applied._replace(dropped=(*outcome.dropped, *applied.dropped))
        return outcome

    def _params(self, target: Subject) -> Sequence[Json | None]:
        """Kubernetes runs a policy once per parameter. Kyverno hands it all of them as a List,
        and a policy that was written for that gets one."""
        found = self._parts.binding.params(target)
        items = [each for each in found if each and "items" not in each]
        if self._parts.reads_items and items:
            return [{"items": self._as_listed(items, target.lookups)}]
        return found

    def _as_listed(self, params: list[Json], lookups: Lookups) -> list[Json]:
        """Such a policy goes by position, and files list their objects as they were written."""
        api_version, kind, namespace, _ = ref_of(params[0])
        served = lookups.catalog().for_kind(api_version, kind)
        if served is None or lookups.catalog().is_live:
            return params
        key = served, namespace
        if key not in self._memo:
            pages = lookups.cluster.pages(served, namespace)
            refs = (ref_of(msgspec.json.decode(raw)) for page in pages for raw in page)
            self._memo[key] = {ref: position for position, ref in enumerate(refs)}
        return sorted(params, key=lambda each: self._memo[key].get(ref_of(each), 0))
