"""A MutatingPolicy's `targetMatchConstraints`."""

from functools import cache
from typing import Any

from backscan.celpolicy.constraints import Constraints
from backscan.celpolicy.environment import Environment, request_of
from backscan.errors import EvaluationError
from backscan.mutation.fingerprints import compile_fingerprint, mentions, text_of
from backscan.mutation.rule import Aim, Aims, Cue
from backscan.objects import Json, Ref, dig, ref_of
from backscan.policies.compiled import KindSelector
from backscan.policies.fields import Field


class Targets:
    """What the expression gives, else the listed kinds, else the kinds of the triggers."""

    def __init__(self, spec: Field, environment: Environment, home: str) -> None:
        field = spec["targetMatchConstraints"]
        self._environment, self._home = environment, home
        self.expression = (
            environment.compile(field["expression"]) if field["expression"].text() else None
        )
        written = {key: value for key, value in field.mapping().items() if key != "expression"}
        self._constraints = self._compile(written, field.path)
        self._listed: list[Aim] = []
        if self.expression is None:
            rules = field["resourceRules"].elements()
            rules = rules or spec["matchConstraints"]["resourceRules"].elements()
            for subresource, chosen in _by_subresource(rules).items():
                constraints = self._compile(written | {"resourceRules": chosen}, field.path)
                self._listed += (
                    Aim(kinds, home, subresource=subresource, admits=constraints.selects)
                    for kinds in constraints.kinds()
                )
        self.kinds = tuple(aim.kinds for aim in self._listed)
        text = field["expression"].text()
        text += text_of(spec["variables"].value) if mentions(text, "variables") else ""
        self._of_object = compile_fingerprint(text, "object")
        self._of_request = compile_fingerprint(text, "request", {"namespaceObject": "namespace"})

    def aims(self, cue: Cue) -> Aims:
        if self.expression is None:
            return Aims(None, self._listed)
        key = self._of_object(cue.trigger.resource), self._of_request(request_of(cue.trigger))
        if key not in cue.memo:
            try:
                refs = _refs(self.expression.evaluate(self._environment.scope(cue.trigger)))
            except EvaluationError as error:
                return Aims(None, problems=[f"failed to evaluate the target expression: {error}"])
            cue.memo[key] = self._aims_at(refs)
        aims: Aims = cue.memo[key]
        return aims

    def _compile(self, constraints: Json, path: str) -> Constraints:
        return Constraints(Field(constraints, path), home=self._home, operation=None)

    def _aims_at(self, refs: list[Ref]) -> Aims:
        near = [ref for ref in refs if self._home in ("", ref.namespace)]
        aims = list(map(self._aim_at, near))
        strays = [f"a policy in namespace {self._home} can patch only that namespace"]
        return Aims(frozenset(near), aims, strays if len(near) < len(refs) else ())

    def _aim_at(self, ref: Ref) -> Aim:
        return Aim(
            _kind(ref.api_version, ref.kind),
            ref.namespace,
            ref.name,
            admits=lambda target: target.ref == ref and self._constraints.selects(target),
        )


def _by_subresource(rules: list[Field]) -> dict[str, list[Json]]:
    grouped: dict[str, list[Json]] = {}
    for rule in rules:
        for resource in rule["resources"].texts():
            plural, _, subresource = resource.partition("/")
            group = grouped.setdefault("" if subresource == "*" else subresource, [])
            group.append(rule.mapping() | {"resources": [plural]})
    return grouped


@cache
def _kind(api_version: str, kind: str) -> KindSelector:
    return KindSelector(
        f"{api_version}/{kind}", lambda each: (each.api_version, each.kind) == (api_version, kind)
    )


def _refs(value: Any) -> list[Ref]:
    """Of one object, a list of them, or a List."""
    if isinstance(value, dict) and "items" in value and not dig(value, "metadata", "name"):
        value = value["items"]
    found = [] if value is None else value if isinstance(value, list) else [value]
    for each in found:
        names = dig(each, "apiVersion"), dig(each, "kind"), dig(each, "metadata", "name")
        if not all(name and isinstance(name, str) for name in names):
            raise EvaluationError(
                "it must give objects, each with an apiVersion, a kind and a name"
            )
    return list(dict.fromkeys(map(ref_of, found)))
