"""Validation of a status's standard conditions."""

from backscan.apirules.networkpolicy.wording import (
    Problems,
    invalid,
    invalid_for,
    required,
    shown,
    too_long,
    unless_among,
)
from backscan.apirules.strategy import FieldProblem
from backscan.fields import Field
from backscan.values import names

_MOST_BYTES = {"reason": 1024, "message": 32 * 1024}


def condition_problems(conditions: Field) -> Problems:
    seen: set[str] = set()
    for condition in conditions.elements():
        name = condition["type"]
        if name.text() in seen:
            yield FieldProblem(name.path, f"Duplicate value: {shown(name.value)}")
        seen.add(name.text())
        yield from invalid_for(name, names.qualified_name_faults(name.text()))
        yield from unless_among(condition["status"], "False", "True", "Unknown")
        if (condition["observedGeneration"].value or 0) < 0:
            yield invalid(condition["observedGeneration"], "must be greater than or equal to zero")
        if not condition["lastTransitionTime"].present:
            yield required(condition["lastTransitionTime"])
        reason = condition["reason"]
        if reason.text():
            yield from invalid_for(reason, names.CONDITION_REASON.faults(reason.text()))
        else:
            yield required(reason)
        for key, limit in _MOST_BYTES.items():
            if names.byte_length(condition[key].text()) > limit:
                yield too_long(condition[key], limit)
