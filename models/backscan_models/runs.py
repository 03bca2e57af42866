"""Runs, with what they pinned and what they could not see."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import zstandard
from sqlalchemy import func
from sqlmodel import Session, col, select

from backscan.digests import digest_of
from backscan.errors import InputError
from backscan.text import bounded
from backscan_models import bulk
from backscan_models.database import lock
from backscan_models.tables import Bundle, ClusterRow, Job, Listing, Remark, Run

LARGEST_ID = 2**63 - 1


def find_cluster(session: Session, name: str) -> ClusterRow | None:
    return session.exec(select(ClusterRow).where(ClusterRow.name == name)).first()


def ensure_cluster(session: Session, name: str, *, live: bool) -> ClusterRow:
    if not (cluster := find_cluster(session, name)):
        lock(session, "new cluster")
        cluster = find_cluster(session, name) or ClusterRow(name=name, live=live)
        session.add(cluster)
        session.flush()
    if live and not cluster.live:
        cluster.live = True
    return cluster


def get_run(session: Session, run_id: int) -> Run:
    if 0 < run_id <= LARGEST_ID and (run := session.get(Run, run_id)):
        return run
    raise InputError(f"there is no run {run_id}", remedy="`backscan runs` lists them")


def next_run(session: Session, cluster_id: int) -> Run:
    """An unsaved stand-in, for writes that are made between runs and yield to none."""
    latest = session.exec(select(func.max(Run.id))).one()
    return Run(id=(latest or 0) + 1, cluster_id=cluster_id, stored=True)


def jobs_of(session: Session, run_id: int) -> Sequence[Job]:
    order = (Job.namespace, Job.name, Job.kind, Job.action)
    return session.exec(select(Job).where(Job.run_id == run_id).order_by(*order)).all()


def listings_of(session: Session, run_id: int) -> Sequence[Listing]:
    query = select(Listing).where(Listing.run_id == run_id).order_by(col(Listing.id))
    return session.exec(query).all()


def pin(session: Session, documents: Sequence[Any]) -> str:
    # The order of a mapping's keys decides which violation a message names, so it is kept.
    encoded = msgspec.json.encode(documents)
    digest = digest_of(encoded)
    bulk.insert(session, Bundle, [(digest, zstandard.compress(encoded))])
    return digest


def pinned(session: Session, digest: str) -> Any:
    return msgspec.json.decode(zstandard.decompress(session.get_one(Bundle, digest).documents))


def remark(
    session: Session, run_id: int, *, gaps: Iterable[str] = (), notes: Iterable[str] = ()
) -> None:
    said = [(True, bounded(gap)) for gap in gaps] + [(False, bounded(note)) for note in notes]
    bulk.insert(session, Remark, [(run_id, digest_of(each), *each) for each in sorted(said)])


def remarks_of(session: Session, run_id: int, *, gaps: bool) -> list[str]:
    query = select(Remark.message).where(Remark.run_id == run_id, Remark.is_gap == gaps)
    return sorted(session.exec(query))


def gaps_of(session: Session, run_id: int) -> list[str]:
    """Every reason why the run is not complete."""
    parts: list[Job | Listing] = [*jobs_of(session, run_id), *listings_of(session, run_id)]
    problems = [part.problem for part in parts if part.problem]
    return list(dict.fromkeys([*remarks_of(session, run_id, gaps=True), *problems]))
