"""Gives each object of a page its results, evaluating only what cannot be reused."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from hashlib import sha256

import msgspec

from backscan.digests import digest_of
from backscan.engine.scanning.answers import Answer, SharedAnswers
from backscan.engine.scanning.gaps import PolicyGaps
from backscan.engine.scanning.scanner import Scanner
from backscan.engine.scanning.sharing import Sharing
from backscan.errors import ClusterUnavailableError, EvaluationError
from backscan.lookups.lookups import Lookups
from backscan.objects import Ref
from backscan.policies.policy import Policy
from backscan.results import Verdict
from backscan.workloads import placement_and_containers
from backscan_models.results.object_results import NOTHING, ObjectResults, PolicyResults, Revision
from backscan_models.results.object_states import ObjectState
from backscan_models.results.updates import Listed, Update
from backscan_models.tables.job_keys import HEALTH_JOB
from backscan_tasks.scanning.parts import Part

# An object's `content` is a digest of all of it, and then one of what the policies read.
_DIGEST_BYTES = 10
_encode = msgspec.json.encode


@dataclass(frozen=True, slots=True, eq=False)
class _Reuse:
    """Per policy, the entry that still holds or None, and the positions of the Nones."""

    kept: tuple[PolicyResults | None, ...]
    pending: tuple[int, ...]


class Verdicts:
    """Judges objects of one type by the policies of a part."""

    def __init__(
        self,
        all_revisions: Mapping[str, tuple[Policy, Revision]],
        part: Part,
        lookups: Lookups,
        gaps: PolicyGaps,
        shared: SharedAnswers,
    ) -> None:
        self._type, self._other_versions = part.type, part.other_versions
        self._is_secret = part.type.is_secret
        self._lookups, self._gaps = lookups, gaps
        revisions = [all_revisions[key] for key in part.job_keys if key != HEALTH_JOB]
        self._policies = [policy for policy, _ in revisions]
        self._revisions = [revision for _, revision in revisions]
        all_policies = [policy for policy, _ in all_revisions.values()]
        self._sharing, self._shared = Sharing(self._policies, part.type, all_policies), shared
        self._scanner = lru_cache(maxsize=64)(self._make_scanner)
        self._entry = lru_cache(maxsize=4096)(self._make_entry)
        self._lasts = lru_cache(maxsize=8192)(self._entry_lasts)
        self._labels = lru_cache(maxsize=8192)(self._digest_labels)
        self.start_page()

    def start_page(self) -> None:
        """Results are shared within a page only, which keeps memory level."""
        self._reuse = cache(self._find_reuse)
        self._object_results = cache(self._make_results)
        self._is_known = cache(lambda old, new: old.merged(new).equals(old))

    def judge(
        self, raw: bytes, key: bytes, ref: Ref, uid: str, origin: str, old: ObjectState | None
    ) -> tuple[ObjectResults, Update | None]:
        # Even a digest of a Secret would let its values be guessed.
        whole = b"" if self._is_secret else sha256(raw).digest()[:_DIGEST_BYTES]
        labels = self._labels(ref.namespace) if old and old.labels else None
        stored = (old.content or b"") if old and old.labels == labels else b""
        known = old.results if old else NOTHING
        is_same = bool(whole) and stored[:_DIGEST_BYTES] == whole
        if is_same and not (reuse := self._reuse(known, False)).pending:
            return self._object_results(reuse, None), None
        sharing = self._sharing
        shared_key, own_key = sharing.key(raw), sharing.own_key(raw) if sharing.own_key else b""
        placement, containers = placement_and_containers(raw, ref)
        rest = _encode((uid, placement, containers))
        read = sha256(shared_key + own_key + rest).digest()[:_DIGEST_BYTES]
        is_alike = is_same or stored[_DIGEST_BYTES:] == read
        reuse, answer = self._reuse(known if is_alike else NOTHING, not is_same), None
        label_reads = self._lookups.label_reads
        if reuse.pending:
            answer = self._scanner(reuse.pending).judge_text(raw, ref, shared_key)
        if self._lookups.label_reads != label_reads:
            labels = self._labels(ref.namespace)
        results = self._object_results(reuse, answer)
        # What is stored stays true of the object as it was, so a moved status writes nothing.
        if is_alike and old and old.labels == labels and self._is_known(known, results):
            return results, None
        # A Secret's uid alone shows when it has been replaced.
        content = whole + read if whole else sha256(uid.encode()).digest()[:_DIGEST_BYTES]
        listed = Listed(uid, placement, content, labels, containers, origin)
        return results, Update(key, ref, results, listed)

    def _find_reuse(self, old: ObjectResults, has_moved: bool) -> _Reuse:
        """`has_moved` means that the object has changed, though not where it is read."""
        kept = tuple(
            [
                entry
                if (entry := old.entries.get(each.job_key))
                and entry.reusable
                and entry.revision.id == each.id
                and (not has_moved or self._lasts(position, entry))
                else None
                for position, each in enumerate(self._revisions)
            ]
        )
        return _Reuse(kept, tuple([place for place, entry in enumerate(kept) if entry is None]))

    def _entry_lasts(self, position: int, entry: PolicyResults) -> bool:
        verdicts = [each.verdict for each in entry.stored_verdicts]
        return self._sharing.is_lasting(self._policies[position], verdicts)

    def _make_results(self, reuse: _Reuse, answer: Answer | None) -> ObjectResults:
        entries = list(reuse.kept)
        if answer:
            entry, volatile = self._entry, answer.volatile
            for index, verdicts in enumerate(answer.verdicts):
                # A policy that gave no answer has no entry, so its stored one stays.
                if verdicts is not None:
                    position = reuse.pending[index]
                    entries[position] = entry(position, verdicts, index not in volatile)
        return ObjectResults(filter(None, entries))

    def _make_entry(
        self, position: int, verdicts: tuple[Verdict, ...], reusable: bool
    ) -> PolicyResults:
        return PolicyResults.of(self._revisions[position], verdicts, reusable)

    def _make_scanner(self, positions: tuple[int, ...]) -> Scanner:
        policies = [self._policies[position] for position in positions]
        return Scanner(
            policies,
            self._type,
            self._lookups,
            self._gaps,
            self._other_versions,
            self._sharing,
            self._shared,
        )

    def _digest_labels(self, namespace: str) -> bytes:
        try:
            labels = self._lookups.namespace_labels(namespace) if namespace else {}
        except (EvaluationError, ClusterUnavailableError):
            return b"unknown"
        return bytes.fromhex(digest_of(dict(labels)))
