"""Says which run, or which stored state, a report comes from."""

from collections.abc import Sequence

from sqlmodel import Session

from backscan.objects import Json
from backscan.reports.heading import Heading
from backscan_models.queries.freshness import cluster_states
from backscan_models.queries.trust import stale_policies
from backscan_models.runs import records as runs
from backscan_models.tables import ClusterRow, Run, RunStatus, now


def run_json(session: Session, run: Run) -> Json:
    return {
        "id": run.id,
        "status": str(run.status),
        "cluster": session.get_one(ClusterRow, run.cluster_id).name,
        "action": str(run.action),
        "namespace": run.namespace,
        "plan": run.plan_id,
        "startedAt": run.started_at.isoformat(),
        "finishedAt": run.finished_at.isoformat() if run.finished_at else None,
    }


def heading_of(session: Session, run: Run) -> Heading:
    return Heading(
        run_json(session, run),
        run.finished_at or run.started_at,
        tuple(runs.gaps_of(session, run.id)),
        tuple(runs.notes_of(session, run.id)),
    )


def current_heading(session: Session, clusters: Sequence[ClusterRow]) -> Heading:
    """Says how far the stored results of those clusters can be trusted."""
    states = [
        each for each in cluster_states(session) if each.cluster in {c.name for c in clusters}
    ]
    scanned = [each for each in states if each.last_run]
    gaps = [
        f"the last scan of {each.cluster} is {each.status}; see `backscan runs`"
        for each in scanned
        if each.status != RunStatus.COMPLETE
    ]
    ids = {each.name: each.id for each in clusters}
    notes = [
        _stale_note(session, each.cluster, ids[each.cluster]) for each in scanned if each.is_stale
    ]
    notes += [f"{each.cluster} has had no whole scan" for each in states if not each.last_run]
    run = {
        "id": max((each.last_run or 0 for each in states), default=0),
        "status": str(RunStatus.PARTIAL if gaps else RunStatus.COMPLETE),
        "cluster": ", ".join(each.name for each in clusters),
    }
    time = max((each.scanned_at for each in states if each.scanned_at), default=now())
    return Heading(run, time, tuple(gaps), tuple(notes))


def _stale_note(session: Session, cluster: str, cluster_id: int) -> str:
    overdue = stale_policies(session, cluster_id)
    names = ", ".join(each.policy for each in overdue[:3]) + (" and more" if overdue[3:] else "")
    remedy = (
        "`backscan doctor` shows why"
        if any(each.stored for each in overdue)
        else "scan again, or end a renamed or dropped policy with `backscan policy delete NAME`"
    )
    return f"the results of {cluster} are stale for want of a scan with {names}; {remedy}"
