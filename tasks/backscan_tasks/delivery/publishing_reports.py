"""The report that an object should have in its cluster, and how backscan tells its own."""

from typing import NamedTuple

from backscan.digests import digest_of
from backscan.objects import Json, Ref, api_group, dig
from backscan.reports.policy_reports import (
    MANAGED_BY,
    REPORT_KINDS,
    in_report_order,
    report_identity,
    report_result,
)
from backscan.reports.sharing import Judgements, Shared, count_outcomes
from backscan.results import Report
from backscan.text import storable
from backscan_models.db.keys import hashed_id, object_key
from backscan_models.results.published_reports import Published
from backscan_models.tables import now

# The second sets them apart from what someone has made with `-o policyreport` and applied.
LABELS = MANAGED_BY | {"backscan/published": "true"}
SELECTOR = ",".join(f"{name}={value}" for name, value in LABELS.items())

# Kyverno names a report with its object's uid alone, and needs to find that name free.
_SUFFIX = "-backscan"
# A policy about every kind would otherwise have reports on reports, without end.
_REPORT_GROUPS = {"reports.kyverno.io", *(api_group(each) for each, _ in REPORT_KINDS.values())}


class Wanted(NamedTuple):
    id: int
    key: bytes
    digest: str
    # Without timestamps.
    report: Json

    def stamped(self) -> Json:
        stamp = {"timestamp": {"seconds": int(now().timestamp()), "nanos": 0}}
        return self.report | {"results": [each | stamp for each in self.report["results"]]}


class Renderer:
    def __init__(self, cluster_id: int, format: str) -> None:
        self._cluster_id = cluster_id
        self._api_version, self._kind = REPORT_KINDS[format]
        self._content = Shared(_content)

    def wanted(self, key: bytes, report: Report) -> Wanted | None:
        """None for an object that cannot own a report."""
        if not report.uid or report.resource.group in _REPORT_GROUPS:
            return None
        kind = self._kind if report.resource.namespace else f"Cluster{self._kind}"
        head: Json = {"apiVersion": self._api_version, "kind": kind} | report_identity(report)
        head["metadata"] |= {"name": head["metadata"]["name"][:244] + _SUFFIX, "labels": LABELS}
        content, digest = self._content(report.judgements)
        return Wanted(_id(self._cluster_id, head), key, _digest(head, digest), head | content)


def is_ours(report: Json) -> bool:
    return LABELS.items() <= (dig(report, "metadata", "labels") or {}).items()


def record_of(cluster_id: int, report: Json) -> Published:
    """Of a report as the cluster has it, so that an edit by someone else shows in the digest."""
    metadata, scope = report["metadata"], report.get("scope") or {}
    about = Ref(*(str(scope.get(e, "")) for e in ("apiVersion", "kind", "namespace", "name")))
    results = [
        {name: value for name, value in each.items() if name != "timestamp"}
        for each in report.get("results") or ()
    ]
    return Published(
        _id(cluster_id, report),
        cluster_id,
        object_key(cluster_id, about),
        report["apiVersion"],
        metadata.get("namespace", ""),
        storable(metadata["name"]),
        metadata["uid"],
        metadata["resourceVersion"],
        _digest(report, digest_of({"summary": report.get("summary"), "results": results})),
    )


def _content(judgements: Judgements) -> tuple[Json, str]:
    results = [report_result(each) for each in in_report_order(judgements)]
    content = {"summary": count_outcomes(judgements), "results": results}
    return content, digest_of(content)


def _id(cluster_id: int, report: Json) -> int:
    place = report["metadata"].get("namespace", ""), report["metadata"]["name"]
    return hashed_id(repr((cluster_id, report["apiVersion"], *place)).encode())


def _digest(report: Json, content: str) -> str:
    return digest_of([report.get("scope"), report["metadata"].get("ownerReferences"), content])[:24]
