"""Validation the way a ValidatingPolicy does it."""

from typing import NamedTuple

from backscan.engine.cel.conditions import Conditions, ignores_failures
from backscan.engine.cel.environment import CelVariables, Environment, Expression
from backscan.engine.cel.native_checks import sole_message
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.languages.cel.dialects import Dialect
from backscan.objects import Json
from backscan.policies.compiled import Subject
from backscan.results import Outcome, Properties, Verdict

_PASSED = (Verdict("", Outcome.PASS, "success"),)
_SKIPPED = (Verdict("", Outcome.SKIP, "skip"),)


class _Check(NamedTuple):
    test: Expression
    wording: Expression | None
    stock_message: str
    failed: tuple[Verdict]


class KyvernoChecks:
    """Conditions, then validations in order: the first that is not true decides."""

    # For a subclass: the further names that it binds, and why the policy cannot be run.
    names: tuple[str, ...] = ()
    refusal = ""

    def __init__(self, spec: Field, policy_namespace: str, *, as_admission: bool) -> None:
        self._as_admission = as_admission
        self._environment = environment = Environment(
            Dialect.KYVERNO,
            spec["variables"],
            policy_namespace=policy_namespace,
            more_names=self.names,
        )
        self.cautions = environment.cautions
        self._ignore_failures = ignores_failures(spec)
        self._conditions = Conditions(spec["matchConditions"], environment) or None
        self._checks = [
            self._check(index, each) for index, each in enumerate(spec["validations"].elements())
        ]
        self._annotations = {
            each["key"].required().text(): environment.compile(each["valueExpression"])
            for each in spec["auditAnnotations"].elements()
        }
        self.plain_message = sole_message([check.failed[0] for check in self._checks])

    def judge(self, subject: Subject, allowances: Json | None = None) -> tuple[Verdict]:
        scope = self._environment.scope(subject)
        if allowances:
            scope["exceptions"] = allowances
        if self._as_admission:
            # Kyverno binds null on admission, and an empty map in the background.
            scope["oldObject"] = None
        conditions = self._conditions
        try:
            if conditions and not conditions.hold(scope, ignore_failures=self._ignore_failures):
                return _SKIPPED
            return self._validate(scope)
        except EvaluationError as error:
            return errored(error)
        finally:
            # `variables` refers back to its scope, and such cycles are costly to collect.
            scope.clear()

    def _validate(self, scope: CelVariables) -> tuple[Verdict]:
        for check in self._checks:
            if not check.test.holds(scope):
                return self._failure(check, scope)
        return _PASSED

    def _check(self, index: int, field: Field) -> _Check:
        wording = field["messageExpression"]
        stock = f"CEL expression validation failed at index {index}"
        return _Check(
            self._environment.compile(field["expression"]),
            self._environment.compile(wording) if wording.text() else None,
            stock,
            (Verdict("", Outcome.FAIL, field["message"].text() or stock),),
        )

    def _failure(self, check: _Check, scope: CelVariables) -> tuple[Verdict]:
        if not check.wording and not self._annotations:
            return check.failed
        message = _worded(check.wording, scope) if check.wording else check.failed[0].message
        return (Verdict("", Outcome.FAIL, message or check.stock_message, self._audit(scope)),)

    def _audit(self, scope: CelVariables) -> Properties:
        properties = []
        for key, expression in self._annotations.items():
            try:
                value = expression.evaluate(scope)
                if value is not None and not isinstance(value, str):
                    raise EvaluationError("it is not a string")
            except EvaluationError as error:
                problem = f"failed to evaluate auditAnnotation '{key}': {error}"
                raise EvaluationError(problem) from None
            if value:
                properties.append((key, value))
        return tuple(properties)


def errored(error: EvaluationError) -> tuple[Verdict]:
    return (Verdict("", Outcome.ERROR, f"failed to load context: {error}"),)


def _worded(wording: Expression, scope: CelVariables) -> str:
    try:
        message = wording.evaluate(scope)
    except EvaluationError as error:
        return f"failed to evaluate message expression: {error}"
    return message if isinstance(message, str) else "failed to convert message expression to string"
