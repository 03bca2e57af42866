"""Whether a cluster's results can be taken at their word."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from sqlmodel import Session, col, select

from backscan_models.db.keys import key_prefix, starts_with
from backscan_models.queries.freshness import ClusterState, cluster_states
from backscan_models.queries.trends import Totals, latest_totals
from backscan_models.tables import ClusterRow, Coverage, ObjectRow, RunStatus, now


class Doubt(StrEnum):
    NEVER_SCANNED = "never scanned"
    FAILED = "failed"
    PARTIAL = "partial"
    STALE = "stale"
    NO_RESULTS = "no results"


class ClusterSummary(NamedTuple):
    name: str
    # None for a configured cluster that no run has begun on.
    id: int | None = None
    state: ClusterState | None = None
    totals: Totals | None = None
    # Some policy has passed or failed some object.
    has_results: bool = False
    overdue: Sequence[Coverage] = ()

    @property
    def doubts(self) -> list[Doubt]:
        state = self.state
        if state is None or state.status is None:
            return [Doubt.NEVER_SCANNED]
        holds = {
            Doubt.FAILED: state.status == RunStatus.FAILED,
            Doubt.PARTIAL: state.status == RunStatus.PARTIAL,
            Doubt.STALE: state.is_stale,
            Doubt.NO_RESULTS: not self.has_results and state.status != RunStatus.FAILED,
        }
        return [doubt for doubt, is_so in holds.items() if is_so]


def stale_policies(session: Session, cluster_id: int) -> list[Coverage]:
    """Those that make the cluster stale. Where stored policies have run, no others count."""
    rows = session.exec(select(Coverage).where(Coverage.cluster_id == cluster_id)).all()
    counted = [each for each in rows if each.stored] or rows
    return sorted((each for each in counted if each.stale_at < now()), key=lambda e: e.policy)


def cluster_summaries(
    session: Session, configured: Iterable[str], *, has_tallies: bool = True
) -> dict[str, ClusterSummary]:
    """Every cluster that is configured or has had a run, in order of name."""
    ids = dict(session.exec(select(ClusterRow.name, ClusterRow.id)).all())
    found = {name: ClusterSummary(name) for name in configured}
    for state in cluster_states(session):
        name, id = state.cluster, ids[state.cluster]
        totals = latest_totals(session, id)
        has_results = bool(totals and totals.judged) if has_tallies else _has_objects(session, id)
        overdue = stale_policies(session, id) if state.is_stale else ()
        found[name] = ClusterSummary(name, id, state, totals, has_results, overdue)
    return dict(sorted(found.items()))


def _has_objects(session: Session, cluster_id: int) -> bool:
    judged = (
        col(ObjectRow.pass_count)
        + ObjectRow.fail_count
        + ObjectRow.warn_count
        + ObjectRow.error_count
    )
    query = select(ObjectRow.key).where(
        starts_with(ObjectRow.key, key_prefix(cluster_id)), judged > 0
    )
    return session.exec(query.limit(1)).first() is not None
