"""A `mutate` rule as a MutatingPolicy.

A patch of lists becomes a JSONPatch: an ApplyConfiguration refuses atomic ones, and orders new
elements differently.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from backscan.cluster.builtin import builtin_shape, builtin_types, custom_shape
from backscan.cluster.shapes import Shape
from backscan.convert.declined import DeclinedError, at
from backscan.convert.expressions.field_types import WHOLE, pod_template_type
from backscan.convert.expressions.scope import Scope
from backscan.convert.expressions.syntax import EMPTY_LIST, TRUE, Cel, choice, literal
from backscan.convert.expressions.values import Value
from backscan.convert.patches.apply_configuration import configuration
from backscan.convert.patches.json_patch import json_patch, operations_in
from backscan.convert.patches.operations import Place, in_sequence
from backscan.convert.patches.strategic import Merge
from backscan.convert.request import Request
from backscan.convert.rules.drafts import Draft, begun, for_operations
from backscan.convert.rules.loops import entered
from backscan.convert.source import Source
from backscan.engine.classic.anchors import CONDITIONS, split_anchor
from backscan.engine.pod_templates import OWN_METADATA
from backscan.fields import Field

_PLAIN_LIST = re.compile(r"request\.object((?:\.\w+)+)(\[\]|\s*\|\|\s*`\[\]`)?")
_OWN_NAME = re.compile(r"\{\{\s*element\.name\s*\}\}")
_OWN_ELEMENT = "a loop is converted only where each patch is for the loop's own element"


def mutating_policies(source: Source) -> list[Draft]:
    mutate = source.rule["mutate"]
    if mutate["targets"].elements():
        problem = "a MutatingPolicy finds its targets, and reads its trigger, in other ways"
        raise DeclinedError(problem, mutate["targets"])
    _refuse_dependence(source)
    operations = [each for each in source.operations(("CREATE", "UPDATE")) if each != "DELETE"]
    return [for_operations(source, operations or ["DELETE"], _draft)]


def _draft(request: Request) -> Draft:
    source, mutate = request.source, request.source.rule["mutate"]
    draft, scope, applies = begun(request)
    root = Place(request.own_object)
    if source.controllers:
        pointer = request.by_kind(lambda path: literal("".join(f"/{key}" for key in path)))
        template = Value(request.template(), pod_template_type())
        root = Place(template, (request.variables.named("podPath", pointer),))
    patcher = _Patcher(source, root)
    if entries := mutate["foreach"].elements():
        if len({each["list"].text().removesuffix("[]") for each in entries}) < len(entries):
            raise DeclinedError("two loops patch one list; join them", mutate["foreach"])
        operations = in_sequence(patcher.loop(each, scope) for each in entries)
    else:
        operations = patcher.patch(mutate, scope)
    expression = {"expression": choice(applies, operations, EMPTY_LIST).text}
    off = {} if source.spec["admission"].flag(True) else {"admission": {"enabled": False}}
    draft.kind = "MutatingPolicy"
    draft.body = {"evaluation": off} if off else {}
    mutation = {"patchType": "JSONPatch", "jsonPatch": expression}
    if applies == TRUE and (merged := patcher.configuration(mutate, scope)):
        expression = {"expression": merged.text}
        mutation = {"patchType": "ApplyConfiguration", "applyConfiguration": expression}
    draft.body["mutations"] = [mutation]
    return draft


class _Patcher:
    def __init__(self, source: Source, root: Place) -> None:
        self._root, self._has_controllers = root, bool(source.controllers)
        kinds = {each.pattern.kind for each in source.written_kinds}
        shapes = [builtin_shape(each) for each in builtin_types() if {each.kind} == kinds]
        self._shape = shapes[0] if shapes else custom_shape(None)
        self._knows_lists = bool(shapes)

    def patch(self, owner: Field, scope: Scope) -> Cel:
        form = _form_of(owner)
        with at(form):
            if isinstance(form.value, str):
                return json_patch(operations_in(form.text()), self._root, scope)
            names = {split_anchor(key)[1] for key in form["metadata"].mapping()}
            if self._has_controllers and not names.isdisjoint(OWN_METADATA):
                raise DeclinedError("autogen splits this patch; make the name a precondition")
            merge = Merge(scope, knows_lists=self._knows_lists)
            found = merge.mapping(form.mapping(), self._root, self._shape)
            return choice(found.holds, found.operations, EMPTY_LIST)

    def configuration(self, mutate: Field, scope: Scope) -> Cel | None:
        """An ApplyConfiguration cannot choose its place by the kind, or know a custom kind's."""
        patch = mutate["patchStrategicMerge"].value
        is_known = self._knows_lists or (isinstance(patch, dict) and patch.keys() == {"metadata"})
        if self._has_controllers or mutate["foreach"].value or not is_known:
            return None
        return configuration(patch, self._root.value, self._shape, scope)

    def loop(self, entry: Field, scope: Scope) -> Cel:
        if not (listed := _PLAIN_LIST.fullmatch(entry["list"].text().strip())):
            raise DeclinedError(
                "only a loop over one of the object's lists is converted", entry["list"]
            )
        steps, form = listed[1].split(".")[1:], _form_of(entry)
        place, shape = self._root, self._shape
        for step in steps:
            place, shape = place.child(step), (shape and shape.child(step)) or Shape()
        if not listed[2]:
            # An absent list is an error.
            place = place._replace(value=place.value.there())

        def patched(element: Place, index: Value) -> tuple[Cel, Cel]:
            inner, holds = entered(entry, scope, element.value, 0, replace(index, type=WHOLE))
            if isinstance(form.value, str):
                return holds, json_patch(list(_inside(form.text(), steps)), element, inner)
            merge = Merge(inner, knows_lists=self._knows_lists)
            found = merge.element(_own_element(form.value, steps), element, shape or Shape())
            return choice(holds, found.holds, literal(False)), found.operations

        with at(form):
            return place.each_element(patched)


