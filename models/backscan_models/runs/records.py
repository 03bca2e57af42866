"""Runs, with what they pinned and what they could not see."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import zstandard
from sqlmodel import Session, col, select

from backscan.digests import digest_of
from backscan.errors import InputError
from backscan.text import bounded
from backscan_models.db import bulk
from backscan_models.db.locks import lock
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
    if run := find_run(session, run_id):
        return run
    raise InputError(f"there is no run {run_id}", remedy="`backscan runs` lists them")


def find_run(session: Session, run_id: int) -> Run | None:
    return session.get(Run, run_id) if 0 < run_id <= LARGEST_ID else None


def cluster_of(session: Session, run: Run) -> ClusterRow:
    return session.get_one(ClusterRow, run.cluster_id)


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
    session: Session,
    run_id: int,
    *,
    gaps: Iterable[str] = (),
    notes: Iterable[str] = (),
    job_key: str = "",
) -> None:
    """Without a `job_key`, a gap counts against every job of the run."""
    said = [(job_key, True, bounded(gap)) for gap in gaps]
    said += [(job_key, False, bounded(note)) for note in notes]
    bulk.insert(
        session,
        Remark,
        [(run_id, digest_of(each), *each) for each in sorted(said)],
        columns=("run_id", "digest", "job_key", "is_gap", "message"),
    )


def notes_of(session: Session, run_id: int) -> list[str]:
    query = select(Remark.message).where(Remark.run_id == run_id, ~col(Remark.is_gap))
    return sorted(set(session.exec(query)))


def gaps_by_job(session: Session, run_id: int) -> dict[str, list[str]]:
    """Under the empty key are those of the whole run."""
    found: dict[str, list[str]] = defaultdict(list)
    query = select(Remark.job_key, Remark.message).where(Remark.run_id == run_id, Remark.is_gap)
    for job_key, message in sorted(session.exec(query)):
        found[job_key].append(message)
    failed = select(Listing).where(Listing.run_id == run_id, Listing.problem != "")
    for listing in session.exec(failed.order_by(col(Listing.id))):
        for job_key in listing.job_keys:
            found[job_key].append(listing.problem)
    return found


def gaps_of(session: Session, run_id: int, action: str = "") -> list[str]:
    """Every reason why the run is not complete, or why its jobs of one action are not."""
    gaps = gaps_by_job(session, run_id)
    keys = [job.job_key for job in jobs_of(session, run_id) if action in ("", job.action)]
    return list(dict.fromkeys(gap for key in ("", *keys) for gap in gaps[key]))
