"""Ends jobs and runs: their statuses, each policy's coverage, and the cluster's tallies."""

from collections.abc import Iterable

from sqlalchemy import delete
from sqlmodel import Session, col, select

from backscan.objects import qualified_name
from backscan.text import bounded
from backscan_models.runs import catch_ups, records as runs
from backscan_models.runs.settling import settle
from backscan_models.runs.tallies import count_cluster, store_counts
from backscan_models.tables import (
    Action,
    Chunk,
    Coverage,
    Job,
    Listing,
    Run,
    RunStatus,
    Work,
    now,
)


def end_jobs(session: Session, run_id: int, jobs: Iterable[Job]) -> None:
    """Gives each job the status that its own gaps, and those of the whole run, call for."""
    ending = list(jobs)
    gaps = runs.gaps_by_job(session, run_id) if ending else {}
    for job in ending:
        if job.status not in (RunStatus.NOT_RUN, RunStatus.FAILED):
            reasons = dict.fromkeys([*gaps[job.job_key], *gaps[""]])
            job.status = RunStatus.PARTIAL if reasons else RunStatus.COMPLETE
            job.problem, job.finished_at = bounded("; ".join(reasons)), job.finished_at or now()


def end_run(session: Session, run_id: int, failure: str = "", *, covers: bool = True) -> Run:
    """The caller holds the cluster's lock. Without `covers`, the run was of another cluster."""
    run, jobs = session.get_one(Run, run_id), runs.jobs_of(session, run_id)
    run.finished_at = now()
    if failure:
        runs.remark(session, run_id, gaps=[failure])
        run.status = RunStatus.FAILED
        for job in jobs:
            if job.status == RunStatus.RUNNING:
                job.status, job.problem, job.finished_at = run.status, bounded(failure), now()
    else:
        end_jobs(session, run_id, jobs)
        run.status = RunStatus.PARTIAL if runs.gaps_of(session, run_id) else RunStatus.COMPLETE
    if covers and not run.catches_up:
        scans = [e for e in jobs if e.action == Action.SCAN and e.status != RunStatus.NOT_RUN]
        _extend_coverage(session, run, scans)
    listing_ids = select(Listing.id).where(Listing.run_id == run_id)
    session.exec(delete(Chunk).where(col(Chunk.listing_id).in_(listing_ids)))
    session.exec(delete(Work).where(col(Work.run_id) == run_id))
    settle(session, run, jobs)
    if run.catches_up:
        catch_ups.end(session, run, failure)
    elif not failure and run.action != Action.HEALTH:
        store_counts(session, run.id, count_cluster(session, run.cluster_id))
    return run


def _extend_coverage(session: Session, run: Run, jobs: list[Job]) -> None:
    if run.namespace or not jobs:
        return
    rows = session.exec(select(Coverage).where(Coverage.cluster_id == run.cluster_id))
    known = {row.job_key: row for row in rows}
    for job in jobs:
        row = known.get(job.job_key) or Coverage(cluster_id=run.cluster_id, job_key=job.job_key)
        if row.run_id > run.id or (row.stored and not run.stored):
            continue
        row.policy = qualified_name(job.namespace, job.name)
        row.stored, row.run_id, row.status = run.stored, run.id, job.status
        row.finished_at = run.finished_at or now()
        # A failed run has renewed nothing, so the old results go on ageing.
        if job.status != RunStatus.FAILED:
            row.stale_at = job.stale_at
        if job.status == RunStatus.COMPLETE:
            row.complete_at = row.finished_at
        session.add(row)
