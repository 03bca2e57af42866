"""The `mutations` of a CEL policy."""

from collections.abc import Callable
from typing import Any

from backscan.changes.diffs import differs
from backscan.engine.cel.conditions import Conditions
from backscan.engine.cel.environment import CelVariables, Environment, UndecidedError, old_object
from backscan.engine.mutation.cel.controllers import moved_operations
from backscan.engine.mutation.patches.apply_configuration import apply_configuration
from backscan.engine.mutation.patches.effects import Effects
from backscan.engine.mutation.patches.operations import CEL_JSON_PATCH, apply_operations
from backscan.errors import EvaluationError, UnsupportedError
from backscan.fields import Field
from backscan.languages.cel.export import to_json
from backscan.objects import Json
from backscan.policies.compiled import Subject
from backscan.policies.mutation_rule import Attempt
from backscan.results import Outcome, Verdict
from backscan.values.json_text import plain_number

SKIPPED = Verdict("", Outcome.SKIP, "skip")
SUCCEEDED = Verdict("", Outcome.PASS, "success")

_FIELDS = {"ApplyConfiguration": "applyConfiguration", "JSONPatch": "jsonPatch"}

_Patch = Callable[[Any, Subject, Effects], Json]


def conditions_hold(conditions: Conditions, scope: CelVariables, *, ignore_failures: bool) -> bool:
    """`failurePolicy: Ignore` excuses an expression, never a look-up that was not allowed."""
    try:
        return conditions.hold(scope)
    except EvaluationError as error:
        if not ignore_failures or isinstance(error, UnsupportedError | UndecidedError):
            raise
        return False


class Mutations:
    """`template_path` moves a Pod's patches into a controller's template."""

    def __init__(
        self,
        field: Field,
        environment: Environment,
        template_path: tuple[str, ...] = (),
        *,
        server_side: bool = False,
    ) -> None:
        self._environment = environment
        self._template_path = template_path
        self._server_side = server_side
        self._steps = [self._compile(each) for each in field.elements()]

    def scope(self, target: Subject, bindings: Json) -> CelVariables:
        """A mutating policy finds `oldObject` null on a CREATE; a validating one finds `{}`."""
        scope = self._environment.scope(target)
        scope.update({"oldObject": old_object()} | bindings)
        return scope

    def apply(self, target: Subject, bindings: Json) -> Attempt:
        """Each mutation, and each variable that it reads, sees the last one's output."""
        current, effects = target, Effects()
        for evaluate, patch in self._steps:
            try:
                value = _plain(to_json(evaluate(self.scope(current, bindings))))
                patched = patch(value, current, effects)
                current = Subject(patched, target.ref, target.type, target.lookups)
            except EvaluationError as error:
                raise EvaluationError(f"failed to evaluate policy: {error}") from None
        if not differs(target.resource, current.resource):
            return Attempt(SUCCEEDED, target.resource)
        return Attempt(SUCCEEDED, current.resource, effects.dropped)

    def _compile(self, field: Field) -> tuple[Callable[[CelVariables], Any], _Patch]:
        field.only("patchType", *_FIELDS.values())
        patch_type = field["patchType"].required().choice(*_FIELDS)
        expression = self._environment.compile(field[_FIELDS[patch_type]]["expression"])
        return expression.evaluate, self._patched if patch_type == "JSONPatch" else self._merged

    def _merged(self, configuration: Any, target: Subject, effects: Effects) -> Any:
        for key in reversed(self._template_path) if configuration else ():
            configuration = {key: configuration}
        shape = target.lookups.cluster.shape(target.type)
        return apply_configuration(
            target.resource, configuration, shape, effects, replaces_atomic=self._server_side
        )

    def _patched(self, operations: Any, target: Subject, effects: Effects) -> Json:
        if self._template_path:
            operations = moved_operations(operations, target.resource, self._template_path)
        return apply_operations(target.resource, operations, CEL_JSON_PATCH, effects)


def _plain(value: Any) -> Any:
    """An API server refuses `2.0` where it wants an integer."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return plain_number(value) if isinstance(value, float) else value
