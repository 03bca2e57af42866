"""Reads what is stored about objects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec
from sqlmodel import Session, col, select

from backscan.objects import Ref, api_group
from backscan_models.db import bulk
from backscan_models.db.keys import key_prefix, starts_with
from backscan_models.results.object_results import NOTHING, ObjectResults, Revision
from backscan_models.results.shared_rows import SharedRows
from backscan_models.tables import ObjectRow

_OBJECTS = """SELECT "key", content, labels, set_id, fail_count + warn_count + error_count,
    workload_key, dormant, origin
    FROM objects WHERE "key" {among}"""
_FINDINGS = """SELECT object_key, id, verdict_id FROM findings
    WHERE object_key {among} AND resolution IS NULL"""


class ObjectState(msgspec.Struct, gc=False):
    content: bytes | None
    labels: bytes | None
    results: ObjectResults
    # The id of each open finding, with that of its verdict.
    findings: Sequence[tuple[int, int]]
    workload_key: bytes | None = None
    dormant: bool = False
    origin: str = ""


class Population(NamedTuple):
    """The objects of one kind that share a verdict set."""

    group: str
    kind: str
    set_id: int
    revisions: list[Revision]


def read_states(
    session: Session, shared: SharedRows, keys: Iterable[bytes]
) -> dict[bytes, ObjectState]:
    """Objects with equal results get the very same ObjectResults."""
    rows = bulk.select_among(session, _OBJECTS, keys)
    found = bulk.select_among(session, _FINDINGS, [row[0] for row in rows if row[4]])
    shared.load(session, {row[3] for row in rows} - {None}, {row[2] for row in found})
    findings: dict[bytes, list[tuple[int, int]]] = defaultdict(list)
    for key, id, verdict_id in found:
        findings[key].append((id, verdict_id))
    all_results: dict[tuple[int | None, ...], ObjectResults] = {(None,): NOTHING}
    states = {}
    for key, content, labels, set_id, has_findings, workload_key, dormant, origin in rows:
        own = findings[key] if has_findings else ()
        identity = (set_id, *[verdict_id for _, verdict_id in own])
        if identity not in all_results:
            all_results[identity] = shared.results(set_id, identity[1:])
        states[key] = ObjectState(
            content, labels, all_results[identity], own, workload_key, dormant, origin
        )
    return states


def populations(session: Session, cluster_id: int) -> list[Population]:
    """Tells cheaply which jobs have anything stored, and on which kinds."""
    rows = session.exec(
        select(ObjectRow.api_version, ObjectRow.kind, col(ObjectRow.set_id))
        .where(starts_with(ObjectRow.key, key_prefix(cluster_id)))
        .distinct()
    )
    present = {(api_group(version), kind, id) for version, kind, id in rows if id}
    shared = SharedRows()
    shared.load(session, {id for _, _, id in present}, ())
    return [Population(group, kind, id, shared.revisions_in(id)) for group, kind, id in present]


def keys_with_results(session: Session, prefix: bytes) -> Iterator[tuple[bytes, int | None]]:
    """Each key with its set's id, streamed."""
    query = select(ObjectRow.key, col(ObjectRow.set_id)).where(
        starts_with(ObjectRow.key, prefix), col(ObjectRow.set_id).is_not(None)
    )
    rows = session.connection().execute(query.execution_options(yield_per=10 * bulk.BATCH))
    for part in rows.partitions():
        yield from part


def refs_of(session: Session, keys: Iterable[bytes]) -> dict[bytes, Ref]:
    query = 'SELECT "key", api_version, kind, namespace, name FROM objects WHERE "key" {among}'
    return {key: Ref(*ref) for key, *ref in bulk.select_among(session, query, keys)}
