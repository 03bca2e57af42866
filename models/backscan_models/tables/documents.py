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
    message: str = text()
    created_at: datetime = Field(default_factory=now)
