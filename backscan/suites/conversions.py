"""Gives a converted policy the values that its original's suite has for look-ups."""

import re
from dataclasses import replace
from typing import Any

from backscan.fields import Field
from backscan.objects import Json
from backscan.policies.admission import AdmissionRequest, overlaid
from backscan.policies.origin import SourceRule

_LOOK_UP = re.compile(r"(?<![\w.])(?:resource|http|globalContext)\.|\bvariables\.fetched")


def for_conversion(request: AdmissionRequest, source: SourceRule, policy: Json) -> AdmissionRequest:
    """A context entry keeps its name as a variable, but for case and punctuation."""
    own = request.rule_values.get(source.rule)
    supplied = overlaid(request.variables, own.variables if own else {})
    values = {_bare(name): value for name, value in supplied.items()}
    replaced = {
        name: _typed(values[_bare(name)], each["expression"].text())
        for each in Field(policy)["spec"]["variables"].elements()
        if _bare(name := each["name"].text()) in values
        and _LOOK_UP.search(each["expression"].text())
    }
    # A rule's values can describe the request too.
    stated = Field(supplied)["request"].mapping()
    others = {key: value for key, value in stated.items() if key not in ("object", "oldObject")}
    return replace(request, cel_variables=replaced, fields=overlaid(request.fields, others))


def _typed(value: Any, expression: str) -> Any:
    """Suites often quote a count, which a classic condition compares as a number anyway."""
    is_count = expression.startswith("size(") and isinstance(value, str) and value.isdecimal()
    return int(value) if is_count else value


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
