"""One entry of a rule's `targets`."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from backscan.cluster.builtin import builtin_types
from backscan.engine.classic.conditions import compile_guard
from backscan.engine.classic.context import compile_context
from backscan.engine.classic.kinds import parse_kind
from backscan.engine.classic.scope import Scope
from backscan.engine.classic.variables import VARIABLE, compile_template
from backscan.engine.mutation.classic.joins import join_in
from backscan.errors import EvaluationError, PolicyError
from backscan.fields import Field
from backscan.objects import Json, dig, labels_of
from backscan.policies.compiled import KindSelector, Subject
from backscan.policies.mutation_rule import Aim, Label
from backscan.values.selectors import compile_selector
from backscan.values.wildcards import has_wildcard, wildcard_match

_TEXTS = ("apiVersion", "kind", "namespace", "name", "uid")


class TargetEntry:
    def __init__(self, field: Field, policy_namespace: str) -> None:
        field.only(*_TEXTS, "selector", "context", "preconditions")
        field["kind"].required()
        written: Json = {name: field[name].text() for name in _TEXTS}
        self._given = [name for name in _TEXTS if written[name]]
        if policy_namespace:
            written["namespace"] = policy_namespace
        selector = field["selector"]
        self._has_variable_selector = not compile_template(selector).constant
        if not self._has_variable_selector:
            compile_selector(selector)
        self._render = compile_template(
            Field(written | {"selector": selector.value}, field.path)
        ).render
        self.context = compile_context(field["context"], policy_namespace)
        self.preconditions = compile_guard(field["preconditions"])
        own_names = {each["name"].text().partition(".")[0] for each in field["context"].elements()}
        is_shadowed = bool(own_names & {"request", "target"})
        self.join = None if is_shadowed else join_in(field["preconditions"].value)
        self.per_target = [field["context"].value, field["preconditions"].value]
        api_version, kind = (VARIABLE.sub("*", written[name]) for name in ("apiVersion", "kind"))
        self.kinds = _kinds(api_version, kind)[0]

    def resolve(self, scope: Scope) -> Json:
        """The entry without variables. A failed look-up must not pass for "any"."""
        resolved: Json = self._render(scope)
        for name in _TEXTS:
            if not isinstance(resolved[name], str):
                raise EvaluationError(f"its {name} is not a string")
        for name in self._given:
            if not resolved[name] and not (name == "namespace" and _is_cluster_scoped(resolved)):
                hint = f"; use * to mean every {name}" if name in ("namespace", "name") else ""
                raise EvaluationError(f"its {name} came out empty{hint}")
        if self._has_variable_selector and lacks_terms(resolved["selector"]):
            raise EvaluationError("its selector came out empty; leave it out to mean every object")
        return resolved

    def aim(self, resolved: Json, entry: int) -> Aim:
        namespace, name = resolved["namespace"], resolved["name"]
        kinds, subresource = _kinds(resolved["apiVersion"], resolved["kind"])
        aim = Aim(kinds, namespace, name, entry, subresource)
        if self.join and not subresource:
            aim = aim._replace(join_names=self.join.target_names)
        if namespace and name and not has_wildcard(namespace + name):
            aim = aim._replace(required=True)
        elif selector := resolved["selector"]:
            aim = aim._replace(admits=_having_labels(selector), labels=_needed_labels(selector))
        if uid := resolved["uid"]:
            return aim._replace(admits=partial(_has_uid, uid, aim.admits))
        return aim


def _is_cluster_scoped(resolved: Json) -> bool:
    kinds = _kinds(resolved["apiVersion"], resolved["kind"])[0]
    return {each.namespaced for each in builtin_types() if kinds.matches(each)} == {False}


def lacks_terms(selector: Any) -> bool:
    """A part that is null was a variable's, and the rest alone would select too much."""
    if not isinstance(selector, dict):
        return not selector
    return None in selector.values() or not any(selector.values())


def _has_uid(uid: str, admits: Callable[[Subject], bool] | None, target: Subject) -> bool:
    return dig(target.resource, "metadata", "uid") == uid and (not admits or admits(target))


@lru_cache(maxsize=1024)
def _kinds(api_version: str, kind: str) -> tuple[KindSelector, str]:
    text = f"{api_version}/{kind}" if api_version else kind
    pattern = parse_kind(text)
    # Kyverno reads `v1` as any group's. A write to a core kind must not stray to a namesake.
    is_core = api_version == "v1" and any(
        not each.group and wildcard_match(pattern.kind, each.kind) for each in builtin_types()
    )
    group = "" if is_core else pattern.group
    selector = KindSelector(text, pattern._replace(group=group, subresource="").matches)
    return selector, pattern.subresource


def _having_labels(selector: Any) -> Callable[[Subject], bool]:
    try:
        selects = compile_selector(Field(selector, "selector"))
    except PolicyError as error:
        raise EvaluationError(str(error)) from None
    return lambda target: selects(labels_of(target.resource))


def _needed_labels(selector: Json) -> list[list[Label]]:
    needed: list[list[Label]] = [[pair] for pair in (selector.get("matchLabels") or {}).items()]
    for each in selector.get("matchExpressions") or ():
        if each["operator"] == "In":
            needed.append([(each["key"], value) for value in each["values"]])
        elif each["operator"] == "Exists":
            needed.append([(each["key"], None)])
    return needed
