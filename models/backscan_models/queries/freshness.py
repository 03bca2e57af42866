"""How fresh and how complete each cluster's results are."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Boolean, column, select, table
from sqlmodel import Session
from sqlmodel.sql.sqltypes import UTCDateTime

from backscan_models.tables import now

CLUSTERS_VIEW = table(
    "v_clusters",
    column("cluster"),
    column("live", Boolean),
    column("status"),
    column("last_run"),
    *(column(name, UTCDateTime()) for name in ("scanned_at", "complete_at", "stale_at")),
    column("refreshed_at", UTCDateTime()),
    column("refresh_problem"),
)


class ClusterState(NamedTuple):
    """A row of `v_clusters`. From `status` to `stale_at`, None until a whole scan has ended."""

    cluster: str
    live: bool
    status: str | None
    last_run: int | None
    scanned_at: datetime | None
    complete_at: datetime | None
    stale_at: datetime | None
    # Catch-ups have stored every change before this time.
    refreshed_at: datetime | None = None
    refresh_problem: str = ""

    @property
    def is_stale(self) -> bool:
        return self.stale_at is not None and self.stale_at < now()


def cluster_states(session: Session) -> list[ClusterState]:
    rows = session.connection().execute(select(CLUSTERS_VIEW).order_by(CLUSTERS_VIEW.c.cluster))
    return [ClusterState(*row) for row in rows]
