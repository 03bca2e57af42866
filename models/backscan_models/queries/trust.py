"""Whether a cluster's results can be taken at their word."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from sqlmodel import Session, select

from backscan_models.queries.freshness import ClusterState, cluster_states
from backscan_models.queries.trends import Totals, latest_totals
from backscan_models.tables import ClusterRow, RunStatus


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

    @property
    def doubts(self) -> list[Doubt]:
        state = self.state
        if state is None or state.status is None:
            return [Doubt.NEVER_SCANNED]
        is_empty = not (self.totals and self.totals.judged)
        holds = {
            Doubt.FAILED: state.status == RunStatus.FAILED,
            Doubt.PARTIAL: state.status == RunStatus.PARTIAL,
            Doubt.STALE: state.is_stale,
            Doubt.NO_RESULTS: is_empty and state.status != RunStatus.FAILED,
        }
        return [doubt for doubt, is_so in holds.items() if is_so]


def cluster_summaries(session: Session, configured: Iterable[str]) -> dict[str, ClusterSummary]:
    """Every cluster that is configured or has had a run, in order of name."""
    ids = dict(session.exec(select(ClusterRow.name, ClusterRow.id)).all())
    found = {name: ClusterSummary(name) for name in configured}
    for state in cluster_states(session):
        name = state.cluster
        found[name] = ClusterSummary(name, ids[name], state, latest_totals(session, ids[name]))
    return dict(sorted(found.items()))
