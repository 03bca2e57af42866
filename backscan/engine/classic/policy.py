"""A whole ClusterPolicy or Policy, as a scan runs it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from backscan.cluster.catalog import ResourceType
from backscan.engine.classic.actions import ACTIONS, has_action
from backscan.engine.classic.autogen import Rule, rules_of
from backscan.engine.classic.cautions import cautions_of
from backscan.engine.classic.exceptions import PolicyException, compile_exception
from backscan.engine.classic.left_out import parts_left_out, validation_left_out, why_admission_only
from backscan.engine.classic.matching import compile_match
from backscan.engine.classic.reads import RuleReads
from backscan.engine.classic.rules import RuleJudge, ValidateRule
from backscan.engine.classic.scope import Scope, admission_scope_of, rule_scope_of, scope_of
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.objects import Json
from backscan.policies.admission import current_request
from backscan.policies.compiled import (
    Caution,
    Companions,
    Judge,
    LeftOut,
    Reading,
    Subject,
    Validation,
)
from backscan.policies.roles import DocumentKey, key_of
from backscan.results import Outcome, Verdict
from backscan.values.read_sets import ReadSet

_JUDGING = ("validate", "verifyImages")
_RULE_FIELDS = (
    *("name", "match", "exclude", "context", "preconditions", "celPreconditions"),
    *(*ACTIONS, "imageExtractors", "reportProperties", "skipBackgroundRequests"),
)


def compile_validation(
    document: Json, companions: Companions, *, all_rules: bool = False
) -> Validation:
    """Raises PolicyError, even for a policy that a scan leaves out.

    With `all_rules`, an admission-only policy is run too, but for its rules that need a user.
    """
    spec = Field(document)["spec"]
    _check_rules(spec["rules"].required())
    every = rules_of(document)
    written = [rule for rule in every if not rule.generated]
    key = key_of(document)
    judging = [
        (rule, action) for rule in every for action in _JUDGING if has_action(rule.field, action)
    ]
    rules = [_compile_rule(rule, action, key) for rule, action in judging]
    exceptions = [compile_exception(each) for each in companions.scan_exceptions]
    stops_early = spec["applyRules"].choice("All", "One") == "One"
    gate, cautions = _webhook_gate(spec)
    cautions += [each for rule in written for each in cautions_of(rule.field)]
    cautions += [each for rule in rules for each in rule.cautions]
    copies = [rule.field.value for rule in every if rule.generated]
    idle = Validation(
        cautions=tuple(dict.fromkeys(cautions)), autogen={"rules": copies} if copies else {}
    )
    admission_only = why_admission_only(spec, written)
    if admission_only and not all_rules:
        return replace(idle, left_out=(LeftOut("", admission_only),))
    runnable = [
        (rule, source)
        for rule, (source, _) in zip(rules, judging, strict=True)
        if not validation_left_out(source)
    ]
    rules = [rule for rule, _ in runnable if not rule.refusal]
    left_out = [part for rule in written for part in parts_left_out(rule)]
    left_out += [
        LeftOut(rule.name, rule.refusal, is_unsupported=True)
        for rule, source in runnable
        if rule.refusal and not source.generated
    ]
    scope_for = admission_scope_of if admission_only else scope_of
    kinds = [kind for rule in rules for kind in rule.kinds]
    return replace(
        idle,
        # A kind that is both written and generated counts as written, and those come first.
        kinds=tuple({kind.text: kind for kind in reversed(kinds)}.values())[::-1],
        judge_for=lambda kind: gate(_judge(rules, exceptions, kind, stops_early, scope_for)),
        reading_for=partial(_reading, document, rules, exceptions, companions),
        plain_messages={rule.name: rule.plain_message for rule in rules if rule.plain_message},
        left_out=tuple(dict.fromkeys(left_out)),
    )


def _compile_rule(rule: Rule, action: str, key: DocumentKey) -> ValidateRule:
    if action == "validate":
        return ValidateRule(rule, key)
    from backscan.engine.images.classic_rule import ImageRule

    return ImageRule(rule, key)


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


def _reading(
    document: Json,
    rules: list[ValidateRule],
    exceptions: list[PolicyException],
    companions: Companions,
    resource_type: ResourceType,
) -> Reading | None:
    spec = Field(document)["spec"]
    if spec["webhookConfiguration"]["matchConditions"].value or any(
        has_action(rule, "verifyImages") for rule in spec["rules"].elements()
    ):
        return None
    reads = RuleReads(resource_type.kind, is_confined=bool(key_of(document).namespace))
    for rule in rules:
        if rule.judge_for(resource_type, exceptions):
            reads.add_rule(rule.field)
    for exception in companions.scan_exceptions:
        reads.add_match(Field(exception)["spec"])
        reads.add_conditions(exception["spec"].get("conditions"))
    matches = [*(each.match for each in rules), *(each.match for each in exceptions)]
    variant = [match.fitting_blocks(resource_type) for match in matches]
    return Reading(reads.read_set(), variant, None if reads.has_free_wording else ReadSet())


def _in_own_scope(name: str, judge_rule: RuleJudge) -> RuleJudge:
    return lambda subject, _: judge_rule(subject, rule_scope_of(subject, name))


def _judge(
    rules: list[ValidateRule],
    exceptions: list[PolicyException],
    resource_type: ResourceType,
    stops_early: bool,
    scope_for: Callable[[Subject], Scope],
) -> Judge:
    chosen = [
        (rule.name, judge_rule)
        for rule in rules
        if (judge_rule := rule.judge_for(resource_type, exceptions))
    ]

    if current_request():
        chosen = [(name, _in_own_scope(name, judge_rule)) for name, judge_rule in chosen]

    def judge(subject: Subject) -> Sequence[Verdict]:
        scope = scope_for(subject)
        verdicts: list[Verdict] = []
        for name, judge_rule in chosen:
            try:
                verdict = judge_rule(subject, scope)
            except EvaluationError as error:
                verdict = Verdict(name, Outcome.ERROR, str(error))
            if isinstance(verdict, list):
                verdicts += verdict
            elif verdict is not None:
                verdicts.append(verdict)
            if stops_early and any(e.outcome in (Outcome.PASS, Outcome.FAIL) for e in verdicts):
                break
        return verdicts

    return judge
