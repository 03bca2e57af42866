"""Why a scan leaves out a policy that is written in CEL."""

import re
from collections.abc import Iterator
from typing import Any

from backscan.fields import Field
from backscan.policies.admission import current_request
from backscan.policies.compiled import Caution

NOTHING_CREATED = "it selects no objects, only subresources or operations other than CREATE"
_USER = re.compile(r"\buserInfo\b|(?<![\w.'\"])authorizer\b")


def why_not_for_scans(spec: Field, *, all_rules: bool) -> str:
    """What a Kyverno policy's own `evaluation` and `matchConstraints` say; empty if it runs."""
    evaluation = spec["evaluation"]
    mode, request = mode_of(evaluation["mode"]), current_request()
    if request and request.mode != "Kubernetes":
        return "" if mode == request.mode else f"its evaluation mode is not {request.mode}"
    if mode != "Kubernetes":
        return f"its evaluation mode is {mode}, which is not for Kubernetes objects"
    if not spec["matchConstraints"].present:
        return "it has no matchConstraints, so it matches nothing"
    if request or evaluation["background"]["enabled"].flag(True):
        return ""
    if not evaluation["admission"]["enabled"].flag(True):
        return "both admission and background scanning are off"
    if user := user_variable(spec):
        return f"background scanning is off, and it needs the requesting user: it reads {user}"
    return "" if all_rules else "background scanning is off"


def mode_of(field: Field) -> str:
    """A misspelt mode is refused, or it would switch its document off."""
    return field.choice("Kubernetes", "JSON", "Envoy", "HTTP", default="Kubernetes")


def user_cautions(spec: Field) -> tuple[Caution, ...]:
    """For a policy that asks to be scanned although it reads the user."""
    if user_variable(spec) != "request.userInfo":
        return ()
    return (Caution(spec.path, "reads request.userInfo, which is empty in a scan"),)


def user_variable(spec: Field) -> str:
    """What a verdict rests on that only a real request has, if anything."""
    found = next(filter(None, map(_USER.search, _deciding_expressions(spec.value))), None)
    return found[0].replace("userInfo", "request.userInfo") if found else ""


def _deciding_expressions(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _deciding_expressions(each)
    elif isinstance(value, dict):
        if isinstance(value.get("expression"), str):
            yield value["expression"]
        yield from _deciding_expressions(list(value.values()))
