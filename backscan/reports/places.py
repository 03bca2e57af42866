"""Where in the scanned files each finding lies."""

from collections.abc import Callable, Iterable
from functools import cache

from backscan.cluster.catalog import ResourceType
from backscan.files.field_places import FieldPlaces, Place
from backscan.files.manifests import Manifest
from backscan.objects import Ref, dig
from backscan.policies.policy import Policy
from backscan.results import Judgement, Outcome, PolicyInfo
from backscan.values.read_sets import ReadSet, UnboundedReadError
from backscan.violations import Violation, violations_of


class FindingPlaces:
    def __init__(
        self,
        policies: Iterable[Policy],
        manifest_of: Callable[[Ref], Manifest | None],
        type_of: Callable[[str, str], ResourceType | None],
    ) -> None:
        self._policies = {policy.info: policy for policy in policies}
        self._manifest_of, self._type_of = manifest_of, type_of
        self._fields, self._reads = FieldPlaces(), cache(self._reads_of)

    def __call__(self, ref: Ref, judgement: Judgement) -> list[Place]:
        """One for each violation. Where the rule names no field, it is the one that it reads."""
        manifest, (policy, verdict) = self._manifest_of(ref), judgement
        if manifest is None:
            return []
        is_failure = verdict.outcome is not Outcome.ERROR
        reads = self._reads(policy, ref.api_version, ref.kind) if is_failure else None
        violations = violations_of(verdict) or [Violation(())]
        return list(dict.fromkeys(self._fields.place(manifest, *e, reads) for e in violations))

    def _reads_of(self, info: PolicyInfo, api_version: str, kind: str) -> ReadSet | None:
        policy, served = self._policies.get(info), self._type_of(api_version, kind)
        # Of several rules, it is not known which reads what.
        if not policy or not served or len(dig(policy.document, "spec", "rules") or ()) > 1:
            return None
        try:
            reading = policy.validation.reading_for(served)
        except (UnboundedReadError, RecursionError):
            return None
        return reading.reads if reading else None