def _form_of(owner: Field) -> Field:
    merge, operations = owner["patchStrategicMerge"], owner["patchesJson6902"]
    if owner["foreach"].value or not (isinstance(merge.value, dict) or operations.value):
        problem = (
            "only a patchStrategicMerge or patchesJson6902, alone or in one loop, is converted"
        )
        raise DeclinedError(problem, owner)
    return merge if merge.value else operations


def _inside(text: str, steps: list[str]) -> Iterator[dict[str, Any]]:
    """The operations, with their paths starting at the element."""
    start = re.compile(rf"/{'/'.join(steps)}/\{{\{{\s*elementIndex0?\s*\}}\}}(?=/)")
    for each in operations_in(text):
        if not (found := start.match(each["path"])):
            raise DeclinedError(_OWN_ELEMENT)
        yield each | {"path": each["path"][found.end() :]}


def _own_element(patch: Any, steps: list[str]) -> dict[str, Any]:
    for step in steps:
        patch = patch[step] if isinstance(patch, dict) and patch.keys() == {step} else None
    element = patch[0] if isinstance(patch, list) and len(patch) == 1 else None
    for key in ("name", "(name)") if isinstance(element, dict) else ():
        if isinstance(element, dict) and _OWN_NAME.fullmatch(str(element.get(key))):
            return {name: each for name, each in element.items() if name != key}
    raise DeclinedError(_OWN_ELEMENT)


def _refuse_dependence(source: Source) -> None:
    """A policy's rules run in order, and CEL policies in none that Kyverno promises."""
    own = {each.resource for each in source.written_kinds}
    for other in source.spec["rules"].elements():
        if other.path == source.rule.path or not other["mutate"].value:
            continue
        theirs = {
            each.resource for each in Source(source.policy, other, source.known).written_kinds
        }
        if own.isdisjoint(theirs) and "*" not in own | theirs:
            continue
        text = str([value for key, value in source.rule.mapping().items() if key != "name"])
        for field in _written_fields(other["mutate"].value):
            if re.search(rf"(?<![\w-]){re.escape(field)}(?![\w-])", text):
                raise DeclinedError(
                    f"it uses {field}, which rule {other['name'].text()} writes, and CEL policies "
                    "run in no fixed order; join the two rules"
                )


def _written_fields(part: Any) -> Iterator[str]:
    for key, inner in part.items() if isinstance(part, dict) else ():
        anchor, name = split_anchor(key)
        if key == "patchesJson6902":
            paths = re.findall(r"path\"?:\s*[\"']?([^\s\"',]+)", str(inner))
            yield from (
                re.sub(r"(/(-|\d+|\{\{\w+\}\}))+$", "", e).rpartition("/")[2].replace("~1", "/")
                for e in paths
            )
        elif anchor in CONDITIONS or key in ("name", "list", "order", "context", "preconditions"):
            continue
        elif isinstance(inner, list) and (key == "foreach" or re.search(r"\(|element", str(inner))):
            yield from (field for each in inner for field in _written_fields(each))
        else:
            yield from _written_fields(inner) if isinstance(inner, dict) else [name]
