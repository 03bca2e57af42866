"""What receivers have yet to be told. Problems carry their own marks."""

from datetime import datetime
from typing import Any

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from backscan_models.tables.columns import NEVER_REUSE_IDS, json, now, owned_by, serial, text

_GIVEN_KEY: dict[str, Any] = {"primary_key": True, "sa_column_kwargs": {"autoincrement": False}}


class Announced(SQLModel, table=True):
    """What receivers last heard of a cluster."""

    __tablename__ = "announced"

    cluster_id: int = owned_by("clusters.id", **_GIVEN_KEY)
    # Until then its problems are not marked one by one.
    is_summarised: bool = False
    condition: str = text()
    # Digests of the latest news of plans, so that a plan which goes on waiting is told once.
    plans: list[str] = json(list)


class UnsentRun(SQLModel, table=True):
    """A run that has made or applied a plan, or failed to."""

    __tablename__ = "unsent_runs"

    run_id: int = owned_by("runs.id", **_GIVEN_KEY)


class Message(SQLModel, table=True):
    """One message for one receiver. The row is deleted once that has taken it."""

    __tablename__ = "messages"
    __table_args__ = (Index("messages_by_receiver", "receiver", "id"), NEVER_REUSE_IDS)

    id: int = serial()
    receiver: str = text()
    body: dict[str, Any] = json()
    created_at: datetime = Field(default_factory=now)
    attempts: int = 0
    # The end of a sender's lease, or of the pause after a failure.
    due_at: datetime = Field(default_factory=now)
    # The receiver objects to this one message, so later ones do not wait for it.
    is_refused: bool = False
    problem: str = text()
