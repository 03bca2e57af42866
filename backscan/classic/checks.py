"""`pattern`, `anyPattern`, `deny` and `foreach`, with Kyverno's words for each outcome."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from backscan.classic.conditions import compile_conditions, unconditional
from backscan.classic.loops import Loop
from backscan.classic.misses import Miss
from backscan.classic.patterns import Pattern, compile_pattern
from backscan.classic.scope import Scope
from backscan.classic.variables import (
    UnsupportedError,
    as_text,
    compile_template,
    explained,
    substitute,
)
from backscan.classic.violations import violations, with_violations_of
from backscan.errors import EvaluationError
from backscan.objects import Json
from backscan.policies.fields import Field
from backscan.results import Outcome, Verdict

# Takes the scope and what patterns are held against. Raises EvaluationError.
Check = Callable[[Scope, Json], Verdict | None]

FORMS = ("deny", "pattern", "anyPattern", "foreach")

_PASS, _FAIL, _SKIP = Outcome.PASS, Outcome.FAIL, Outcome.SKIP


class Setting(NamedTuple):
    """What a check knows of the rule around it."""

    rule: str
    message: str
    home: str
    depth: int = 0

    def says(self, outcome: Outcome, message: str) -> Verdict:
        return Verdict(self.rule, outcome, message)


def compile_check(field: Field, setting: Setting) -> Check:
    """Reads a rule's `validate`, or one entry of a `foreach`."""
    forms = [form for form in FORMS if field[form].present]
    if not forms:
        raise field.error("checks nothing", f"add one of {', '.join(FORMS)}")
    compile_form = dict(zip(FORMS, (_deny, _pattern, _any_pattern, _foreach), strict=True))
    return compile_form[forms[0]](field[forms[0]], setting)


def _deny(field: Field, setting: Setting) -> Check:
    denies = compile_conditions(field.only("conditions")["conditions"])
    passed = setting.says(_PASS, f"validation rule '{setting.rule}' passed.")

    def check(scope: Scope, _: Json) -> Verdict:
        try:
            denied, reason = denies(scope)
        except EvaluationError as error:
            raise explained("failed to check deny conditions", error) from None
        return setting.says(_FAIL, _denial(setting, reason, scope)) if denied else passed

    return check


def _denial(setting: Setting, reason: str, scope: Scope) -> str:
    written = "; ".join(filter(None, (setting.message, reason)))
    try:
        message = substitute(written, scope)
    except EvaluationError:
        return reason
    if not isinstance(message, str):
        return "the produced message didn't resolve to a string, check your policy definition."
    return message if written else f"validation error: rule {setting.rule} failed"


@lru_cache(maxsize=1024)
def _compile_rendered(pattern_json: str) -> Pattern:
    return compile_pattern(json.loads(pattern_json))


def _patterns(field: Field, split: Callable[[Any], list[Any]]) -> Callable[[Scope], list[Pattern]]:
    template = compile_template(field)
    if template.constant:
        patterns = [compile_pattern(each) for each in split(template.value)]
        return lambda _: patterns

    def rendered(scope: Scope) -> list[Pattern]:
        try:
            value = template.render(scope)
        except EvaluationError as error:
            raise explained("variable substitution failed", error) from None
        return [_compile_rendered(json.dumps(each)) for each in split(value)]

    return rendered


def _pattern(field: Field, setting: Setting) -> Check:
    patterns = _patterns(field, lambda pattern: [pattern])
    passed = setting.says(_PASS, f"validation rule '{setting.rule}' passed.")

    def check(scope: Scope, target: Json) -> Verdict:
        misses = patterns(scope)[0](target, {})
        if misses is None:
            return passed
        if misses[0].skips:
            return setting.says(_SKIP, misses[0].reason())
        message = _mismatch(setting, misses[0], scope)
        if misses[0].undecided:
            raise EvaluationError(message)
        listed = violations(misses, scope["request"]["object"], target)
        return Verdict(setting.rule, _FAIL, message, listed)

    return check


def _mismatch(setting: Setting, miss: Miss, scope: Scope) -> str:
    opening = _opening(setting, scope)
    if opening is None:
        return _unspeakable(setting, miss.reason())
    if miss.undecided:
        return f"{opening} rule {setting.rule} execution error: {miss.reason()}"
    return f"{opening} rule {setting.rule} failed at path {miss.path}"


