"""A MutatingPolicy's `targetMatchConstraints`."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from backscan.engine.cel.constraints import Constraints
from backscan.engine.cel.environment import CelVariables, Environment
from backscan.engine.mutation.cel.joins import Join
from backscan.engine.planning.fingerprints import compile_fingerprint, mentions, text_of
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.objects import Json, Ref, dig, ref_of
from backscan.policies.compiled import KindSelector, Subject
from backscan.policies.mutation_rule import Aim, Aims, Memo, Names


class Targets:
    """What the expression gives, else the listed kinds, else what `matchConstraints` selects."""

    def __init__(
        self, spec: Field, environment: Environment, policy_namespace: str, join: Join | None
    ) -> None:
        field = spec["targetMatchConstraints"]
        self._policy_namespace = policy_namespace
        self.expression = (
            environment.compile(field["expression"]) if field["expression"].text() else None
        )
        self._constraints = self._compile(field)
        self._narrowing = self._compile(field, resourceRules=None)
        self._listed: list[Aim] = []
        if self.expression is None:
            source = field if field["resourceRules"].elements() else spec["matchConstraints"]
            self._listed = list(self._aims_at_kinds(source))
        if join:
            names = partial(_join_names, join, environment)
            self._listed = [
                e if e.subresource else e._replace(join_names=names) for e in self._listed
            ]
        self.kinds = tuple(aim.kinds for aim in self._listed)
        text = field["expression"].text()
        text += text_of(spec["variables"].value) if mentions(text, "variables") else ""
        self._of_object = compile_fingerprint(text, "object")
        self._of_old_object = compile_fingerprint(text, "oldObject")
        self._of_request = compile_fingerprint(text, "request", {"namespaceObject": "namespace"})

    def aims(self, trigger: CelVariables, memo: Memo) -> Aims:
        if self.expression is None:
            return Aims(None, self._listed)
        key = (
            self._of_object(trigger["object"]),
            self._of_old_object(trigger["oldObject"]),
            self._of_request(trigger["request"]),
        )
        if key not in memo:
            try:
                refs = _refs(self.expression.evaluate(trigger))
            except EvaluationError as error:
                return Aims(None, problems=[f"failed to evaluate the target expression: {error}"])
            memo[key] = self._aims_at(refs)
        aims: Aims = memo[key]
        return aims

    def _compile(self, field: Field, **replaced: Any) -> Constraints:
        written = {key: value for key, value in field.mapping().items() if key != "expression"}
        return Constraints(
            Field(written | replaced, field.path),
            policy_namespace=self._policy_namespace,
            operation=None,
        )

    def _aims_at_kinds(self, source: Field) -> Iterator[Aim]:
        for subresource, rules in _by_subresource(source["resourceRules"].elements()).items():
            listed = self._compile(source, resourceRules=rules)
            admits = partial(_selected_by_all, (listed, self._narrowing))
            for kinds in listed.kinds():
                yield Aim(kinds, self._policy_namespace, subresource=subresource, admits=admits)

    def _aims_at(self, refs: list[Ref]) -> Aims:
        near = [ref for ref in refs if self._policy_namespace in ("", ref.namespace)]
        aims = list(map(self._aim_at, near))
        strays = [f"a policy in namespace {self._policy_namespace} can patch only that namespace"]
        return Aims(frozenset(near), aims, strays if len(near) < len(refs) else ())

    def _aim_at(self, ref: Ref) -> Aim:
        return Aim(
            _kind(ref.api_version, ref.kind),
            ref.namespace,
            ref.name,
            admits=lambda target: target.ref == ref and self._constraints.selects(target),
        )


def _join_names(join: Join, environment: Environment, target: Subject) -> Names:
    return join.target_names({"object": environment.scope(target)["object"]})


def _selected_by_all(constraints: tuple[Constraints, ...], target: Subject) -> bool:
    return all(each.selects(target) for each in constraints)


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
