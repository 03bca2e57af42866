"""One entry of a rule's `targets`."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from backscan.cluster.builtin import builtin_types
from backscan.engine.classic.conditions import compile_guard
from backscan.engine.classic.context import compile_context
from backscan.engine.classic.kinds import parse_kind
from backscan.engine.classic.scope import Scope
from backscan.engine.classic.variables import VARIABLE, compile_template
from backscan.errors import EvaluationError, PolicyError
from backscan.fields import Field
from backscan.objects import Json, labels_of
from backscan.policies.compiled import KindSelector, Subject
from backscan.policies.mutation_rule import Aim, Label
from backscan.values.selectors import compile_selector
from backscan.values.wildcards import has_wildcard, wildcard_match

_TEXTS = ("apiVersion", "kind", "namespace", "name")


class TargetEntry:
    def __init__(self, field: Field, policy_namespace: str) -> None:
        field.only(*_TEXTS, "selector", "uid", "context", "preconditions")
        field["kind"].required()
        written: Json = {name: field[name].text() for name in _TEXTS}
        self._is_named = bool(written["name"])
        if policy_namespace:
            written["namespace"] = policy_namespace
        selector = field["selector"]
        if compile_template(selector).constant:
            compile_selector(selector)
        self._render = compile_template(
            Field(written | {"selector": selector.value}, field.path)
        ).render
        self.context = compile_context(field["context"], policy_namespace)
        self.preconditions = compile_guard(field["preconditions"])
        self.per_target = [field["context"].value, field["preconditions"].value]
        api_version, kind = (VARIABLE.sub("*", written[name]) for name in ("apiVersion", "kind"))
        self.kinds = _kinds(api_version, kind)[0]

    def resolve(self, scope: Scope) -> Json:
        """The entry without variables. A failed look-up must not pass for "any"."""
        resolved: Json = self._render(scope)
        for name in _TEXTS:
            if not isinstance(resolved[name], str):
                raise EvaluationError(f"its {name} is not a string")
        if self._is_named and not resolved["name"]:
            raise EvaluationError("its name came out empty; use * to mean every name")
        return resolved

    def aim(self, resolved: Json, entry: int) -> Aim:
        namespace, name = resolved["namespace"], resolved["name"]
        kinds, subresource = _kinds(resolved["apiVersion"], resolved["kind"])
        aim = Aim(kinds, namespace, name, entry, subresource)
        if namespace and name and not has_wildcard(namespace + name):
            return aim._replace(required=True)
        if not (selector := resolved["selector"]):
            return aim
        return aim._replace(admits=_having_labels(selector), labels=_needed_labels(selector))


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