def _opening(setting: Setting, scope: Scope) -> str | None:
    """None if the rule's message has a variable that cannot be resolved."""
    if not setting.message:
        return "validation error:"
    try:
        message = as_text(substitute(setting.message, scope))
    except EvaluationError:
        return None
    return f"validation error: {message.removesuffix('.')}."


def _unspeakable(setting: Setting, reason: str) -> str:
    return (
        f"validation error: variables substitution error in rule {setting.rule} "
        f"execution error: {reason}"
    )


def _any_pattern(field: Field, setting: Setting) -> Check:
    patterns = _patterns(field, list)
    passes = [
        setting.says(_PASS, f"validation rule '{setting.rule}' anyPattern[{index}] passed.")
        for index in range(len(field.required().elements()))
    ]

    def check(scope: Scope, target: Json) -> Verdict:
        outcomes = []
        for pattern in patterns(scope):
            misses = pattern(target, {})
            if misses is None:
                return passes[len(outcomes)]
            outcomes.append(misses)
        return _none_fits(setting, outcomes, scope, target)

    return check


def _none_fits(setting: Setting, outcomes: list[list[Miss]], scope: Scope, target: Json) -> Verdict:
    firsts = {f"rule {setting.rule}[{index}]": each[0] for index, each in enumerate(outcomes)}
    failures = [
        f"{name} failed: {miss.reason()}"
        if miss.undecided
        else f"{name} failed at path {miss.path}"
        for name, miss in firsts.items()
        if not miss.skips
    ]
    if not failures:
        skips = [f"{name} skipped: {miss.reason()}" for name, miss in firsts.items()]
        return setting.says(_SKIP, " ".join(skips))
    opening, reasons = _opening(setting, scope), " ".join(failures)
    message = f"{opening} {reasons}" if opening else _unspeakable(setting, reasons)
    misses = [miss for each in outcomes for miss in each if not miss.skips]
    listed = violations(misses, scope["request"]["object"], target)
    return Verdict(setting.rule, _FAIL, message, listed)


class _Entry:
    """One entry of a `foreach`."""

    def __init__(self, field: Field, setting: Setting) -> None:
        field.only("list", "elementScope", "context", "preconditions", *FORMS)
        self.loop = Loop(field, setting.depth, setting.home)
        self._check = compile_check(field, setting._replace(depth=setting.depth + 1))
        self._scoped = field["elementScope"].flag(default=True)
        self.needs_mappings = field["elementScope"].flag()

    def verdict(self, scope: Scope, target: Json, index: int, element: Any) -> Verdict | None:
        loop = self.loop
        scope = loop.enter(scope, index, element)
        if loop.preconditions is not unconditional:
            try:
                if not loop.preconditions(scope).holds:
                    return None
            except EvaluationError as error:
                raise explained("failed to evaluate preconditions", error) from None
        if self._scoped and type(element) is dict:
            target = element
        return self._check(scope, target)


def _foreach(field: Field, setting: Setting) -> Check:
    """The first failure decides. Patterns then go on, only to list the other violations."""
    entries = [_Entry(each, setting) for each in field.required().elements()]
    passed = setting.says(_PASS, "rule passed")

    def check(scope: Scope, target: Json) -> Verdict | None:
        decided: Verdict | None = None
        failure: Verdict | None = None
        for entry in entries:
            try:
                elements = entry.loop.elements(scope)
            except UnsupportedError:
                if failure:
                    return failure
                raise
            except EvaluationError:
                continue
            for index, element in enumerate(elements):
                if element is None:
                    continue
                if entry.needs_mappings and type(element) is not dict and not failure:
                    raise EvaluationError(
                        "failed to process foreach: with elementScope, each element must be a map"
                    )
                try:
                    verdict = entry.verdict(scope, target, index, element)
                except EvaluationError as error:
                    # Kyverno passes over an error in any element but the last.
                    counts = index == len(elements) - 1 or isinstance(error, UnsupportedError)
                    if counts and not failure:
                        raise explained("validation failure", error) from None
                    continue
                if verdict is None:
                    continue
                if verdict.outcome is _PASS:
                    decided = passed
                elif verdict.outcome is _FAIL:
                    failure = _failed(failure, verdict)
                    if not failure.properties:
                        return failure
        return failure or decided

    return check


def _failed(earlier: Verdict | None, verdict: Verdict) -> Verdict:
    if earlier:
        return with_violations_of(earlier, verdict)
    return verdict._replace(message=f"validation failure: {verdict.message}")
