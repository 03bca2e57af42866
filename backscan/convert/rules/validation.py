"""A `validate` rule as a ValidatingPolicy."""

from collections.abc import Sequence

from backscan.convert.checks.conditions import conditions_hold
from backscan.convert.checks.patterns import any_pattern_check, pattern_check
from backscan.convert.checks.pod_security import Controls, Waiver
from backscan.convert.declined import DeclinedError, at
from backscan.convert.expressions.field_types import FLAG, Sort
from backscan.convert.expressions.lists import projected
from backscan.convert.expressions.scope import Scope
from backscan.convert.expressions.syntax import (
    FALSE,
    TRUE,
    Cel,
    Rank,
    all_of,
    mentions,
    negated,
    or_else,
)
from backscan.convert.expressions.values import Value, or_empty, whole
from backscan.convert.request import Request
from backscan.convert.rules.actions import with_actions
from backscan.convert.rules.drafts import Draft, begun, for_operations
from backscan.convert.rules.embedded_cel import EmbeddedCel
from backscan.convert.rules.loops import each_element, elements_of, entered
from backscan.convert.rules.messages import first_of, message_of, worded, wording
from backscan.convert.source import Source
from backscan.engine.classic.anchors import CONDITIONS, split_anchor
from backscan.engine.classic.left_out import UNSUPPORTED_FORMS
from backscan.engine.pod_templates import OWN_METADATA
from backscan.engine.podsecurity.rule import compile_pod_security
from backscan.fields import Field
from backscan.objects import Json

_STREAMS = ("exec", "attach", "portforward", "proxy")
_NOT_A_MAPPING = Cel("dyn({}).elementScopeNeedsMappings == true", Rank.RELATION, errs=True)


def validating_policies(source: Source, waivers: Sequence[Waiver]) -> list[Draft]:
    validate = source.rule["validate"]
    for form in UNSUPPORTED_FORMS:
        if validate[form].mapping():
            raise DeclinedError("it has no counterpart in a ValidatingPolicy", validate[form])
    if validate["cel"].present:
        source.note(
            "an expression that errs is now reported as an error, and no longer as a failure"
        )
    draft = for_operations(source, _operations(source), lambda each: _draft(each, waivers))
    return with_actions(draft, validate)


def _operations(source: Source) -> list[str]:
    """Kyverno passes over patterns and Pod Security on a deletion, and runs a denial."""
    validate = source.rule["validate"]
    loops_over_old = any("oldObject" in e["list"].text() for e in validate["foreach"].elements())
    sees_deletions = validate["deny"].present or loops_over_old
    subresources = [each.pattern.subresource for each in source.kinds]
    default: tuple[str, ...] = ()
    if not all(each in _STREAMS for each in subresources):
        default = ("CREATE", "UPDATE", "DELETE") if sees_deletions else ("CREATE", "UPDATE")
    default += ("CONNECT",) if any(each in _STREAMS for each in subresources) else ()
    operations = source.operations(default)
    if not (sees_deletions or validate["cel"].present):
        operations = [each for each in operations if each != "DELETE"]
    if not operations:
        raise DeclinedError(
            "Kyverno runs this check on none of its operations", source.rule["match"]
        )
    return operations


def _draft(request: Request, waivers: Sequence[Waiver]) -> Draft:
    source, validate = request.source, request.source.rule["validate"]
    draft, scope, applies = begun(request)
    draft.kind = "ValidatingPolicy"
    annotations: list[Json] = []
    if draft.is_idle:
        validations: list[Json] = [{"expression": "true"}]
    elif validate["cel"].present:
        embedded = EmbeddedCel(request)
        if mentions(holds := embedded.preconditions(), "variables"):
            applies = all_of(applies, request.variables.named("celPreconditions", holds))
        else:
            draft.conditions["cel-preconditions"] = holds
        validations = [
            each | {"expression": _if(applies, Cel(each["expression"], Rank.CHOICE)).text}
            for each in embedded.validations()
        ]
        annotations = embedded.audit_annotations()
    elif validate["podSecurity"].present:
        standard = compile_pod_security(validate["podSecurity"])
        with at(validate["podSecurity"]):
            checks = list(Controls(standard, waivers, request.pod).checks())
        validations = [
            {"expression": _if(applies, test).text, "message": f"Pod Security: {message}."}
            for test, message in checks
            if test != TRUE
        ]
    else:
        _refuse_split_patterns(source)
        test = _check(validate, scope, request.object, 0)
        draft.is_idle = test == TRUE and not applies.errs
        message = wording(source, lambda: _message(validate, scope, request.object))
        validations = [{"expression": _if(applies, test).text} | message]
    annotations += _report_properties(source.rule["reportProperties"], scope)
    draft.body = {"validations": validations} | (
        {"auditAnnotations": annotations} if annotations else {}
    )
    return draft


