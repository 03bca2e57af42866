"""The record of what has been published, and the results that it is compared with."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from sqlalchemy import delete, exists
from sqlmodel import Session, col, select

from backscan.objects import Ref
from backscan.results import Judgement, Outcome, Report
from backscan_models.db import bulk
from backscan_models.db.keys import key_prefix, starts_with
from backscan_models.results.object_results import ObjectResults
from backscan_models.results.object_states import read_states
from backscan_models.results.shared_rows import SharedRows
from backscan_models.tables import ObjectRow, PublishedReport


class Published(NamedTuple):
    """A row of `published_reports`."""

    id: int
    cluster_id: int
    object_key: bytes
    api_version: str
    namespace: str
    name: str
    uid: str
    resource_version: str
    digest: str


_PUBLISHED = f"SELECT {', '.join(Published._fields)} FROM published_reports"
_OBJECTS = 'SELECT "key", uid, api_version, kind, namespace, name FROM objects WHERE "key" {among}'


def reports_of(
    session: Session, shared: SharedRows, keys: Collection[bytes], *, with_passes: bool
) -> dict[bytes, Report]:
    """Only of stored policies: trying out a file on the command line writes nothing."""

    @cache
    def judgements(results: ObjectResults) -> tuple[Judgement, ...]:
        said = (j for e in results.entries.values() if e.revision.stored for j in e.judgements)
        return tuple(sorted(j for j in said if with_passes or j[1].outcome is not Outcome.PASS))

    states = read_states(session, shared, keys)
    return {
        key: Report(Ref(*ref), uid, found)
        for key, uid, *ref in bulk.select_among(session, _OBJECTS, keys)
        if (found := judgements(states[key].results))
    }


def keys_after(session: Session, cluster_id: int, last: bytes) -> Sequence[bytes]:
    """The next batch of the cluster's objects."""
    end = key_prefix(cluster_id + 1)
    query = select(ObjectRow.key).where(ObjectRow.key > (last or key_prefix(cluster_id)))
    query = query.where(ObjectRow.key < end).order_by(col(ObjectRow.key))
    return session.exec(query.limit(bulk.BATCH)).all()


def keys_without_object(session: Session, cluster_id: int) -> Sequence[bytes]:
    has_object = exists().where(col(ObjectRow.key) == PublishedReport.object_key)
    in_cluster = starts_with(PublishedReport.object_key, key_prefix(cluster_id))
    return session.exec(select(PublishedReport.object_key).where(in_cluster, ~has_object)).all()


def published_for(session: Session, keys: Iterable[bytes]) -> list[Published]:
    rows = bulk.select_among(session, _PUBLISHED + " WHERE object_key {among}", keys)
    return [Published(*row) for row in rows]


def ids_of(session: Session, cluster_id: int, api_version: str, *, namespaced: bool) -> set[int]:
    namespace = col(PublishedReport.namespace)
    query = select(PublishedReport.id).where(
        starts_with(PublishedReport.object_key, key_prefix(cluster_id)),
        PublishedReport.api_version == api_version,
        namespace != "" if namespaced else namespace == "",
    )
    return set(session.exec(query))


def remember(session: Session, reports: Collection[Published]) -> None:
    known = bulk.select_among(session, _PUBLISHED + " WHERE id {among}", [e.id for e in reports])
    changed = set(reports) - {Published(*row) for row in known}
    bulk.insert(session, PublishedReport, sorted(changed), replace=True)


def forget(session: Session, ids: Iterable[int]) -> None:
    for batch in bulk.batches(ids):
        session.exec(delete(PublishedReport).where(col(PublishedReport.id).in_(batch)))


def forget_all(session: Session, cluster_id: int) -> None:
    session.exec(delete(PublishedReport).where(col(PublishedReport.cluster_id) == cluster_id))
