"""How far catch-ups have followed each cluster."""

from datetime import datetime
from typing import Any

from sqlmodel import Field, SQLModel

from backscan_models.tables.columns import CLUSTERED, binary_key, json, now, owned_by, text


class Watch(SQLModel, table=True):
    """Where the next watch of one kind, at one version, begins."""

    __tablename__ = "watches"

    cluster_id: int = owned_by("clusters.id", primary_key=True)
    api_version: str = text(primary_key=True)
    kind: str = text(primary_key=True)
    namespace: str = text(primary_key=True)
    # Triggers are followed apart from results, so that neither waits for the other.
    is_for_triggers: bool = Field(default=False, primary_key=True)
    # Every event up to here is in the results. Empty until the kind has been listed.
    resource_version: str = text()
    # What takes its place once the catch-up that is under way has stored its results.
    next_version: str = text()
    # When a catch-up last fell back on a listing, unless a watch has worked since.
    listed_at: datetime | None = None


class Refresh(SQLModel, table=True):
    """The state of a cluster's catch-ups. A quiet one changes this row and adds none."""

    __tablename__ = "refreshes"

    cluster_id: int = owned_by("clusters.id", primary_key=True)
    # When the last one began. Of two that began with the same value here, only one counts.
    started_at: datetime | None = None
    # Every change before this time is in the results.
    refreshed_at: datetime | None = None
    problem: str = text()
    # How many in a row have left their events to the next.
    repeats: int = 0
    # The `resource_version` of the watch of namespaces, and a digest of each one's `labels`.
    namespaces: dict[str, Any] = json()
    # What the catch-up under way will need at its end: `runs/catch_ups.py`.
    pending: dict[str, Any] = json()


class TriggerObject(SQLModel, table=True):
    """What was last seen of an object that could be a trigger, to tell what has changed in it."""

    __tablename__ = "trigger_objects"
    __table_args__ = CLUSTERED

    key: bytes = binary_key()
    cluster_id: int = owned_by("clusters.id")
    namespace: str = text()
    name: str = text()
    uid: str = text()
    # Of all but its status. For a Secret it is the resourceVersion.
    digest: str = text()


class OwnWrite(SQLModel, table=True):
    """A version of an object that backscan has written, which is therefore no trigger."""

    __tablename__ = "own_writes"

    uid: str = text(primary_key=True)
    resource_version: str = text(primary_key=True)
    written_at: datetime = Field(default_factory=now, index=True)
