"""SARIF 2.1.0, for code scanning. It holds findings only: fail, warn and error."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from msgspec.json import encode

from backscan.digests import digest_of
from backscan.objects import Json, Ref
from backscan.reports.baseline import BASELINE_PROPERTY, NEW, UNCHANGED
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
                out.write(separator + encode(_result(rule, policy, verdict, resource, heading)))
                separator = b",\n"
    driver = {"name": "backscan", "version": VERSION, "rules": [_rule(*e) for e in rules.items()]}
    rest = {"tool": {"driver": driver}, "invocations": [_invocation(heading)]}
    out.write(b"\n]," + encode(rest)[1:] + b"]}\n")


def _result(rule: str, policy: PolicyInfo, verdict: Verdict, ref: Ref, heading: Heading) -> Json:
    properties = dict(verdict.properties)
    name, cluster = "/".join(filter(None, ref.identity)), heading.cluster_of(verdict)
    places = heading.places(ref, (policy, verdict)) or [heading.origin(ref) or ("", 0)]
    # Code scanning refuses a result that has no file, so an object without one is given a path.
    stand_in = "/".join(quote(each, safe="") for each in (cluster, *ref.identity) if each)
    first, *others = (_physical_location(*each, f"clusters/{stand_in}") for each in places)
    logical = {"name": ref.name, "fullyQualifiedName": name, "kind": "resource"}
    result = {
        "ruleId": rule,
        "level": "warning" if verdict.outcome is Outcome.WARN else "error",
        "message": _message(f"{ref}: {verdict.message or verdict.outcome}"),
        "locations": [first | {"logicalLocations": [logical]}],
        "partialFingerprints": {"backscan/v1": digest_of([cluster, rule, name])},
        "properties": {"result": verdict.outcome.value, "resource": ref.to_json()},
    }
    if others:
        result["relatedLocations"] = [each | {"id": at} for at, each in enumerate(others, 1)]
    if properties.get(BASELINE_PROPERTY) in (NEW, UNCHANGED):
        result["baselineState"] = properties[BASELINE_PROPERTY]
    return result


def _physical_location(file: str, line: int, stand_in: str) -> Json:
    path = Path(file)
    if not file or file == "<stdin>":
        uri = "stdin" if file else stand_in
    elif path.is_absolute() and not path.is_relative_to(Path.cwd()):
        uri = path.as_uri()
    else:
        relative = path.relative_to(Path.cwd()) if path.is_absolute() else path
        uri = quote(relative.as_posix(), errors="surrogateescape")
    place = {"artifactLocation": {"uri": uri}, "region": {"startLine": max(line, 1)}}
    return {"physicalLocation": place}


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
