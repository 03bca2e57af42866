"""Gives each object of a page its standing, evaluating only what cannot be reused."""

from collections.abc import Sequence
from functools import cache, lru_cache
from hashlib import sha256
from typing import NamedTuple

import msgspec

from backscan.cluster.catalog import ResourceType
from backscan.digests import digest_of
from backscan.engine.scanning.scanner import Answer, Scanner
from backscan.errors import EvaluationError
from backscan.objects import Ref
from backscan.results import Outcome, Verdict
from backscan.workloads import Placement, placement_of
from backscan_models.ledger import Sighting, Update
from backscan_models.object_states import ObjectState
from backscan_models.standing import NOTHING, Entry, Standing
from backscan_models.tables import Action
from backscan_tasks.scope import RunScope

_decode = msgspec.json.Decoder().decode
_UNREADABLE = (Verdict("", Outcome.ERROR, "the object is nested too deeply or has a bad number"),)


class _Reuse(NamedTuple):
    """Per policy, the entry that still holds or None, and the positions of the Nones."""

    kept: tuple[Entry | None, ...]
    pending: tuple[int, ...]


class Verdicts:
    """Judges objects of one type by the policies of some lanes."""

    def __init__(self, scope: RunScope, resource_type: ResourceType, lanes: Sequence[str]) -> None:
        revisions = scope.revisions(Action.SCAN)
        self._scope = scope
        self._type = resource_type
        self._policies = [revisions[lane][0] for lane in lanes]
        self._revisions = [revisions[lane][1] for lane in lanes]
        self._scanner = lru_cache(maxsize=64)(self._make_scanner)
        self._entry = lru_cache(maxsize=8192)(self._make_entry)
        self._labels = lru_cache(maxsize=8192)(self._digest_labels)
        self.start_page()

    def start_page(self) -> None:
        """Standings are shared within a page only, which keeps memory level."""
        self._reuse = cache(self._find_reuse)
        self._standing = cache(self._make_standing)
        self._is_known = cache(lambda old, new: old.merged(new).equals(old))

    def judge(
        self, raw: bytes, key: bytes, ref: Ref, uid: str, old: ObjectState | None
    ) -> tuple[Standing, Update | None]:
        # Even a digest of a Secret would let its values be guessed.
        content = None if self._type.is_secret else sha256(raw).digest()[:16]
        labels = self._labels(ref.namespace) if old and old.labels else None
        if old and not (content and old.content == content and old.labels == labels):
            old = None
        reuse = self._reuse(old.standing if old else NOTHING)
        if not reuse.pending:
            return self._standing(reuse, None), None
        lookups = self._scope.lookups
        label_reads = lookups.label_reads
        try:
            resource = _decode(raw)
        except (RecursionError, msgspec.DecodeError):
            answer, placement = Answer((_UNREADABLE,) * len(reuse.pending)), Placement.alone(ref)
        else:
            answer = self._scanner(reuse.pending).judge(resource, ref)
            placement = placement_of(resource, ref)
        if lookups.label_reads != label_reads:
            labels = self._labels(ref.namespace)
        standing = self._standing(reuse, answer)
        if old and old.labels == labels and self._is_known(old.standing, standing):
            return standing, None
        return standing, Update(key, ref, standing, Sighting(uid, placement, content, labels))

    def _find_reuse(self, old: Standing) -> _Reuse:
        kept = tuple(
            [
                entry
                if (entry := old.entries.get(each.lane))
                and entry.reusable
                and entry.revision.id == each.id
                else None
                for each in self._revisions
            ]
        )
        return _Reuse(kept, tuple([place for place, entry in enumerate(kept) if entry is None]))

    def _make_standing(self, reuse: _Reuse, answer: Answer | None) -> Standing:
        entries = list(reuse.kept)
        if answer:
            for index, position in enumerate(reuse.pending):
                reusable = index not in answer.volatile
                entries[position] = self._entry(position, answer.verdicts[index], reusable)
        return Standing(filter(None, entries))

    def _make_entry(self, position: int, verdicts: tuple[Verdict, ...], reusable: bool) -> Entry:
        return Entry.of(self._revisions[position], verdicts, reusable)

    def _make_scanner(self, positions: tuple[int, ...]) -> Scanner:
        policies = [self._policies[position] for position in positions]
        return Scanner(policies, self._type, self._scope.lookups)

    def _digest_labels(self, namespace: str) -> bytes:
        try:
            labels = self._scope.lookups.namespace_labels(namespace) if namespace else {}
        except EvaluationError:
            return b"unknown"
        return bytes.fromhex(digest_of(dict(labels)))
