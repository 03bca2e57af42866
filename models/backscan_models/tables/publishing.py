"""The reports that have been published in clusters, and those that are still to be."""

from datetime import datetime

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from backscan_models.tables.columns import CLUSTERED, content_id, json, now, owned_by, text, wide


class Publication(SQLModel, table=True):
    """How a cluster's publishing stands."""

    __tablename__ = "publications"

    cluster_id: int = owned_by(
        "clusters.id", primary_key=True, sa_column_kwargs={"autoincrement": False}
    )
    # Empty once publishing has been turned off.
    format: str = text()
    with_passes: bool = True
    # The kinds of report that the cluster takes, and why it takes no others or does not answer.
    kinds: list[str] = json(list)
    problem: str = text()
    retry_at: datetime | None = None
    # When the cluster's reports were last listed, and compared with all results.
    reconciled_at: datetime | None = None
    worked_at: datetime = Field(default_factory=now)
    holder: str = text()
    leased_until: datetime | None = None


class PublishedReport(SQLModel, table=True):
    """A report as it was last written or listed."""

    __tablename__ = "published_reports"

    # A hash of the cluster, `api_version`, `namespace` and `name`.
    id: int = content_id()
    cluster_id: int = owned_by("clusters.id")
    object_key: bytes = Field(index=True)
    api_version: str = text()
    namespace: str = text()
    name: str = text()
    uid: str = text()
    resource_version: str = text()
    digest: str = text()


class PendingReport(SQLModel, table=True):
    """An object whose report may no longer say what its results do."""

    __tablename__ = "pending_reports"
    __table_args__ = (Index("pending_reports_in_order", "cluster_id", "priority"), CLUSTERED)

    object_key: bytes = Field(primary_key=True)
    cluster_id: int = owned_by("clusters.id")
    # The highest goes first. For a change of the results it is the time, in nanoseconds.
    priority: int = wide()
    problem: str = text()
    retry_at: datetime | None = None