def _if(applies: Cel, test: Cel) -> Cel:
    return or_else(negated(applies), test)


def _check(field: Field, scope: Scope, target: Value, depth: int) -> Cel:
    if field["deny"].present:
        return negated(conditions_hold(field["deny"]["conditions"], scope))
    if field["pattern"].present:
        return pattern_check(field["pattern"], scope, target)
    if field["anyPattern"].present:
        return any_pattern_check(field["anyPattern"], scope, target)

    def loop(entry: Field) -> Cel:
        listed = elements_of(entry, scope)
        return each_element(listed, lambda each: _of_element(entry, scope, target, each, depth))

    # In both languages an element that fails decides, and otherwise one that errs.
    return all_of(*map(loop, field["foreach"].elements()))


def _of_element(entry: Field, scope: Scope, target: Value, element: Value, depth: int) -> Cel:
    is_mapping = element.sort in (Sort.MAP, Sort.UNKNOWN)
    if entry["elementScope"].flag() and not is_mapping:
        return _NOT_A_MAPPING
    scope, holds = entered(entry, scope, element, depth)
    if holds == FALSE:
        return TRUE
    is_scoped = is_mapping and entry["elementScope"].flag(default=True)
    return _if(holds, _check(entry, scope, element if is_scoped else target, depth + 1))


def _message(validate: Field, scope: Scope, target: Value) -> Value:
    text, entries = validate["message"].text(), validate["foreach"].elements()
    names = ["element", *(each["name"].text() for e in entries for each in e["context"].elements())]
    is_per_element = "{{" in text and any(name in text for name in names)
    if not entries or not (is_per_element or "'message'" in str(validate["foreach"].value)):
        return message_of(validate, text, scope)

    def messages(entry: Field) -> Cel:
        if entry["foreach"].present:
            raise DeclinedError("it names the element of a nested loop")
        return or_empty(
            projected(
                elements_of(entry, scope),
                lambda each: Value(
                    whole(message_of(entry, text, entered(entry, scope, each, 0)[0]))
                ),
                lambda each: Value(negated(_of_element(entry, scope, target, each, 0)), FLAG),
            )
        )

    return first_of([messages(each) for each in entries])


def _refuse_split_patterns(source: Source) -> None:
    """Autogen moves all of a pattern into the template, but for what it asks of the identity."""
    validate = source.rule["validate"]
    patterns = (
        [validate["pattern"], *validate["anyPattern"].elements()] if source.controllers else []
    )
    for pattern in (each for each in patterns if isinstance(each.value, dict)):
        for key, inner in pattern.mapping().items():
            if split_anchor(key)[1] not in ("metadata", "spec"):
                raise DeclinedError("autogen looks for this in the pod template", pattern[key])
            fields = map(
                split_anchor, inner if "metadata" in key and isinstance(inner, dict) else ()
            )
            has_condition = any(a in CONDITIONS and name in OWN_METADATA for a, name in fields)
            if has_condition and "(" in str([v for k, v in pattern.value.items() if k != key]):
                problem = "this condition comes before the other anchors only for controllers"
                raise DeclinedError(f"{problem}; make it a precondition", pattern[key])


def _report_properties(field: Field, scope: Scope) -> list[Json]:
    annotations = []
    for key in field.mapping():
        with at(field[key]):
            if key.lower().endswith("message"):
                raise DeclinedError("a property that replaces the message is not converted")
            value = whole(worded(field[key].text(), scope))
        annotations.append({"key": key, "valueExpression": value.text})
    return annotations
