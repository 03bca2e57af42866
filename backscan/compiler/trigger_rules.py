"""The mutate-existing and generating rules that the creation or update of an object sets off."""

from collections.abc import Sequence
from dataclasses import replace

from backscan.compiler.plan_rules import compile_plan_rules
from backscan.engine.planning.fingerprints import mentions, text_of
from backscan.errors import PolicyError
from backscan.objects import Json, dig
from backscan.policies.compiled import Companions
from backscan.policies.plan_rule import PlanRule
from backscan.policies.triggering import UPDATE, triggered_by


def compile_trigger_rules(
    document: Json, companions: Companions, existing: Sequence[PlanRule], operation: str
) -> tuple[PlanRule, ...]:
    """`existing` are the policy's rules as they run on existing objects.

    A rule stays `scheduled`, and so needs no `triggered` hold, only if the schedule would come to
    the same change.
    """
    if not existing:
        return ()
    spec = document["spec"]
    is_off = False in (spec.get("admission"), dig(spec, "evaluation", "admission", "enabled"))
    try:
        with triggered_by(operation):
            compiled = compile_plan_rules(document, companions)
    except PolicyError:
        # It has compiled for existing objects, so the fault lies where only this operation leads.
        return ()
    scheduled = {each.name: _kinds(each) for each in existing if each.scheduled}
    rules = []
    for rule in compiled:
        if rule.admission or rule.timed or rule.why_idle or not rule.triggers:
            continue
        written = _as_written(spec, rule.name)
        # A watch does not say what was there before, and a guess could only write wrongly.
        if operation == UPDATE and mentions(text_of(written), "oldObject"):
            continue
        is_same = rule.name in scheduled and _kinds(rule) <= scheduled[rule.name]
        is_same &= not (operation == UPDATE and _depends_on_operation(written, spec))
        if is_same or not is_off:
            rules.append(replace(rule, scheduled=is_same))
    return tuple(rules)


def _kinds(rule: PlanRule) -> set[str]:
    return {each.text for each in rule.triggers}


def _as_written(spec: Json, name: str) -> Json:
    return next((each for each in spec.get("rules") or () if each.get("name") == name), spec)


def _depends_on_operation(written: Json, spec: Json) -> bool:
    """Beyond naming both operations in its match."""
    conditions = text_of([written, spec.get("webhookConfiguration")])
    return mentions(conditions, "operation") or any(
        ("CREATE" in each) != (UPDATE in each) for each in _operation_lists(written)
    )


def _operation_lists(value: object) -> list[list[object]]:
    if isinstance(value, dict):
        own = [found] if isinstance(found := value.get("operations"), list) else []
        return own + _operation_lists(list(value.values()))
    return [e for each in value for e in _operation_lists(each)] if isinstance(value, list) else []
