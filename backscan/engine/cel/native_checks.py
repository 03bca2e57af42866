"""Validation the way Kubernetes does it, which native policies and classic CEL rules share."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from backscan.engine.cel.conditions import Conditions
from backscan.engine.cel.environment import CelVariables, Environment, Expression
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.languages.cel.dialects import Dialect
from backscan.objects import Json
from backscan.policies.compiled import Subject
from backscan.results import Outcome, Verdict

# Kubernetes falls back to the fixed message where a computed one is longer.
_MESSAGE_BYTES = 5 * 1024
_GRAVITY = {Outcome.SKIP: 0, Outcome.PASS: 1, Outcome.ERROR: 2, Outcome.FAIL: 3}


class _Check(NamedTuple):
    test: Expression
    wording: Expression | None
    failed: Verdict


class NativeChecks:
    """Conditions, then validations in order. `spec` has `variables` and `auditAnnotations`."""

    def __init__(
        self,
        spec: Field,
        *,
        conditions: Field,
        validations: Field,
        passed: Verdict,
        skipped: Verdict,
        default_message: str = "",
        ignore_failures: bool = False,
    ) -> None:
        self._environment = Environment(Dialect.KUBERNETES, spec["variables"])
        self.cautions = self._environment.cautions
        self._passed, self._skipped = passed, skipped
        self._ignore_failures = ignore_failures
        self._conditions = Conditions(conditions, self._environment)
        self._checks = [self._check(each, default_message) for each in validations.elements()]
        self.plain_message = sole_message([check.failed for check in self._checks])
        # They go to the API server's audit log, not to reports, so only their syntax matters.
        for annotation in spec["auditAnnotations"].elements():
            self._environment.compile(annotation["valueExpression"])

    def verdict(self, subject: Subject, params: Json | None = None) -> Verdict:
        """Raises EvaluationError, worded as Kubernetes words it."""
        if self._conditions and not self._applies(subject, params):
            return self._skipped
        scope = self._environment.scope(subject)
        scope["params"] = params
        for check in self._checks:
            if not check.test.holds(scope):
                return _failure(check, scope)
        return self._passed

    def _applies(self, subject: Subject, params: Json | None) -> bool:
        scope = self._environment.scope(subject)
        # Kubernetes tests conditions before it fetches the namespace.
        scope.update(params=params, namespaceObject=None)
        return self._conditions.hold(scope, ignore_failures=self._ignore_failures)

    def _check(self, field: Field, default_message: str) -> _Check:
        test = self._environment.compile(field["expression"])
        wording = field["messageExpression"]
        message = (field["message"].text() or default_message).strip()
        message = message or f"failed expression: {test.program.text.strip()}"
        return _Check(
            test,
            self._environment.compile(wording) if wording.text() else None,
            Verdict(self._passed.rule, Outcome.FAIL, message),
        )


def gravest(verdicts: Sequence[Verdict]) -> Verdict:
    """An object has one result, so no binding or parameter may hide a graver one."""
    return max(verdicts, key=lambda verdict: _GRAVITY[verdict.outcome])


def sole_message(failures: Sequence[Verdict]) -> str:
    """Words that hold whichever validation failed."""
    messages = list(dict.fromkeys(failure.message for failure in failures))
    return "one of these applies: " + " | ".join(messages) if messages[1:] else "".join(messages)


def _failure(check: _Check, scope: CelVariables) -> Verdict:
    if check.wording:
        with suppress(EvaluationError):
            value = check.wording.evaluate(scope)
            message = value.strip() if isinstance(value, str) else ""
            size = len(message.encode(errors="replace"))
            if 0 < size <= _MESSAGE_BYTES and "\n" not in message:
                return check.failed._replace(message=message)
    return check.failed
