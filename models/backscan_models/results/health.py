"""The current health of objects. Callers hold the cluster's lock."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import delete
from sqlmodel import Session, col, select

from backscan.objects import Ref, api_group
from backscan.text import storable
from backscan_models.db import bulk
from backscan_models.db.keys import key_prefix, starts_with
from backscan_models.results.precedence import Precedence
from backscan_models.tables import HealthRow, Run, now
from backscan_models.tables.job_keys import HEALTH_JOB


class Assessment(NamedTuple):
    key: bytes
    ref: Ref
    status: str
    message: str


def record_health(session: Session, run: Run, assessments: Sequence[Assessment]) -> None:
    query = 'SELECT "key", status, message, stored, since FROM health WHERE "key" {among}'
    keys = [each.key for each in assessments]
    known = {row[0]: row[1:] for row in bulk.select_among(session, query, keys)}
    precedence, started = Precedence(session, run), bulk.timestamp(session, now())
    rows = []
    for key, ref, status, message in assessments:
        old_status, old_message, was_stored, since = known.get(key, ("", "", False, started))
        is_news = (old_status, old_message, was_stored) != (status, storable(message), run.stored)
        if is_news and _may_write(run, precedence, ref, was_stored):
            texts = map(storable, (*ref, status, message))
            since = since if status == old_status else started
            rows.append((key, run.cluster_id, *texts, since, run.stored))
    bulk.insert(session, HealthRow, rows, replace=True)


def kinds_with_health(session: Session, cluster_id: int) -> set[tuple[str, str]]:
    """Each as its group and kind."""
    query = select(HealthRow.api_version, HealthRow.kind).distinct()
    rows = session.exec(query.where(starts_with(HealthRow.key, key_prefix(cluster_id))))
    return {(api_group(api_version), kind) for api_version, kind in rows}


def forget_health(
    session: Session, run: Run, prefix: bytes, is_gone: Callable[[bytes, Ref, bool], bool]
) -> None:
    """`is_gone` is asked with each row's key, its object, and whether stored checks wrote it."""
    in_range = select(HealthRow.key).where(starts_with(HealthRow.key, prefix))
    forget_health_of(session, run, session.exec(in_range), is_gone)


def forget_health_of(
    session: Session, run: Run, among: Iterable[bytes], is_gone: Callable[[bytes, Ref, bool], bool]
) -> None:
    query = (
        'SELECT "key", stored, api_version, kind, namespace, name FROM health WHERE "key" {among}'
    )
    precedence = Precedence(session, run)
    for keys in bulk.batches(among):
        gone = [
            key
            for key, stored, *names in bulk.select_among(session, query, keys)
            if run.namespace in ("", (ref := Ref(*names)).namespace)
            and is_gone(key, ref, stored)
            and _may_write(run, precedence, ref, stored)
        ]
        if gone:
            session.exec(delete(HealthRow).where(col(HealthRow.key).in_(gone)))


def forget_stored_health(session: Session, cluster_id: int) -> None:
    in_cluster = starts_with(HealthRow.key, key_prefix(cluster_id))
    session.exec(delete(HealthRow).where(in_cluster, col(HealthRow.stored)))


def _may_write(run: Run, precedence: Precedence, ref: Ref, was_stored: bool) -> bool:
    return (run.stored or not was_stored) and HEALTH_JOB not in precedence.lost_jobs(ref)
