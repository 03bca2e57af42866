"""The only writer of results. Callers hold the cluster's lock."""

from collections.abc import Sequence
from functools import cache, partial

import msgspec
from sqlalchemy import delete, exists
from sqlmodel import Session, col

from backscan.objects import Ref
from backscan.problems import Workload
from backscan.text import all_storable, storable
from backscan.workloads import Placement
from backscan_models.db import bulk
from backscan_models.db.keys import object_key, workload_key
from backscan_models.results.findings import FindingChanges
from backscan_models.results.object_results import NOTHING, ObjectResults
from backscan_models.results.object_states import ObjectState, read_states
from backscan_models.results.pending_reports import note_changes
from backscan_models.results.precedence import Precedence
from backscan_models.results.problems import mark_changed
from backscan_models.results.shared_rows import SharedRows, store_shared_rows
from backscan_models.tables import Finding, ObjectRow, Resolution, Run

_UNKNOWN = ObjectState(None, None, NOTHING, ())
_RESULT_COLUMNS = ("set_id", "pass_count", "fail_count", "warn_count", "error_count", "skip_count")


class Listed(msgspec.Struct, gc=False):
    """The object itself, as a run saw it."""

    uid: str
    placement: Placement
    content: bytes | None = None
    labels: bytes | None = None
    containers: str = ""
    # Its file and line.
    origin: str = ""


class Update(msgspec.Struct, gc=False):
    """What a run says about one object. Without `listed`, no entry may be reusable."""

    key: bytes
    ref: Ref
    results: ObjectResults = NOTHING
    listed: Listed | None = None
    dropped: frozenset[str] = frozenset()
    ending: Resolution = Resolution.DELETED


def record(
    session: Session,
    run: Run,
    updates: Sequence[Update],
    shared: SharedRows,
    *,
    is_current: bool = False,
) -> None:
    """Safe to repeat. Writes nothing for an object whose stored state would stay the same.

    Updates yield to newer runs and to stored policies, unless they are known to be `is_current`.
    """
    precedence = Precedence(session, run)
    for batch in bulk.batches(updates):
        states = read_states(session, shared, [update.key for update in batch])
        writes = _Writes(run, shared, is_stored=run.stored or is_current)
        for update in batch:
            lost = frozenset() if is_current else precedence.lost_jobs(update.ref)
            writes.add(update, states.get(update.key, _UNKNOWN), lost)
        writes.flush(session)


def record_origins(session: Session, origins: Sequence[tuple[str, bytes]]) -> None:
    """Each with its object's key. An object can move in its files, and yet be the same."""
    bulk.update(session, ObjectRow, ("origin",), origins)


class _Writes:
    def __init__(self, run: Run, shared: SharedRows, *, is_stored: bool) -> None:
        self._cluster_id, self._run_id = run.cluster_id, run.id
        self._shared = shared
        self._merged = cache(_merge_stored if is_stored else _merge_ad_hoc)
        self._results = cache(lambda results: (results.set_id, *results.counts))
        self._placed = cache(partial(_placement_columns, run.cluster_id))
        self._changed: set[ObjectResults] = set()
        self._findings = FindingChanges()
        self._whole: list[bulk.Row] = []
        self._results_only: list[bulk.Row] = []
        self._emptied: list[bytes] = []
        self._workloads: set[bytes | None] = set()

    def add(self, update: Update, old: ObjectState, lost: frozenset[str]) -> None:
        key, seen = update.key, update.listed
        if lost and lost >= update.results.entries.keys() | update.dropped:
            return
        changed = seen is not None and (
            seen.content != old.content or old.labels not in (None, seen.labels)
        )
        new, differs = self._merged(old.results, update.results, changed, update.dropped, lost)
        has_news = False
        if differs:
            self._changed.add(new)
            if old.findings or new.findings:
                was = [(id, self._shared.stored_verdict(verdict)) for id, verdict in old.findings]
                has_news = self._findings.follow(key, was, new, update.ending)
                self._workloads.add(old.workload_key if has_news else None)
            if not new.entries:
                self._emptied.append(key)
        if seen and (differs or changed or seen.labels != old.labels):
            self._write_whole(update, seen, old, new, has_news)
        elif differs and old is _UNKNOWN:
            self._write_whole(update, Listed("", Placement.alone(update.ref)), old, new, has_news)
        elif differs:
            self._results_only.append((*self._results(new), key))

    def flush(self, session: Session) -> None:
        store_shared_rows(session, self._changed)
        bulk.insert(session, ObjectRow, self._whole, replace=True)
        bulk.update(session, ObjectRow, _RESULT_COLUMNS, self._results_only)
        self._findings.write(session, self._cluster_id, self._run_id)
        mark_changed(session, self._run_id, filter(None, self._workloads))
        keys = [row[0] for row in self._whole] + [row[-1] for row in self._results_only]
        note_changes(session, self._cluster_id, keys)
        if self._emptied:
            remembered = exists().where(col(Finding.object_key) == ObjectRow.key)
            emptied = col(ObjectRow.key).in_(self._emptied)
            session.connection().execute(delete(ObjectRow).where(emptied, ~remembered))

    def _write_whole(
        self, update: Update, seen: Listed, old: ObjectState, new: ObjectResults, has_news: bool
    ) -> None:
        ref, placement = update.ref, seen.placement
        placed = self._placed(placement, placement.owner or ref)
        owner, key, dormant = placement.owner, placed[1], placement.dormant
        has_moved = key != old.workload_key or dormant != old.dormant
        if has_news or (has_moved and (owner or old.workload_key)):
            self._workloads.update((key, old.workload_key))
            if owner and ref.kind != "Pod":
                # What it controls may have been filed under its own name.
                self._workloads.add(workload_key(self._cluster_id, Workload.alone(ref)))
        origin = seen.origin if seen.origin and new.findings else old.origin
        row = (
            update.key,
            self._cluster_id,
            *all_storable(*ref, seen.uid),
            *placed,
            storable(seen.containers),
            seen.content,
            seen.labels,
            *self._results(new),
            origin,
        )
        self._whole.append(row)


def _placement_columns(cluster_id: int, placement: Placement, top: Ref) -> bulk.Row:
    """`top` is the owner, or else the object. Siblings share these."""
    workload = placement.workload(top)
    return (
        object_key(cluster_id, top) if placement.owner else None,
        workload_key(cluster_id, workload),
        *all_storable(workload.group, workload.kind, workload.name),
        placement.dormant,
    )


def _merge_stored(
    old: ObjectResults,
    news: ObjectResults,
    changed: bool,
    dropped: frozenset[str],
    lost: frozenset[str],
) -> tuple[ObjectResults, bool]:
    new = old.merged(news, object_changed=changed, dropped=dropped, untouchable=lost)
    return new, not new.equals(old)


def _merge_ad_hoc(
    old: ObjectResults,
    news: ObjectResults,
    changed: bool,
    dropped: frozenset[str],
    lost: frozenset[str],
) -> tuple[ObjectResults, bool]:
    """A policy file named on the command line leaves the stored policy's results alone."""
    stored = {job_key for job_key, entry in old.entries.items() if entry.revision.stored}
    return _merge_stored(old, news, changed, dropped, lost | stored)
