"""What a `mutate` block or a `foreach` entry does to one object."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from backscan.cluster.shapes import Shape
from backscan.engine.classic.anchors import Anchor
from backscan.engine.classic.loops import Loop
from backscan.engine.classic.scope import Scope
from backscan.engine.classic.variables import VARIABLE, as_text, compile_template, explained
from backscan.engine.mutation.patches.anchors import MUTATION_ANCHORS, anchors_in, resolve_anchors
from backscan.engine.mutation.patches.operations import (
    JSON_6902,
    LEGACY_PATCHES,
    apply_operations,
    problem_with,
)
from backscan.engine.mutation.patches.strategic import strategic_merge
from backscan.errors import EvaluationError, InputError
from backscan.fields import Field
from backscan.files.yaml_text import parse_yaml
from backscan.objects import Json
from backscan.policies.compiled import Caution

# Raises EvaluationError.
Patch = Callable[[Scope, Json, Shape | None], Json]

# In order of precedence.
FORMS = ("foreach", "patchStrategicMerge", "patchesJson6902", "overlay", "patches")
_MERGES = ("patchStrategicMerge", "overlay")


@contextmanager
def stage(failure: str) -> Iterator[None]:
    try:
        yield
    except EvaluationError as error:
        raise explained(failure, error) from None


class Forms:
    """Compiles one rule's patches, and gathers their cautions."""

    def __init__(self, policy_namespace: str, *, has_targets: bool) -> None:
        self.cautions: list[Caution] = []
        self._policy_namespace = policy_namespace
        self._has_targets = has_targets

    def compile(self, owner: Field, depth: int = 0) -> Patch:
        given = _given_forms(owner)
        if not given:
            self.cautions.append(Caution(owner.path, f"has none of {', '.join(FORMS)}"))
            return _empty
        form, field = given[0], owner[given[0]]
        self.cautions += (
            Caution(owner[each].path, f"is ignored: {form} wins") for each in given[1:]
        )
        if form == "foreach":
            return self._entries([self._loop(each, depth) for each in field.elements()])
        if form in _MERGES:
            return self._merge(field)
        return _legacy_patches(field) if form == "patches" else _json_patch(field)

    def _merge(self, field: Field) -> Patch:
        is_variable = isinstance(field.value, str) and VARIABLE.fullmatch(field.value)
        if not is_variable and set(anchors_in(field.mapping())).difference(MUTATION_ANCHORS):
            marks = ", ".join(f"{each.value}()" for each in Anchor if each not in MUTATION_ANCHORS)
            self.cautions.append(Caution(field.path, f"keys with {marks} are left out of a patch"))

        def merge(patch: Any, resource: Json, shape: Shape | None) -> Any:
            if not isinstance(patch, dict):
                raise EvaluationError("the patch must be a mapping")
            return strategic_merge(resource, resolve_anchors(patch, resource, shape), shape)

        return _substituting(field, merge)

    def _entries(self, loops: list[Patch]) -> Patch:
        def patch(scope: Scope, resource: Json, shape: Shape | None) -> Json:
            for loop in loops:
                before, resource = resource, loop(scope, resource, shape)
                # As in Kyverno, `target` stays as it was loaded.
                if resource is not before and not self._has_targets:
                    scope = scope.bind({"request": scope["request"] | {"object": resource}})
            return resource

        return patch

    def _loop(self, field: Field, depth: int) -> Patch:
        field.only("list", "order", "context", "preconditions", *FORMS)
        loop, body = Loop(field, depth, self._policy_namespace), self.compile(field, depth + 1)
        # A merge puts each new element first, so going backwards keeps the list's order.
        merges = any(field[form].present for form in _MERGES)
        usual = "Descending" if merges else "Ascending"
        backwards = field["order"].choice("Ascending", "Descending", default=usual) == "Descending"

        def patch(scope: Scope, resource: Json, shape: Shape | None) -> Json:
            with stage(f"failed to evaluate list {field['list'].value}"):
                elements = [pair for pair in enumerate(loop.elements(scope)) if pair[1] is not None]
            for index, element in reversed(elements) if backwards else elements:
                inner = loop.enter(scope, index, element)
                with stage(f"failed to evaluate mutate.foreach[{index}].preconditions"):
                    holds = loop.preconditions(inner).holds
                if holds:
                    resource = body(inner, resource, shape)
            return resource

        return patch


def _given_forms(owner: Field) -> list[str]:
    return [form for form in FORMS if owner[form].value not in (None, "", [])]


def _empty(_scope: Scope, _resource: Json, _shape: Shape | None) -> Json:
    raise EvaluationError(f"empty mutate rule: give it one of {', '.join(FORMS)}")


def _substituting(field: Field, apply: Callable[[Any, Json, Shape | None], Json]) -> Patch:
    render = compile_template(field).render

    def patch(scope: Scope, resource: Json, shape: Shape | None) -> Json:
        with stage("variable substitution failed"):
            rendered = render(scope)
        with stage("failed to patch resource"):
            return apply(rendered, resource, shape)

    return patch


def _legacy_patches(field: Field) -> Patch:
    _check_constant(field, lambda operations: operations)
    return _substituting(
        field, lambda patch, resource, _: apply_operations(resource, patch, LEGACY_PATCHES)
    )


def _json_patch(field: Field) -> Patch:
    field.text()
    _check_constant(field, _parsed)
    return _substituting(
        field,
        lambda text, resource, _: apply_operations(resource, _parsed(as_text(text)), JSON_6902),
    )


def _check_constant(field: Field, parse: Callable[[Any], Any]) -> None:
    template = compile_template(field)
    try:
        problem = problem_with(parse(template.value)) if template.constant else ""
    except EvaluationError as error:
        problem = str(error)
    if problem:
        raise field.error(problem)


@lru_cache(maxsize=256)
def _parsed(text: str) -> Any:
    try:
        documents = parse_yaml(text)
    except InputError as error:
        raise EvaluationError(f"the patch {error.problem}") from None
    return documents[0] if documents else []
