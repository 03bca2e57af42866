"""`validate.foreach`: a check for each element of some lists, to any depth.

Any element that fails decides. Otherwise any error does, in an element or in a list.
"""

from typing import Any

from backscan.engine.classic.checks import CHECKS, Check
from backscan.engine.classic.conditions import unconditional
from backscan.engine.classic.loops import Loop
from backscan.engine.classic.scope import Scope
from backscan.engine.classic.shortcuts import Shortcut, compile_shortcut
from backscan.engine.classic.variables import compile_template, explained
from backscan.engine.classic.violations import with_violations_of
from backscan.engine.classic.wording import Wording
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.objects import Json
from backscan.results import Outcome, Verdict

FORMS = (*CHECKS, "foreach")


def compile_check(field: Field, wording: Wording, policy_namespace: str, depth: int = 0) -> Check:
    """Reads a rule's `validate`, or one entry of a `foreach`."""
    for form, compile_form in CHECKS.items():
        if field[form].present:
            return compile_form(field[form], wording)
    if not field["foreach"].elements():
        raise field.error("checks nothing", f"add one of {', '.join(FORMS)}")
    entries = [
        _Entry(each, wording, policy_namespace, depth) for each in field["foreach"].elements()
    ]
    passed = wording.verdict(Outcome.PASS, "rule passed")

    def check(scope: Scope, target: Json) -> Verdict | None:
        applied = False
        failures: list[Verdict] = []
        errors: list[EvaluationError] = []
        for entry in entries:
            applied |= entry.run(scope, target, failures, errors)
            if failures and not failures[-1].properties:
                break
        if not failures:
            if errors:
                raise errors[0]
            return passed if applied else None
        first = with_violations_of(failures)
        return first._replace(message=f"validation failure: {first.message}")

    return check


class _Entry:
    def __init__(self, field: Field, wording: Wording, policy_namespace: str, depth: int) -> None:
        # Kyverno's schema does not reach into nested loops, so real ones have stray fields.
        if depth == 0:
            field.only("list", "elementScope", "context", "preconditions", *FORMS)
        self._loop = Loop(field, depth, policy_namespace)
        self._list = field["list"].text()
        self._check = compile_check(field, wording, policy_namespace, depth + 1)
        self._scoped = field["elementScope"].flag(default=True)
        self._needs_mappings = field["elementScope"].flag()
        # Most elements fit a pattern that has no variables, and then need no scope of their own.
        self._shortcut: Shortcut | None = None
        pattern = compile_template(field["pattern"]).value
        is_plain = self._loop.preconditions is unconditional and not field["deny"].present
        if is_plain and self._scoped and isinstance(pattern, dict):
            self._shortcut = compile_shortcut(pattern)

    def run(
        self, scope: Scope, target: Json, failures: list[Verdict], errors: list[EvaluationError]
    ) -> bool:
        """Whether any element passed. A failed pattern goes on, to list the other violations."""
        try:
            elements = self._loop.elements_if_any(scope)
        except EvaluationError as error:
            errors.append(explained(f"failed to evaluate list {self._list}", error))
            return False
        if not elements:
            return False
        applied, shortcut, scope = False, self._shortcut, self._loop.start(scope)
        for index, element in enumerate(elements):
            if element is None:
                continue
            if shortcut and shortcut(element):
                applied = True
                continue
            try:
                verdict = self._verdict(scope, target, index, element)
            except EvaluationError as error:
                errors.append(explained("validation failure", error))
                continue
            if verdict is None:
                continue
            if verdict.outcome is Outcome.PASS:
                applied = True
            elif verdict.outcome is Outcome.FAIL:
                failures.append(verdict)
                if not verdict.properties:
                    break
        return applied

    def _verdict(self, scope: Scope, target: Json, index: int, element: Any) -> Verdict | None:
        if self._needs_mappings and type(element) is not dict:
            raise EvaluationError("failed to process foreach: elementScope needs maps")
        loop = self._loop
        scope = loop.enter(scope, index, element)
        if loop.preconditions is not unconditional:
            try:
                if not loop.preconditions(scope).holds:
                    return None
            except EvaluationError as error:
                raise explained("failed to evaluate preconditions", error) from None
        return self._check(scope, element if self._scoped and type(element) is dict else target)
