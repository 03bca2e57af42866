"""Which rules of a policy a scan does not run, and why."""

import re
from collections.abc import Iterator

from backscan.engine.classic.actions import has_action
from backscan.engine.classic.autogen import Rule
from backscan.engine.classic.cautions import user_path, user_variable
from backscan.engine.classic.matching import compile_match
from backscan.fields import Field
from backscan.policies.admission import current_request
from backscan.policies.compiled import FOR_PLANS, LeftOut

UNSUPPORTED_FORMS = ("manifests", "assert")

_USER_IN_CEL = re.compile(r"(?<![\w.])(?:request\.\??userInfo\b|authorizer(?=\.))")


def why_admission_only(spec: Field, rules: list[Rule]) -> str:
    """Why a Kyverno background scan leaves the whole policy out, if it does."""
    if not spec["background"].flag(default=True):
        return "background scanning is off (spec.background is false)"
    mutates_existing = any(rule.field["mutate"]["targets"].elements() for rule in rules)
    for rule in rules:
        if compile_match(rule.field).needs_user or (
            not mutates_existing and user_variable(rule.field)
        ):
            return f"rule {rule.name} {_need_of_user(rule.field)}"
    return ""


def parts_left_out(rule: Rule) -> Iterator[LeftOut]:
    """One for each action of the rule that is not run, in a policy that is."""
    if has_action(rule.field, "mutate") or has_action(rule.field, "generate"):
        yield LeftOut(rule.name, FOR_PLANS)
    is_judging = has_action(rule.field, "validate") or has_action(rule.field, "verifyImages")
    if is_judging and (left_out := validation_left_out(rule)):
        yield left_out


def validation_left_out(rule: Rule) -> LeftOut | None:
    if left_out := _not_for_scans(rule):
        return left_out
    for form in UNSUPPORTED_FORMS:
        if rule.field["validate"][form].mapping():
            return LeftOut(rule.name, f"validate.{form} is not supported", is_unsupported=True)
    return None


def _not_for_scans(rule: Rule) -> LeftOut | None:
    if current_request():
        return None
    if need := _need_of_user(rule.field):
        return LeftOut(rule.name, f"it {need}")
    if not compile_match(rule.field).kinds():
        return LeftOut(rule.name, "it selects only subresources or operations other than CREATE")
    return None


def _need_of_user(rule: Field) -> str:
    if compile_match(rule).needs_user:
        return "needs the requesting user: it selects by subjects or roles"
    in_cel = _USER_IN_CEL.search(
        str([rule["validate"]["cel"].value, rule["celPreconditions"].value])
    )
    name = user_variable(rule) or user_path(rule) or (in_cel and in_cel[0])
    return f"needs the requesting user: it reads {name}" if name else ""
