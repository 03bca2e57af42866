"""One Kubernetes report object per scanned object, as a YAML stream."""

import re
import uuid
from collections.abc import Iterable
from functools import lru_cache
from typing import BinaryIO

from backscan.files.yaml_text import dump_yaml
from backscan.objects import Json
from backscan.reports.heading import Heading
from backscan.reports.sharing import REMEMBERED, Judgements, Shared, count_outcomes
from backscan.reports.wording import with_shortfalls
from backscan.results import Judgement, Report, verdict_json

_VALID_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,251}[a-z0-9])?")

# By format: the API version, and the kind of a namespaced object's report.
REPORT_KINDS = {
    "policyreport": ("wgpolicyk8s.io/v1alpha2", "PolicyReport"),
    "openreports": ("openreports.io/v1alpha1", "Report"),
}
# Kyverno deletes reports that carry its name here and that it did not make.
MANAGED_BY = {"app.kubernetes.io/managed-by": "backscan"}


def write_policyreport(reports: Iterable[Report], out: BinaryIO, heading: Heading) -> None:
    _write(*REPORT_KINDS["policyreport"], reports, out, heading)


def write_openreports(reports: Iterable[Report], out: BinaryIO, heading: Heading) -> None:
    _write(*REPORT_KINDS["openreports"], reports, out, heading)


def _write(
    api_version: str, kind: str, reports: Iterable[Report], out: BinaryIO, heading: Heading
) -> None:
    seconds = int(heading.time.timestamp())

    def dump_results(judgements: Judgements) -> bytes:
        ordered = in_report_order(judgements)
        summary = dump_yaml({"summary": count_outcomes(judgements)})
        return "".join([summary, "results:\n", *(_entry(j, seconds) for j in ordered)]).encode()

    results_of = Shared(dump_results)
    for report in with_shortfalls(reports, heading):
        own_kind = kind if report.resource.namespace else f"Cluster{kind}"
        head = {"apiVersion": api_version, "kind": own_kind} | report_identity(report)
        out.write(b"---\n" + dump_yaml(head).encode() + results_of(report.judgements))


def in_report_order(judgements: Judgements) -> list[Judgement]:
    return sorted(judgements, key=lambda j: (j[0].qualified_name, j[1].rule, j[0].source))


def report_identity(report: Report) -> Json:
    resource = report.resource
    scope = {k: v for k, v in (resource.to_json() | {"uid": report.uid}).items() if v}
    # An object in a file may have no uid, or one that is no valid name.
    stand_in = uuid.uuid5(uuid.NAMESPACE_URL, "/".join(resource.identity))
    metadata: Json = {"name": report.uid if _VALID_NAME.fullmatch(report.uid) else str(stand_in)}
    if resource.namespace:
        metadata["namespace"] = resource.namespace
    metadata["labels"] = dict(MANAGED_BY)
    if report.uid:
        metadata["ownerReferences"] = [{k: v for k, v in scope.items() if k != "namespace"}]
    return {"metadata": metadata, "scope": scope}


def report_result(judgement: Judgement) -> Json:
    """One of a report's `results`, but for its timestamp."""
    policy, verdict = judgement
    stated = {name: value for name, value in verdict_json(policy, verdict).items() if value}
    return stated | {
        "source": policy.source,
        "scored": policy.scored,
        "properties": {"process": "background scan", **dict(verdict.properties)},
    }


@lru_cache(maxsize=REMEMBERED)
def _entry(judgement: Judgement, seconds: int) -> str:
    return dump_yaml([report_result(judgement) | {"timestamp": {"seconds": seconds, "nanos": 0}}])
