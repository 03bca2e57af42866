"""Where in the scanned files each finding lies."""

from collections.abc import Iterable
from functools import cache

from backscan.cluster.files.cluster import FileCluster
from backscan.files.field_places import FieldPlaces, Place
from backscan.objects import Ref, dig
from backscan.policies.policy import Policy
from backscan.results import Judgement, Outcome, PolicyInfo
from backscan.values.read_sets import ReadSet, UnboundedReadError
from backscan.violations import Violation, violations_of


class FindingPlaces:
    def __init__(self, policies: Iterable[Policy], files: FileCluster) -> None:
        self._policies, self._files = {policy.info: policy for policy in policies}, files
        self._fields, self._reads = FieldPlaces(files.streams), cache(self._reads_of)

    def __call__(self, ref: Ref, judgement: Judgement) -> list[Place]:
        """One for each violation. Where the rule names no field, it is the one that it reads."""
        manifest, (policy, verdict) = self._files.manifest(ref), judgement
        if manifest is None:
            return []
        is_failure = verdict.outcome is not Outcome.ERROR
        reads = self._reads(policy, ref.api_version, ref.kind) if is_failure else None
        violations = violations_of(verdict) or [Violation(())]
        return list(dict.fromkeys(self._fields.place(manifest, *e, reads) for e in violations))

    def _reads_of(self, info: PolicyInfo, api_version: str, kind: str) -> ReadSet | None:
        policy, served = self._policies.get(info), self._files.catalog().for_kind(api_version, kind)
        # Of several rules, it is not known which reads what.
        if not policy or not served or len(dig(policy.document, "spec", "rules") or ()) > 1:
            return None
        try:
            reading = policy.validation.reading_for(served)
        except (UnboundedReadError, RecursionError):
            return None
        return reading.reads if reading else None
