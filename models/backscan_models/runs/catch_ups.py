"""What is particular to the start and the end of a catch-up. Callers hold the cluster's lock."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import msgspec
from sqlalchemy import delete, exists, func, or_
from sqlmodel import Session, col, select

from backscan.objects import Ref, api_group
from backscan.text import bounded
from backscan_models.db.keys import object_key
from backscan_models.runs import records as runs
from backscan_models.runs.tallies import (
    Counts,
    count_cluster,
    count_objects,
    store_counts,
    stored_counts,
)
from backscan_models.runs.watches import ensure_refresh, watches_of
from backscan_models.tables import (
    Action,
    ChangeRow,
    Coverage,
    Listing,
    Refresh,
    Run,
    RunStatus,
    UnsentRun,
    now,
)

# A gap that outlasts these is no passing fault, and must not keep other results from being fresh.
_MOST_REPEATS = 2
_FAILURES_KEPT = timedelta(days=1)


class Pending(msgspec.Struct):
    """What a catch-up knows at its start, and may claim only at its end."""

    # No kind was left unwatched.
    is_whole: bool = False
    namespaces: dict[str, Any] | None = None
    # The cluster's tally without the named objects, if that is known.
    others: list[tuple[str, str, int]] | None = None


def running_runs(session: Session, cluster_id: int) -> Sequence[Run]:
    query = select(Run).where(Run.status == RunStatus.RUNNING, Run.cluster_id + 0 == cluster_id)
    return session.exec(query).all()


def _named_refs(listings: Sequence[Listing]) -> list[Ref] | None:
    """None if a listing is of a whole kind or namespace."""
    if any(each.names is None for each in listings):
        return None
    return [ref for each in listings for ref in each.named_refs]


def begin(
    session: Session, run: Run, refresh: Refresh, listings: Sequence[Listing], pending: Pending
) -> None:
    """Counting a whole cluster would cost more than all the rest of a catch-up."""
    refs = _named_refs(listings)
    ended = select(Run.id).where(
        Run.cluster_id == run.cluster_id, col(Run.finished_at).is_not(None)
    )
    last = session.exec(ended.order_by(col(Run.finished_at).desc()).limit(1)).first()
    is_alone = len(running_runs(session, run.cluster_id)) == 1
    if refs is not None and last and is_alone and (counts := stored_counts(session, last)):
        others = counts - _count(session, run, refs)
        pending.others = [(*key, count) for key, count in others.items()]
    refresh.pending = msgspec.to_builtins(pending)


def end(session: Session, run: Run, failure: str) -> None:
    """Moves the watches on past the events that are stored, and renews the tally."""
    if run.action == Action.PLAN:
        # Its triggers were stored with it.
        _remove_earlier(session, run)
        if not failure:
            store_counts(session, run.id, count_cluster(session, run.cluster_id))
        return
    refresh, listings = ensure_refresh(session, run.cluster_id), runs.listings_of(session, run.id)
    pending, refresh.pending = msgspec.convert(refresh.pending, Pending), {}
    newer = session.exec(select(Run).where(Run.cluster_id == run.cluster_id, Run.id > run.id)).all()
    gaps = {} if failure else _new_gaps(session, run, refresh)
    # A newer run may have taken these objects over, and has yet to show that it judges them.
    is_overtaken = any(e.status != RunStatus.COMPLETE and e.action != Action.PLAN for e in newer)
    unstored = {
        (each.api_group, each.kind)
        for each in listings
        if failure or is_overtaken or each.problem or each.job_keys & gaps.keys()
    }
    for row in watches_of(session, run.cluster_id).values():
        if row.next_version and (api_group(row.api_version), row.kind) not in unstored:
            row.resource_version = row.next_version
        row.next_version = ""
    relabelled = {(each.api_group, each.kind) for each in listings if each.names is None}
    if pending.namespaces is not None and not unstored & relabelled:
        refresh.namespaces = pending.namespaces
    if pending.is_whole and not unstored:
        refresh.refreshed_at = refresh.started_at
    reasons = [refresh.problem, failure, *(each.problem for each in listings), *gaps.values()]
    refresh.problem = bounded("; ".join(dict.fromkeys(filter(None, reasons))))
    _remove_earlier(session, run)
    if failure:
        return
    refs = _named_refs(listings)
    if pending.others is None or refs is None or newer:
        counts = count_cluster(session, run.cluster_id)
    else:
        others = Counter({(result, severity): count for result, severity, count in pending.others})
        counts = others + _count(session, run, refs)
    store_counts(session, run.id, counts)


def to_retry(session: Session, cluster_id: int) -> list[Run]:
    """Those for triggers that fell short without planning a change, and have retries left."""
    query = select(Run).where(
        col(Run.status).in_([RunStatus.FAILED, RunStatus.PARTIAL]),
        Run.cluster_id == cluster_id,
        col(Run.catches_up),
        ~exists().where(col(ChangeRow.plan_id) == Run.plan_id),
    )
    return [each for each in session.exec(query) if each.options.get("retries")]


def _count(session: Session, run: Run, refs: Sequence[Ref]) -> Counts:
    return count_objects(session, [object_key(run.cluster_id, ref) for ref in refs])


def _new_gaps(session: Session, run: Run, refresh: Refresh) -> dict[str, str]:
    """By job, those that are worth another try and that the job's coverage does not show.

    After the last try it does show them: a catch-up can take `complete` away, but never give it.
    """
    gaps = {key: said[0] for key, said in runs.gaps_by_job(session, run.id).items() if key and said}
    known = select(Coverage).where(Coverage.cluster_id == run.cluster_id)
    rows = session.exec(known.where(col(Coverage.job_key).in_(gaps))).all() if gaps else ()
    for row in rows:
        if row.status != RunStatus.COMPLETE:
            del gaps[row.job_key]
    refresh.repeats = refresh.repeats + 1 if gaps else 0
    if refresh.repeats <= _MOST_REPEATS:
        return gaps
    refresh.repeats = 0
    for row in rows:
        if row.job_key in gaps and row.run_id < run.id:
            row.status, row.run_id = RunStatus.PARTIAL, run.id
    return {}


def _remove_earlier(session: Session, run: Run) -> None:
    """Findings keep their history, so the latest catch-up can stand for those before it."""
    in_cluster = col(Run.cluster_id) == run.cluster_id
    # A running run looks at every newer one, so as not to overwrite its results.
    running = select(func.min(Run.id)).where(in_cluster, Run.status == RunStatus.RUNNING)
    before = min(run.id, session.exec(running).one() or run.id)
    statement = delete(Run).where(
        in_cluster,
        col(Run.catches_up),
        col(Run.id) < before,
        # No later run makes up for triggers that went unplanned, so the reason stays on show.
        or_(
            col(Run.action) != Action.PLAN,
            col(Run.status) == RunStatus.COMPLETE,
            col(Run.finished_at) < now() - _FAILURES_KEPT,
        ),
        ~exists().where(col(ChangeRow.plan_id) == Run.id),
        ~exists().where(col(UnsentRun.run_id) == Run.id),
        col(Run.id).not_in(select(Coverage.run_id).where(Coverage.cluster_id == run.cluster_id)),
    )
    session.connection().execute(statement)
