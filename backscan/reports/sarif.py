"""SARIF 2.1.0, for code scanning. It holds findings only: fail, warn and error."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import BinaryIO
from urllib.parse import quote

from msgspec.json import encode

from backscan.digests import digest_of
from backscan.objects import Json, Ref
from backscan.reports.heading import Heading
from backscan.reports.wording import rule_id
from backscan.results import FINDING_OUTCOMES, Outcome, PolicyInfo, Report, Verdict
from backscan.text import storable
from backscan.version import VERSION

_OPENING = (
    b'{"$schema":"https://json.schemastore.org/sarif-2.1.0.json","version":"2.1.0",'
    b'"runs":[{"results":['
)
# A score within each of the bands by which code scanning tools rank alerts.
_SCORES = {"critical": "9.5", "high": "8.0", "medium": "5.5", "low": "2.0", "info": "0.0"}


def write_sarif(reports: Iterable[Report], out: BinaryIO, heading: Heading) -> None:
    rules: dict[str, PolicyInfo] = {}
    out.write(_OPENING)
    separator = b"\n"
    for resource, _, judgements in reports:
        for policy, verdict in judgements:
            if verdict.outcome in FINDING_OUTCOMES:
                rule = rule_id(policy.qualified_name, verdict.rule)
                rules.setdefault(rule, policy)
                out.write(separator + encode(_result(rule, verdict, resource, heading)))
                separator = b",\n"
    driver = {"name": "backscan", "version": VERSION, "rules": [_rule(*e) for e in rules.items()]}
    rest = {"tool": {"driver": driver}, "invocations": [_invocation(heading)]}
    out.write(b"\n]," + encode(rest)[1:] + b"]}\n")


def _result(rule: str, verdict: Verdict, resource: Ref, heading: Heading) -> Json:
    name = "/".join(filter(None, resource.identity))
    location: Json = {
        "logicalLocations": [
            {"name": resource.name, "fullyQualifiedName": name, "kind": "resource"}
        ]
    }
    if origin := heading.origin(resource):
        location["physicalLocation"] = _physical_location(*origin)
    return {
        "ruleId": rule,
        "level": "warning" if verdict.outcome is Outcome.WARN else "error",
        "message": _message(f"{resource}: {verdict.message or verdict.outcome}"),
        "locations": [location],
        "partialFingerprints": {"backscan/v1": digest_of([heading.run["cluster"], rule, name])},
        "properties": {"result": verdict.outcome.value, "resource": resource.to_json()},
    }


def _physical_location(file: str, line: int) -> Json:
    path = PurePath(file)
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
    return {"artifactLocation": {"uri": uri}, "region": {"startLine": max(line, 1)}}


def _rule(rule: str, policy: PolicyInfo) -> Json:
    properties: Json = {"tags": [policy.category] if policy.category else []}
    if policy.severity:
        properties |= {"severity": policy.severity, "security-severity": _SCORES[policy.severity]}
    description = _message(f"{policy.kind} {rule}")
    return {"id": rule, "shortDescription": description, "properties": properties}


def _invocation(heading: Heading) -> Json:
    return {
        "executionSuccessful": not heading.shortfalls,
        "toolExecutionNotifications": [
            {"level": level, "message": _message(storable(text))}
            for level, texts in (("error", heading.shortfalls), ("note", heading.notes))
            for text in texts
        ],
    }


def _message(text: str) -> Json:
    # Even in plain text, SARIF reads `[words](address)` as a link.
    return {"text": text.replace("](", "] (")}
