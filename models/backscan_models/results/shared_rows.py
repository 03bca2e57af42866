"""Turns objects' results into shared rows and back."""

from collections.abc import Collection, Iterable

import msgspec
from sqlmodel import Session, col, select

from backscan.results import Outcome, PolicyInfo, Verdict
from backscan.text import storable
from backscan_models.db import bulk
from backscan_models.results.object_results import (
    ObjectResults,
    PolicyResults,
    Revision,
    StoredVerdict,
)
from backscan_models.tables import RevisionRow, SetMember, VerdictRow, VerdictSet

_REMEMBERED_ROWS = 20_000
_OUTCOMES = {outcome.value: outcome for outcome in Outcome}
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode
_properties = msgspec.json.Decoder(dict[str, str]).decode


class SharedRows:
    """Remembers what it has read, which never goes stale: a row's id is a hash of the row."""

    def __init__(self) -> None:
        self._revisions: dict[int, Revision] = {}
        self._verdicts: dict[int, StoredVerdict] = {}
        self._entries: dict[tuple[int, bool, tuple[int, ...]], PolicyResults] = {}
        self._bases: dict[bytes, PolicyResults] = {}
        self._sets: dict[int, dict[str, PolicyResults]] = {}

    def load(self, session: Session, set_ids: Collection[int], verdict_ids: Iterable[int]) -> None:
        """Fetches what `results` will need for these."""
        if len(self._verdicts) + len(self._sets) > _REMEMBERED_ROWS:
            for cache in (self._revisions, self._verdicts, self._entries, self._bases, self._sets):
                cache.clear()
        query = "SELECT id, basis FROM verdict_sets WHERE id {among}"
        rows = bulk.select_among(session, query, set(set_ids) - self._sets.keys())
        # Sets differ in few of their entries, so each distinct entry is decoded only once.
        sets = {id: [*map(bytes, _split(basis))] for id, basis in rows}
        unknown = {basis for listed in sets.values() for basis in listed} - self._bases.keys()
        bases = {basis: msgspec.json.decode(basis) for basis in unknown}
        self._load_revisions(session, {id for id, _, _ in bases.values()})
        self._load_verdicts(session, set(verdict_ids).union(*(ids for _, _, ids in bases.values())))
        self._bases |= {basis: self._entry(*fields) for basis, fields in bases.items()}
        for id, listed in sets.items():
            self._sets[id] = {
                each.revision.job_key: each for each in map(self._bases.__getitem__, listed)
            }

    def revisions_in(self, set_id: int) -> list[Revision]:
        return [entry.revision for entry in self._sets[set_id].values()]

    def results(self, set_id: int, finding_verdicts: Iterable[int] = ()) -> ObjectResults:
        entries = dict(self._sets[set_id])
        for id in finding_verdicts:
            old = entries[self._verdicts[id].revision.job_key]
            ids = [id, *(each.id for each in old.stored_verdicts)]
            entries[old.revision.job_key] = self._entry(old.revision.id, old.reusable, ids)
        return ObjectResults(entries.values())

    def stored_verdict(self, verdict_id: int) -> StoredVerdict:
        return self._verdicts[verdict_id]

    def _entry(self, revision_id: int, reusable: bool, verdict_ids: list[int]) -> PolicyResults:
        key = revision_id, reusable, tuple(verdict_ids)
        if key not in self._entries:
            stored_verdicts = [self._verdicts[id] for id in verdict_ids]
            self._entries[key] = PolicyResults(
                self._revisions[revision_id], stored_verdicts, reusable
            )
        return self._entries[key]

    def _load_verdicts(self, session: Session, ids: set[int]) -> None:
        query = "SELECT id, revision_id, rule, result, message, properties FROM verdicts"
        rows = bulk.select_among(session, query + " WHERE id {among}", ids - self._verdicts.keys())
        self._load_revisions(session, {row[1] for row in rows})
        for id, revision_id, rule, result, message, properties in rows:
            verdict = Verdict(rule, _OUTCOMES[result], message, (*_properties(properties).items(),))
            self._verdicts[id] = StoredVerdict(id, self._revisions[revision_id], verdict)

    def _load_revisions(self, session: Session, ids: set[int]) -> None:
        for batch in bulk.batches(ids - self._revisions.keys()):
            for row in session.exec(select(RevisionRow).where(col(RevisionRow.id).in_(batch))):
                info = PolicyInfo(**row.model_dump(include=set(PolicyInfo._fields)))
                revision = Revision(row.action, info, row.digest, row.generation, row.stored)
                revision.id = row.id
                self._revisions[row.id] = revision


def store_shared_rows(session: Session, all_results: Collection[ObjectResults]) -> None:
    """Inserts in key order, so that writers for different clusters cannot deadlock."""
    by_id = {each.set_id: each for each in all_results if each.set_id is not None}
    present = bulk.select_among(session, "SELECT id FROM verdict_sets WHERE id {among}", by_id)
    new = {
        id: by_id[id].entries.values() for id in sorted(by_id.keys() - {id for (id,) in present})
    }
    entries = {entry for listed in new.values() for entry in listed}
    revisions = {entry.revision.id: entry.revision for entry in entries}
    verdicts = {each.id: each for entry in entries for each in entry.shared}
    verdicts |= {each.id: each for results in all_results for each in results.findings}
    bulk.insert(session, RevisionRow, [_revision_row(revisions[id]) for id in sorted(revisions)])
    bulk.insert(session, VerdictRow, [_verdict_row(verdicts[id]) for id in sorted(verdicts)])
    bulk.insert(session, VerdictSet, [(id, _basis(listed)) for id, listed in new.items()])
    members = [
        (id, position, verdict_id)
        for id, listed in new.items()
        for position, verdict_id in enumerate(sorted([s.id for e in listed for s in e.shared]))
    ]
    bulk.insert(session, SetMember, members)


def _basis(entries: Iterable[PolicyResults]) -> str:
    return msgspec.json.encode([msgspec.Raw(each.basis) for each in entries]).decode()


def _revision_row(revision: Revision) -> bulk.Row:
    provenance = revision.digest, revision.generation, revision.stored
    return revision.id, str(revision.action), *revision.info, *provenance


def _verdict_row(stored: StoredVerdict) -> bulk.Row:
    rule, outcome, message, properties = stored.verdict
    text = msgspec.json.encode(dict(properties)).decode()
    return stored.id, stored.revision.id, storable(rule), outcome.value, message, text
