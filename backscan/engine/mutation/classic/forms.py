"""What a `mutate` block or a `foreach` entry does to one object."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from backscan.cluster.shapes import Shape
from backscan.engine.classic.anchors import Anchor
from backscan.engine.classic.loops import Loop
from backscan.engine.classic.scope import Scope
from backscan.engine.classic.variables import VARIABLE, as_text, compile_template, explained
from backscan.engine.mutation.classic.element_indexes import (
    Iteration,
    Snapshot,
    relocated,
    with_marked_indexes,
)
from backscan.engine.mutation.patches.anchors import MUTATION_ANCHORS, anchors_in, resolve_anchors
from backscan.engine.mutation.patches.effects import Effects
from backscan.engine.mutation.patches.operations import (
    JSON_6902,
    LEGACY_PATCHES,
    Leniency,
    apply_operations,
    problem_with,
)
from backscan.engine.mutation.patches.strategic import strategic_merge
from backscan.errors import EvaluationError, InputError
from backscan.fields import Field
from backscan.files.yaml_text import parse_yaml
from backscan.objects import Json
from backscan.policies.compiled import Caution


class Patching(NamedTuple):
    """One rule's work on one object."""

    shape: Shape | None
    effects: Effects
    # The object as the rule found it, and as `request.object` has it by now.
    start: Snapshot
    requested: Snapshot
    # One for each loop that has been entered, outermost first.
    iterations: tuple[Iteration, ...] = ()

    @classmethod
    def of(cls, resource: Json, shape: Shape | None) -> "Patching":
        effects = Effects()
        start = Snapshot(resource, effects.shifts)
        return cls(shape, effects, start, start)

    def read_by(self, expression: str) -> Snapshot:
        """The state of the object that a loop's list comes from."""
        if "request.object" in expression:
            return self.requested
        return self.iterations[-1].snapshot if self.iterations else self.start


# Raises EvaluationError.
Patch = Callable[[Scope, Json, Patching], Json]

# In order of precedence.
FORMS = ("foreach", "patchStrategicMerge", "patchesJson6902", "overlay", "patches")
_MERGES = ("patchStrategicMerge", "overlay")
_SUBSTITUTION_FAILED = "variable substitution failed"
_PATCH_FAILED = "failed to patch resource"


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
        if form == "patches":
            return _operations(field, lambda listed: listed, LEGACY_PATCHES, depth)
        field.text()
        return _operations(field, lambda text: _parsed(as_text(text)), JSON_6902, depth)

    def _merge(self, field: Field) -> Patch:
        is_variable = isinstance(field.value, str) and VARIABLE.fullmatch(field.value)
        if not is_variable and set(anchors_in(field.mapping())).difference(MUTATION_ANCHORS):
            marks = ", ".join(f"{each.value}()" for each in Anchor if each not in MUTATION_ANCHORS)
            self.cautions.append(Caution(field.path, f"keys with {marks} are left out of a patch"))

        render = compile_template(field).render

        def merge(scope: Scope, resource: Json, patching: Patching) -> Any:
            with stage(_SUBSTITUTION_FAILED):
                patch = render(scope)
            with stage(_PATCH_FAILED):
                if not isinstance(patch, dict):
                    raise EvaluationError("the patch must be a mapping")
                resolved = resolve_anchors(patch, resource, patching.shape)
                return strategic_merge(resource, resolved, patching.shape, patching.effects)

        return merge

    def _entries(self, loops: list[Patch]) -> Patch:
        def patch(scope: Scope, resource: Json, patching: Patching) -> Json:
            for loop in loops:
                before, resource = resource, loop(scope, resource, patching)
                # As in Kyverno, `target` stays as it was loaded.
                if resource is not before and not self._has_targets:
                    scope = scope.bind({"request": scope["request"] | {"object": resource}})
                    patching = patching._replace(
                        requested=Snapshot(resource, patching.effects.shifts)
                    )
            return resource

        return patch

    def _loop(self, field: Field, depth: int) -> Patch:
        field.only("list", "order", "context", "preconditions", *FORMS)
        loop, body = Loop(field, depth, self._policy_namespace), self.compile(field, depth + 1)
        # A merge puts each new element first, so going backwards keeps the list's order.
        merges = any(field[form].present for form in _MERGES)
        usual = "Descending" if merges else "Ascending"
        backwards = field["order"].choice("Ascending", "Descending", default=usual) == "Descending"

        expression = field["list"].text()

        def patch(scope: Scope, resource: Json, patching: Patching) -> Json:
            with stage(f"failed to evaluate list {expression}"):
                listed = loop.elements(scope)
            elements = [pair for pair in enumerate(listed) if pair[1] is not None]
            snapshot, scope = patching.read_by(expression), loop.start(scope)
            for index, element in reversed(elements) if backwards else elements:
                inner = loop.enter(scope, index, element)
                with stage(f"failed to evaluate mutate.foreach[{index}].preconditions"):
                    holds = loop.preconditions(inner).holds
                if holds:
                    entered = (*patching.iterations, Iteration(snapshot, expression, listed, index))
                    resource = body(inner, resource, patching._replace(iterations=entered))
            return resource

        return patch


def _given_forms(owner: Field) -> list[str]:
    return [form for form in FORMS if owner[form].value not in (None, "", [])]


def _empty(_scope: Scope, _resource: Json, _patching: Patching) -> Json:
    raise EvaluationError(f"empty mutate rule: give it one of {', '.join(FORMS)}")


def _operations(field: Field, parse: Callable[[Any], Any], leniency: Leniency, depth: int) -> Patch:
    _check_constant(field, parse)
    render = compile_template(field).render
    marked = with_marked_indexes(field.value, depth - 1) if depth else field.value
    render_marked = None if marked == field.value else compile_template(Field(marked)).render

    def patch(scope: Scope, resource: Json, patching: Patching) -> Json:
        with stage(_SUBSTITUTION_FAILED):
            rendered = render(scope)
        with stage(_PATCH_FAILED):
            operations = parse(rendered)
            if render_marked and not problem_with(operations):
                operations = relocated(operations, parse(render_marked(scope)), patching.iterations)
            return apply_operations(resource, operations, leniency, patching.effects)

    return patch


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
