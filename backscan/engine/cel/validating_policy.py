"""Kyverno's ValidatingPolicy and NamespacedValidatingPolicy."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from backscan.cluster.catalog import ResourceType
from backscan.engine.cel import autogen
from backscan.engine.cel.conditions import ignores_failures
from backscan.engine.cel.constraints import Constraints, Filter
from backscan.engine.cel.exceptions import Exceptions, noting_whether_it_would_fail
from backscan.engine.cel.kyverno_checks import KyvernoChecks, errored
from backscan.engine.cel.left_out import NOTHING_CREATED, user_cautions, why_not_for_scans
from backscan.engine.cel.reads import policy_reading
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.objects import Json
from backscan.policies.admission import (
    AdmissionRequest,
    admitting,
    current_operation,
    current_request,
)
from backscan.policies.compiled import (
    Caution,
    Companions,
    Judge,
    LeftOut,
    Reading,
    Subject,
    Validation,
)
from backscan.results import Verdict


def compile_validating_policy(
    document: Json,
    companions: Companions,
    *,
    all_rules: bool = False,
    kind_of_checks: type[KyvernoChecks] = KyvernoChecks,
) -> Validation:
    root = Field(document)
    spec = root["spec"]
    policy_namespace = root["metadata"]["namespace"].text()
    constraints = Constraints(spec["matchConstraints"], policy_namespace=policy_namespace)
    is_background = spec["evaluation"]["background"]["enabled"].flag(True)
    has_old_object = current_operation() in ("UPDATE", "DELETE")
    checks = kind_of_checks(
        spec, policy_namespace, as_admission=not (is_background or current_request())
    )
    generated = autogen.generate(spec)
    cautions = (*checks.cautions, *autogen.cautions_of(spec))
    if is_background:
        cautions += user_cautions(spec)
    if not spec["validations"].elements() and kind_of_checks is KyvernoChecks:
        cautions += (Caution("spec.validations", "is empty, so every object passes"),)
    reason = why_not_for_scans(spec, all_rules=all_rules)
    reason = reason or ("" if constraints.kinds() else NOTHING_CREATED)
    if reason or checks.refusal:
        left_out = (LeftOut("", reason or checks.refusal, is_unsupported=not reason),)
        return Validation(
            left_out=left_out, cautions=cautions, autogen=autogen.status_of(generated)
        )

    exceptions = Exceptions(
        companions.scan_exceptions,
        policy_namespace=policy_namespace,
        ignore_failures=ignores_failures(spec),
    )
    families = [
        (
            Constraints(Field(each.spec)["matchConstraints"], policy_namespace=policy_namespace),
            partial(
                _judge_templates if has_old_object else _judge_template, checks, each.template_path
            ),
        )
        for each in generated
    ]

    def judge_for(resource_type: ResourceType) -> Judge:
        if constraints.covers(resource_type):
            return _judge(constraints.filter_for(resource_type), exceptions, checks.judge)
        for selection, check in families:
            if selection.covers(resource_type):
                return _judge(selection.filter_for(resource_type), exceptions, check)
        return lambda _subject: ()

    def reading_for(resource_type: ResourceType) -> Reading | None:
        if constraints.covers(resource_type):
            return policy_reading(root, companions.scan_exceptions, ())
        paths = (
            e.template_path
            for e, (family, _) in zip(generated, families, strict=True)
            if family.covers(resource_type)
        )
        path = next(paths, None)
        return policy_reading(root, companions.scan_exceptions, path) if path else None

    generated_kinds = (kind for each, _ in families for kind in each.kinds(generated=True))
    return Validation(
        kinds=(*constraints.kinds(), *generated_kinds),
        judge_for=judge_for,
        reading_for=reading_for,
        plain_messages={"": checks.plain_message},
        cautions=cautions,
        autogen=autogen.status_of(generated),
    )


def _judge_template(
    checks: KyvernoChecks, path: tuple[str, ...], subject: Subject, allowances: Json | None = None
) -> tuple[Verdict]:
    return checks.judge(autogen.as_pod(subject, path), allowances)


def _judge_templates(
    checks: KyvernoChecks, path: tuple[str, ...], subject: Subject, allowances: Json | None = None
) -> tuple[Verdict]:
    """The old object is seen as its Pod too."""
    request = current_request() or AdmissionRequest()
    old = Subject(
        request.old_object or subject.resource, subject.ref, subject.type, subject.lookups
    )
    with admitting(replace(request, old_object=autogen.as_pod(old, path).resource)):
        return _judge_template(checks, path, subject, allowances)


def _judge(
    selects: Filter | None, exceptions: Exceptions, check: Callable[..., tuple[Verdict]]
) -> Judge:
    if not selects and not exceptions:
        return check

    def judge(subject: Subject) -> Sequence[Verdict]:
        try:
            if selects and not selects(subject):
                return ()
            exempted, allowances = exceptions.waiver(subject) if exceptions else (None, None)
        except EvaluationError as error:
            return errored(error)
        verdicts = check(subject, allowances)
        return (noting_whether_it_would_fail(exempted, verdicts[0]),) if exempted else verdicts

    return judge
