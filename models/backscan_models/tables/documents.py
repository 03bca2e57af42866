"""The policy store."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlmodel import Field, SQLModel

from backscan_models.tables.columns import json, now, text, wide


class Origin(StrEnum):
    FOLDER = "folder"
    APPLIED = "applied"
    CLUSTER = "cluster"


class Readiness(StrEnum):
    READY = "ready"
    NOT_READY = "not ready"
    NOT_CHECKED = "not checked"
    # Nothing is wrong with it, but no scheduled run evaluates it.
    NOT_RUN = "not run"


# The role of a row that stands for a file, or a document in one, which could not be read.
UNREAD = "unread"


class StoredDocument(SQLModel, table=True):
    """A policy, an exception, a binding, a global context entry or a list of health checks."""

    __tablename__ = "documents"

    # A digest of the next five columns, whose values can be too long for an index.
    id: str = text(primary_key=True)
    # The one cluster that it is installed in, or empty for a document that holds on all.
    cluster: str = text()
    api_group: str = text()
    kind: str = text()
    namespace: str = text()
    name: str = text()
    role: str = text()
    origin: str = text()
    file: str = text()
    # The whole object. The columns below repeat parts of it for queries.
    body: dict[str, Any] = json()
    generation: int = wide()
    ready: bool = True
    state: str = text(Readiness.READY)
    message: str = text()
    # Why its source's latest version was not stored.
    refusal: str = text()
    created_at: datetime = Field(default_factory=now)


class FolderState(SQLModel, table=True):
    """The content of the policy folders that the store follows. There is at most one row."""

    __tablename__ = "folder_state"

    id: int = Field(default=1, primary_key=True, sa_column_kwargs={"autoincrement": False})
    digest: str = text()
    # The machine and the paths that it was read from, and when a file there had last changed.
    source: str = text()
    changed_at: datetime = Field(default_factory=now)
    # The digests of earlier contents, newest first.
    replaced: list[str] = json(list)
