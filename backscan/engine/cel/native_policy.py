"""Kubernetes' own ValidatingAdmissionPolicy."""

from collections.abc import Sequence
from functools import partial

from backscan.cluster.catalog import ResourceType
from backscan.engine.cel.bindings import Binding, compile_bindings
from backscan.engine.cel.conditions import ignores_failures
from backscan.engine.cel.constraints import Constraints
from backscan.engine.cel.exceptions import Exceptions, noting_whether_it_would_fail
from backscan.engine.cel.left_out import NOTHING_CREATED, user_cautions
from backscan.engine.cel.native_checks import NativeChecks, gravest
from backscan.engine.cel.reads import constraint_reads, policy_reading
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
from backscan.results import Outcome, Verdict

_PASSED = Verdict("", Outcome.PASS, "")
_SKIPPED = Verdict("", Outcome.SKIP, "match conditions aren't met")


def compile_native_policy(document: Json, companions: Companions) -> Validation:
    spec = Field(document)["spec"]
    # An API server refuses a policy that names no operations, but Kyverno's CLI tests it.
    rules = spec["matchConstraints"]["resourceRules"].elements()
    is_for_any = current_request() and not any(rule["operations"].value for rule in rules)
    constraints = Constraints(spec["matchConstraints"], operation=None if is_for_any else "CREATE")
    checks = NativeChecks(
        spec,
        conditions=spec["matchConditions"],
        validations=spec["validations"],
        passed=_PASSED,
        skipped=_SKIPPED,
        ignore_failures=ignores_failures(spec),
    )
    bindings = compile_bindings(spec, companions.bindings)
    exceptions = Exceptions(companions.scan_exceptions)
    cautions = [*checks.cautions, *user_cautions(spec)]
    reason = _why_left_out(constraints, bindings)
    if spec["paramKind"].present and not companions.bindings:
        cautions.append(Caution("spec.paramKind", "needs a binding; a scan leaves the policy out"))
        reason = reason or "it takes parameters, and has no binding to give them"
    if reason:
        return Validation(left_out=(LeftOut("", reason),), cautions=tuple(cautions))
    return Validation(
        kinds=constraints.kinds(),
        judge_for=lambda each: _judge(each, constraints, bindings, exceptions, checks),
        reading_for=partial(_reading, document, companions, bindings),
        plain_messages={"": checks.plain_message},
        cautions=tuple(cautions),
    )


def _why_left_out(constraints: Constraints, bindings: list[Binding]) -> str:
    if not constraints.kinds():
        return NOTHING_CREATED
    if not any(binding.constraints.kinds() for binding in bindings):
        return "its bindings select only subresources or operations other than CREATE"
    return ""


def _reading(
    document: Json, companions: Companions, bindings: list[Binding], resource_type: ResourceType
) -> Reading:
    """Parameters are looked up, which is counted when it is done."""
    reading = policy_reading(Field(document), companions.scan_exceptions, ())
    for binding in companions.bindings:
        reading.reads.include(constraint_reads(Field(binding)["spec"]["matchResources"], ""))
    return reading._replace(variant=[each.constraints.covers(resource_type) for each in bindings])


def _judge(
    resource_type: ResourceType,
    constraints: Constraints,
    bindings: list[Binding],
    exceptions: Exceptions,
    checks: NativeChecks,
) -> Judge:
    if not constraints.covers(resource_type):
        return lambda _subject: ()
    selects = constraints.filter_for(resource_type)
    bound = [
        (binding, binding.constraints.filter_for(resource_type))
        for binding in bindings
        if binding.constraints.covers(resource_type)
    ]

    def judge(subject: Subject) -> Sequence[Verdict]:
        try:
            if selects and not selects(subject):
                return ()
            verdicts = [
                _under(binding, checks, subject)
                for binding, narrows in bound
                if not narrows or narrows(subject)
            ]
            if not verdicts:
                return ()
            exempted = exceptions.waiver(subject).verdict if exceptions else None
        except EvaluationError as error:
            return (Verdict("", Outcome.ERROR, str(error)),)
        verdict = gravest(verdicts)
        return (noting_whether_it_would_fail(exempted, verdict) if exempted else verdict,)

    return judge


def _under(binding: Binding, checks: NativeChecks, subject: Subject) -> Verdict:
    try:
        verdicts = [_with_params(checks, subject, each) for each in binding.params(subject)]
    except EvaluationError as error:
        verdicts = [Verdict("", Outcome.ERROR, str(error))]
    verdict = gravest(verdicts or [_PASSED])
    return verdict._replace(properties=(("binding", binding.name),)) if binding.name else verdict


def _with_params(checks: NativeChecks, subject: Subject, params: Json | None) -> Verdict:
    try:
        return checks.verdict(subject, params)
    except EvaluationError as error:
        return Verdict("", Outcome.ERROR, str(error))
