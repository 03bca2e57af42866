"""An earlier scan's failures, so that only new ones count."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

from backscan.errors import InputError
from backscan.files.sources import Source
from backscan.objects import Ref
from backscan.problems import Workload, written_rule
from backscan.results import Judgement, Outcome, Report, Verdict
from backscan.violations import Extent, extent_of, has_spread

BASELINE_PROPERTY = "baseline"
# As SARIF calls them.
NEW, UNCHANGED = "new", "unchanged"

# An error is never known: its object has still not been checked.
_COMPARED = (Outcome.FAIL, Outcome.WARN)
_REMEDY = "give what a complete `backscan scan -o json` printed"


class _Resource(msgspec.Struct, rename="camel", gc=False):
    api_version: str
    kind: str
    namespace: str
    name: str

    @property
    def ref(self) -> Ref:
        return Ref(self.api_version, self.kind, self.namespace, self.name)


class _Result(msgspec.Struct, gc=False):
    policy: str
    rule: str
    result: Outcome
    message: str
    resource: _Resource
    properties: dict[str, str] = {}


class _Workload(msgspec.Struct, gc=False):
    group: str
    kind: str
    namespace: str
    name: str


class _Owned(msgspec.Struct, gc=False):
    resource: _Resource
    workload: _Workload


class _Run(msgspec.Struct):
    action: str
    status: str


class _Scan(msgspec.Struct):
    run: _Run
    gaps: list[str]
    results: list[_Result]
    workloads: list[_Owned] = []


class Baseline:
    """Raises InputError for anything but the JSON of a complete scan."""

    def __init__(self, path: Path) -> None:
        scan = _read(Source(path, named=True))
        workloads = {
            e.resource.ref: Workload(*msgspec.structs.astuple(e.workload)) for e in scan.workloads
        }
        self._known: dict[tuple[Workload, str, str, Outcome], Extent] = {}
        for each in scan.results:
            if each.result in _COMPARED:
                ref, properties = each.resource.ref, tuple(each.properties.items())
                workload = workloads.get(ref) or Workload.alone(ref)
                key = workload, each.policy, written_rule(each.rule), each.result
                extent = extent_of(Verdict(each.rule, each.result, each.message, properties))
                self._known[key] = self._known.get(key, Extent()) | extent

    def marked(
        self, reports: Iterable[Report], workloads: Mapping[Ref, Workload]
    ) -> Iterator[Report]:
        """Each failure and warning gains a property that says whether it is new."""
        for report in reports:
            if any(verdict.outcome in _COMPARED for _, verdict in report.judgements):
                workload = workloads.get(report.resource) or Workload.alone(report.resource)
                judgements = tuple(self._marked(each, workload) for each in report.judgements)
                yield report._replace(judgements=judgements)
            else:
                yield report

    def _marked(self, judgement: Judgement, workload: Workload) -> Judgement:
        policy, verdict = judgement
        if verdict.outcome not in _COMPARED:
            return judgement
        key = workload, policy.qualified_name, written_rule(verdict.rule), verdict.outcome
        is_new = key not in self._known or has_spread(self._known[key], extent_of(verdict))
        # A rule's own report property of that name must not hide its failure.
        own = (each for each in verdict.properties if each[0] != BASELINE_PROPERTY)
        state = BASELINE_PROPERTY, NEW if is_new else UNCHANGED
        return policy, verdict._replace(properties=(*own, state))


def skipping_known(marked: Iterable[Report]) -> Iterator[Report]:
    """For whatever is to show, or to fail on, only the new."""
    for report in marked:
        if any(_is_known(verdict) for _, verdict in report.judgements):
            skipped = tuple((policy, _skipped(each)) for policy, each in report.judgements)
            yield report._replace(judgements=skipped)
        else:
            yield report


def _skipped(verdict: Verdict) -> Verdict:
    if not _is_known(verdict):
        return verdict
    return verdict._replace(outcome=Outcome.SKIP, message=f"in the baseline: {verdict.message}")


def count_known(marked: Iterable[Report]) -> int:
    return sum(_is_known(verdict) for report in marked for _, verdict in report.judgements)


def _is_known(verdict: Verdict) -> bool:
    return verdict.outcome in _COMPARED and (BASELINE_PROPERTY, UNCHANGED) in verdict.properties


def _read(source: Source) -> _Scan:
    try:
        scan = msgspec.json.decode(source.read(), type=_Scan)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        detail = f" ({error})" if isinstance(error, msgspec.DecodeError) else ""
        problem = f"is not the JSON of a scan{detail}"
        raise InputError(problem, file=source.name, remedy=_REMEDY) from None
    if scan.run.action != "scan":
        raise InputError("is not the JSON of a scan", file=source.name, remedy=_REMEDY)
    if scan.gaps or scan.run.status != "complete":
        raise InputError("is of an incomplete scan", file=source.name, remedy=_REMEDY)
    return scan
