"""A whole ClusterPolicy or Policy, as a scan runs it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from backscan.cluster.catalog import ResourceType
from backscan.engine.classic.actions import ACTIONS, has_action
from backscan.engine.classic.autogen import Rule, rules_of
from backscan.engine.classic.cautions import cautions_of, user_variable
from backscan.engine.classic.exceptions import PolicyException, compile_exception
from backscan.engine.classic.matching import compile_match
from backscan.engine.classic.rules import ValidateRule
from backscan.engine.classic.scope import scope_of
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.objects import Json
from backscan.policies.compiled import (
    FOR_PLANS,
    Caution,
    Companions,
    Footprint,
    Judge,
    LeftOut,
    Subject,
    Validation,
)
from backscan.policies.roles import key_of
from backscan.results import Outcome, Verdict

_SPEC_FIELDS = (
    *("rules", "applyRules", "background", "admission", "emitWarning", "failurePolicy"),
    *("validationFailureAction", "validationFailureActionOverrides", "schemaValidation"),
    *("generateExisting", "generateExistingOnPolicyUpdate", "mutateExistingOnPolicyUpdate"),
    *("useServerSideApply", "webhookConfiguration", "webhookTimeoutSeconds"),
)
_UNSUPPORTED_ACTIONS = {
    "generate": "generate rules are not supported",
    "verifyImages": "image verification is not supported",
}
_RULE_FIELDS = (
    *("name", "match", "exclude", "context", "preconditions", "celPreconditions"),
    *(*ACTIONS, "imageExtractors", "reportProperties", "skipBackgroundRequests"),
)


def compile_validation(document: Json, companions: Companions) -> Validation:
    """Raises PolicyError, even for a policy that a scan leaves out."""
    spec = Field(document)["spec"]
    _check_rules(spec["rules"].required())
    every = rules_of(document)
    written = [rule for rule in every if not rule.generated]
    key = key_of(document)
    rules = [ValidateRule(rule, key) for rule in every if has_action(rule.field, "validate")]
    exceptions = [compile_exception(each) for each in companions.scan_exceptions]
    stops_early = spec["applyRules"].choice("All", "One") == "One"
    gate, cautions = _webhook_gate(spec)
    unknown = [name for name in spec.mapping() if name not in _SPEC_FIELDS]
    cautions += [Caution(spec[name].path, "is not a known field") for name in unknown]
    cautions += [each for rule in written for each in cautions_of(rule.field)]
    cautions += [each for rule in rules for each in rule.cautions]
    copies = [rule.field.value for rule in every if rule.generated]
    idle = Validation(
        cautions=tuple(dict.fromkeys(cautions)), autogen={"rules": copies} if copies else {}
    )
    if reason := _why_left_out(spec, written):
        return replace(idle, left_out=(LeftOut("", reason),))
    kinds = [kind for rule in rules for kind in rule.kinds]
    return replace(
        idle,
        # A kind that is both written and generated counts as written, and those come first.
        kinds=tuple({kind.text: kind for kind in reversed(kinds)}.values())[::-1],
        judge_for=lambda kind: gate(_judge(rules, exceptions, kind, stops_early)),
        footprint_for=lambda kind: _footprint(spec, rules, exceptions, kind),
        plain_messages={rule.name: rule.plain_message for rule in rules if rule.plain_message},
        left_out=tuple(_rules_left_out(written)),
    )


def _check_rules(rules: Field) -> None:
    names = set()
    for rule in rules.elements():
        name = rule.only(*_RULE_FIELDS)["name"].required().text()
        if name in names:
            raise rule["name"].error(f"{name} is the name of an earlier rule", "rename one of them")
        names.add(name)
        if not any(has_action(rule, action) for action in ACTIONS):
            raise rule.error("does nothing", "add validate or mutate")
        match = compile_match(rule)
        if not match.written_kinds and not match.needs_user:
            remedy = "list one under any[].resources.kinds, such as Pod"
            raise rule["match"].error("selects no kinds", remedy)


def _why_left_out(spec: Field, rules: list[Rule]) -> str:
    if not spec["background"].flag(default=True):
        return "background scanning is off (spec.background is false)"
    mutates_existing = any(rule.field["mutate"]["targets"].elements() for rule in rules)
    for rule in rules:
        if compile_match(rule.field).needs_user:
            return f"rule {rule.name} needs the requesting user: it selects by subjects or roles"
        if not mutates_existing and (variable := user_variable(rule.field)):
            return f"rule {rule.name} needs the requesting user: it reads {variable}"
    return ""


def _rules_left_out(rules: list[Rule]) -> Iterator[LeftOut]:
    for rule in rules:
        if has_action(rule.field, "mutate"):
            yield LeftOut(rule.name, FOR_PLANS)
        for action, reason in _UNSUPPORTED_ACTIONS.items():
            if has_action(rule.field, action):
                yield LeftOut(rule.name, reason, is_unsupported=True)
        if has_action(rule.field, "validate") and not compile_match(rule.field).kinds():
            yield LeftOut(rule.name, "it selects only subresources or operations other than CREATE")


def _webhook_gate(spec: Field) -> tuple[Callable[[Judge], Judge], list[Caution]]:
    """Unmet `webhookConfiguration.matchConditions` silence the whole policy."""
    if not spec["webhookConfiguration"]["matchConditions"].elements():
        return lambda judge: judge, []
    from backscan.engine.cel.classic_rule import WebhookConditions

    conditions = WebhookConditions(spec)

    def gated(judge: Judge, subject: Subject) -> Sequence[Verdict]:
        try:
            return judge(subject) if conditions.hold(subject) else ()
        except EvaluationError as error:
            message = f"failed to evaluate matchConditions: {error}"
            return [Verdict(verdict.rule, Outcome.ERROR, message) for verdict in judge(subject)]

    return lambda judge: lambda subject: gated(judge, subject), list(conditions.cautions)


def _footprint(
    spec: Field, rules: list[ValidateRule], exceptions: list[PolicyException], kind: ResourceType
) -> Footprint | None:
    footprints = [rule.footprint_for(kind, exceptions) for rule in rules]
    if None in footprints or spec["webhookConfiguration"]["matchConditions"].elements():
        return None
    return frozenset(path for each in footprints for path in each or ())


def _judge(
    rules: list[ValidateRule],
    exceptions: list[PolicyException],
    resource_type: ResourceType,
    stops_early: bool,
) -> Judge:
    chosen = [
        (rule.name, judge_rule)
        for rule in rules
        if (judge_rule := rule.judge_for(resource_type, exceptions))
    ]

    def judge(subject: Subject) -> Sequence[Verdict]:
        scope = scope_of(subject)
        verdicts = []
        for name, judge_rule in chosen:
            try:
                verdict = judge_rule(subject, scope)
            except EvaluationError as error:
                verdict = Verdict(name, Outcome.ERROR, str(error))
            if verdict is not None:
                verdicts.append(verdict)
                if stops_early and verdict.outcome in (Outcome.PASS, Outcome.FAIL):
                    break
        return verdicts

    return judge
