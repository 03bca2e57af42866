"""The CEL parts of a classic policy."""

from backscan.engine.cel.conditions import Conditions
from backscan.engine.cel.environment import Environment, UndecidedError
from backscan.engine.cel.native_checks import NativeChecks, gravest
from backscan.engine.cel.params import ParamRef, Params
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.languages.cel.dialects import Dialect
from backscan.objects import Json
from backscan.policies.compiled import Subject
from backscan.results import Outcome, Verdict


class CelRule:
    """A rule's `validate.cel`, with its `celPreconditions`.

    `rule` is the whole rule, already rewritten if it is a generated one. Matching, `preconditions`
    and exceptions are the caller's.
    """

    def __init__(self, rule: Field, *, policy_namespace: str = "") -> None:
        self._name = rule["name"].text()
        cel = rule["validate"]["cel"]
        self._passed = Verdict(self._name, Outcome.PASS, f"Validation rule '{self._name}' passed.")
        self._checks = NativeChecks(
            cel,
            conditions=rule["celPreconditions"],
            validations=cel["expressions"],
            passed=self._passed,
            skipped=Verdict(self._name, Outcome.SKIP, "cel preconditions not met"),
            default_message=rule["validate"]["message"].text(),
        )
        self._params = None
        if cel["paramKind"].present or cel["paramRef"].present:
            kind, ref = cel["paramKind"].required(), ParamRef(cel["paramRef"].required())
            self._params = Params(
                kind, ref, policy_namespace=policy_namespace, name_must_exist=True
            )
        self.cautions = tuple(self._checks.cautions)
        self.plain_message = self._checks.plain_message

    def verdict(self, subject: Subject) -> Verdict:
        """Never raises EvaluationError: as in Kyverno, an expression that errs is a `fail`."""
        try:
            found = self._params.find(subject) if self._params else (None,)
        except EvaluationError as error:
            return Verdict(self._name, Outcome.ERROR, f"error in parameterized resource: {error}")
        return gravest([self._with_params(subject, each) for each in found] or [self._passed])

    def _with_params(self, subject: Subject, params: Json | None) -> Verdict:
        try:
            return self._checks.verdict(subject, params)
        except UndecidedError as error:
            return Verdict(self._name, Outcome.ERROR, str(error))
        except EvaluationError as error:
            return Verdict(self._name, Outcome.FAIL, str(error))


class WebhookConditions:
    """A policy's `spec.webhookConfiguration.matchConditions`."""

    def __init__(self, spec: Field) -> None:
        webhook = spec["webhookConfiguration"]
        self._environment = Environment(Dialect.KUBERNETES)
        self._conditions = Conditions(webhook["matchConditions"], self._environment)
        on_failure = webhook["failurePolicy"].text() or spec["failurePolicy"].text()
        self._ignore_failures = on_failure == "Ignore"
        self.cautions = tuple(self._environment.cautions)

    def hold(self, subject: Subject) -> bool:
        """Raises EvaluationError if none is false and one cannot be decided."""
        scope = self._environment.scope(subject)
        return self._conditions.hold(scope, ignore_failures=self._ignore_failures)
