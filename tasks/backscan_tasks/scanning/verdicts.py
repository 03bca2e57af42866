"""Gives each object of a page its results, evaluating only what cannot be reused."""

from collections.abc import Sequence
from functools import cache, lru_cache
from hashlib import sha256
from typing import NamedTuple

import msgspec

from backscan.digests import digest_of
from backscan.engine.scanning.gaps import PolicyGaps
from backscan.engine.scanning.scanner import Answer, Scanner
from backscan.errors import ClusterUnavailableError, EvaluationError
from backscan.lookups.lookups import Lookups
from backscan.objects import Ref
from backscan.policies.policy import Policy
from backscan.results import Outcome, Verdict
from backscan.workloads import Placement, container_names, placement_of
from backscan_models.results.object_results import NOTHING, ObjectResults, PolicyResults, Revision
from backscan_models.results.object_states import ObjectState
from backscan_models.results.updates import Listed, Update
from backscan_tasks.scanning.parts import Part

_decode = msgspec.json.Decoder().decode
_UNREADABLE = (Verdict("", Outcome.ERROR, "the object is nested too deeply or has a bad number"),)


class _Reuse(NamedTuple):
    """Per policy, the entry that still holds or None, and the positions of the Nones."""

    kept: tuple[PolicyResults | None, ...]
    pending: tuple[int, ...]


class Verdicts:
    """Judges objects of one type by some policies."""

    def __init__(
        self,
        revisions: Sequence[tuple[Policy, Revision]],
        part: Part,
        lookups: Lookups,
        gaps: PolicyGaps,
    ) -> None:
        self._type, self._other_versions = part.type, part.other_versions
        self._lookups, self._gaps = lookups, gaps
        self._policies = [policy for policy, _ in revisions]
        self._revisions = [revision for _, revision in revisions]
        self._scanner = lru_cache(maxsize=64)(self._make_scanner)
        self._entry = lru_cache(maxsize=8192)(self._make_entry)
        self._labels = lru_cache(maxsize=8192)(self._digest_labels)
        self.start_page()

    def start_page(self) -> None:
        """Results are shared within a page only, which keeps memory level."""
        self._reuse = cache(self._find_reuse)
        self._object_results = cache(self._make_results)
        self._is_known = cache(lambda old, new: old.merged(new).equals(old))

    def judge(
        self, raw: bytes, key: bytes, ref: Ref, uid: str, old: ObjectState | None
    ) -> tuple[ObjectResults, Update | None]:
        # Even a digest of a Secret would let its values be guessed.
        content = None if self._type.is_secret else sha256(raw).digest()[:16]
        labels = self._labels(ref.namespace) if old and old.labels else None
        if old and not (content and old.content == content and old.labels == labels):
            old = None
        reuse = self._reuse(old.results if old else NOTHING)
        if not reuse.pending:
            return self._object_results(reuse, None), None
        lookups = self._lookups
        label_reads = lookups.label_reads
        try:
            resource = _decode(raw)
        except (RecursionError, msgspec.DecodeError):
            answer, placement = Answer((_UNREADABLE,) * len(reuse.pending)), Placement.alone(ref)
            containers = ""
        else:
            answer = self._scanner(reuse.pending).judge(resource, ref)
            placement, containers = placement_of(resource, ref), container_names(resource)
        if lookups.label_reads != label_reads:
            labels = self._labels(ref.namespace)
        results = self._object_results(reuse, answer)
        if old and old.labels == labels and self._is_known(old.results, results):
            return results, None
        return results, Update(
            key, ref, results, Listed(uid, placement, content, labels, containers)
        )

    def _find_reuse(self, old: ObjectResults) -> _Reuse:
        kept = tuple(
            [
                entry
                if (entry := old.entries.get(each.job_key))
                and entry.reusable
                and entry.revision.id == each.id
                else None
                for each in self._revisions
            ]
        )
        return _Reuse(kept, tuple([place for place, entry in enumerate(kept) if entry is None]))

    def _make_results(self, reuse: _Reuse, answer: Answer | None) -> ObjectResults:
        entries = list(reuse.kept)
        if answer:
            for index, position in enumerate(reuse.pending):
                # A policy that gave no answer has no entry, so its stored one stays.
                if (verdicts := answer.verdicts[index]) is not None:
                    entries[position] = self._entry(
                        position, verdicts, index not in answer.volatile
                    )
        return ObjectResults(filter(None, entries))

    def _make_entry(
        self, position: int, verdicts: tuple[Verdict, ...], reusable: bool
    ) -> PolicyResults:
        return PolicyResults.of(self._revisions[position], verdicts, reusable)

    def _make_scanner(self, positions: tuple[int, ...]) -> Scanner:
        policies = [self._policies[position] for position in positions]
        return Scanner(policies, self._type, self._lookups, self._gaps, self._other_versions)

    def _digest_labels(self, namespace: str) -> bytes:
        try:
            labels = self._lookups.namespace_labels(namespace) if namespace else {}
        except (EvaluationError, ClusterUnavailableError):
            return b"unknown"
        return bytes.fromhex(digest_of(dict(labels)))
