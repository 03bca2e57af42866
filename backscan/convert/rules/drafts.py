"""What every converted rule has: whom it matches, when it applies, and its variables."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from backscan.convert.checks.conditions import conditions_hold
from backscan.convert.declined import DeclinedError
from backscan.convert.expressions.context import with_context
from backscan.convert.expressions.layout import laid_out
from backscan.convert.expressions.scope import Scope, Variables
from backscan.convert.expressions.syntax import FALSE, TRUE, Cel, mentions
from backscan.convert.matching import selection_of
from backscan.convert.request import Request
from backscan.convert.source import Source
from backscan.engine.classic.actions import has_action
from backscan.engine.classic.autogen import Rule
from backscan.engine.classic.left_out import why_admission_only
from backscan.objects import Json

_ALL_CONTAINERS = re.compile(
    r"\(((?P<spec>(?:variables\.pod|object)\.spec)\.containers"
    r" \+ (?P=spec)\.\?initContainers\.orValue\(\[\]\)"
    r" \+ (?P=spec)\.\?ephemeralContainers\.orValue\(\[\]\))\)"
)
_EXPRESSIONS = ("expression", "messageExpression", "valueExpression")
_READS_USER = re.compile(r"\brequest\.\??userInfo\b")


@dataclass
class Draft:
    """One CEL policy. `body` is the part of its spec that only its kind has."""

    request: Request
    kind: str = ""
    body: Json = field(default_factory=dict)
    conditions: dict[str, Cel] = field(default_factory=dict)
    # Tells apart the policies that one rule has become.
    suffix: str = ""
    # It can have no effect on these operations.
    is_idle: bool = False

    def spec(self) -> Json:
        request, variables = self.request, self.request.variables
        constraints, conditions = selection_of(request)
        webhook = request.source.spec["webhookConfiguration"]["matchConditions"].elements()
        body = _with_expressions(self.body, lambda text: _shortened(text, variables))
        used = variables.used_by(expressions_in(body))
        named = named_conditions(conditions | self.conditions, variables)
        parts = {
            "matchConstraints": constraints,
            # A DeletingPolicy has no request, so what it matches is among its conditions.
            "matchConditions" if request.operations else "conditions": [
                *(each.mapping() for each in webhook),
                *named,
            ],
            "variables": used,
        }
        spec: Json = _with_expressions({k: v for k, v in parts.items() if v} | body, laid_out)
        return spec


def named_conditions(conditions: dict[str, Cel], variables: Variables) -> list[Json]:
    return [
        {"name": name, "expression": variables.inlined(test.text)}
        for name, test in conditions.items()
        if test != TRUE
    ]


def reads_user(spec: Json) -> bool:
    return any(map(_READS_USER.search, expressions_in(spec)))


def is_scanned(source: Source) -> bool:
    """One rule that needs a request keeps the whole of a classic policy out of scans."""
    rules = [Rule(each) for each in source.spec["rules"].elements()]
    return not why_admission_only(source.spec, rules)


def _shortened(text: str, variables: Variables) -> str:
    return _ALL_CONTAINERS.sub(lambda f: variables.named("allContainers", Cel(f[1])).text, text)


def _with_expressions(part: Any, change: Callable[[str], str]) -> Any:
    if isinstance(part, list):
        return [_with_expressions(each, change) for each in part]
    if not isinstance(part, dict):
        return part
    return {
        key: change(each) if key in _EXPRESSIONS else _with_expressions(each, change)
        for key, each in part.items()
    }


def expressions_in(part: Any) -> list[str]:
    found: list[str] = []

    def kept(text: str) -> str:
        found.append(text)
        return text

    _with_expressions(part, kept)
    return found


def begun(request: Request) -> tuple[Draft, Scope, Cel]:
    """Also gives the rule's scope, and the preconditions that no match condition can test."""
    rule, spec = request.source.rule, request.source.spec
    if rule["celPreconditions"].value and not rule["validate"]["cel"].present:
        raise DeclinedError("they are converted only with validate.cel", rule["celPreconditions"])
    scope = with_context(request.scope(), rule["context"])
    holds = conditions_hold(rule["preconditions"], scope)
    draft = Draft(request, is_idle=holds == FALSE)
    policies = spec["failurePolicy"], spec["webhookConfiguration"]["failurePolicy"]
    hides_errors = holds.errs and any(each.value == "Ignore" for each in policies)
    if mentions(holds, "variables") or hides_errors:
        return draft, scope, request.variables.named("applies", holds)
    draft.conditions["preconditions"] = holds
    return draft, scope, TRUE


def for_operations(
    source: Source, operations: Sequence[str], build: Callable[[Request], Draft]
) -> Draft:
    """What a rule asks of `request.operation` goes into `matchConstraints` where it can."""
    scanned = is_scanned(source) and has_action(source.rule, "validate")

    def built(chosen: Sequence[str]) -> Draft:
        return build(Request(source, chosen, is_scanned=scanned))

    if len(operations) < 2 or not re.search("operation|oldObject", str(source.rule.value)):
        return built(operations)
    drafts = {each: built([each]) for each in operations}
    active = [each for each in operations if not drafts[each].is_idle] or list(operations)
    first, *others = (drafts[each] for each in active)

    def gist(draft: Draft) -> object:
        variables = draft.request.variables.used_by(expressions_in(draft.body))
        return draft.body, draft.conditions, variables

    # What is matched by name or label on a deletion is the old object.
    if (others and "DELETE" in active) or any(gist(each) != gist(first) for each in others):
        return built(active)
    first.request.operations = active
    return first
