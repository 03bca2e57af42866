"""The checks that stand alone or inside a loop: `deny`, `pattern` and `anyPattern`."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from backscan.engine.classic.conditions import compile_conditions
from backscan.engine.classic.misses import Miss
from backscan.engine.classic.patterns import Pattern, compile_pattern
from backscan.engine.classic.scope import Scope
from backscan.engine.classic.shortcuts import compile_shortcut
from backscan.engine.classic.variables import Template, compile_template, explained
from backscan.engine.classic.violations import violations
from backscan.engine.classic.wording import Wording
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.objects import Json
from backscan.results import Outcome, Verdict

# Takes the scope and what patterns are held against. Raises EvaluationError.
Check = Callable[[Scope, Json], Verdict | None]


def _deny(field: Field, wording: Wording) -> Check:
    denies = compile_conditions(field.only("conditions")["conditions"])

    def check(scope: Scope, _: Json) -> Verdict:
        try:
            decision = denies(scope)
        except EvaluationError as error:
            raise explained("failed to check deny conditions", error) from None
        if not decision.holds:
            return wording.passed
        return wording.verdict(Outcome.FAIL, wording.denial(decision.message, scope))

    return check


def _pattern(field: Field, wording: Wording) -> Check:
    template = compile_template(field)
    fixed = compile_pattern(template.value) if template.constant else None
    shortcut = compile_shortcut(template.value) if template.constant else None

    def check(scope: Scope, target: Json) -> Verdict:
        if shortcut and shortcut(target):
            return wording.passed
        misses = (fixed or _compiled(json.dumps(_rendered(template, scope))))(target, {})
        if misses is None:
            return wording.passed
        if misses[0].skips:
            return wording.verdict(Outcome.SKIP, misses[0].reason())
        message = wording.mismatch(misses[0], scope)
        if misses[0].undecided:
            raise EvaluationError(message)
        return Verdict(wording.rule, Outcome.FAIL, message, violations(misses, scope, target))

    return check


def _any_pattern(field: Field, wording: Wording) -> Check:
    passes = [
        wording.verdict(Outcome.PASS, f"validation rule '{wording.rule}' anyPattern[{at}] passed.")
        for at in range(len(field.required().elements()))
    ]
    template = compile_template(field)
    fixed = [compile_pattern(each) for each in template.value or ()]
    shortcuts = [compile_shortcut(each) for each in template.value or ()]

    def check(scope: Scope, target: Json) -> Verdict:
        for shortcut, passed in zip(shortcuts, passes, strict=False):
            if not shortcut:
                break
            if shortcut(target):
                return passed
        outcomes: list[list[Miss]] = []
        for pattern in fixed or map(_compiled, map(json.dumps, _rendered(template, scope))):
            misses = pattern(target, {})
            if misses is None:
                return passes[len(outcomes)]
            outcomes.append(misses)
        firsts = [misses[0] for misses in outcomes]
        broken = [miss for misses in outcomes for miss in misses if not miss.skips]
        if not broken:
            return wording.verdict(Outcome.SKIP, wording.all_skipped(firsts))
        message = wording.all_mismatched(firsts, scope)
        return Verdict(wording.rule, Outcome.FAIL, message, violations(broken, scope, target))

    return check


def _rendered(template: Template, scope: Scope) -> Any:
    try:
        return template.render(scope)
    except EvaluationError as error:
        raise explained("variable substitution failed", error) from None


@lru_cache(maxsize=1024)
def _compiled(pattern_json: str) -> Pattern:
    return compile_pattern(json.loads(pattern_json))


# In order of precedence.
CHECKS: dict[str, Callable[[Field, Wording], Check]] = {
    "deny": _deny,
    "pattern": _pattern,
    "anyPattern": _any_pattern,
}
