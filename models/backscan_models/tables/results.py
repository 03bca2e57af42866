"""The current results of every object, and the history of its findings.

Revisions, verdicts and verdict sets are shared, and keyed by a hash of their content. They have
no foreign keys, which would slow bulk writes; retention removes the unused ones.
"""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import Index, text as sql
from sqlmodel import Field, SQLModel

from backscan_models.tables.columns import CLUSTERED, content_id, serial, text, wide

_OPEN = sql("resolved_at IS NULL")
_ENDED = sql("resolved_at IS NOT NULL")


class Resolution(StrEnum):
    FIXED = "fixed"
    DELETED = "deleted"
    EXCEPTED = "excepted"
    POLICY_REMOVED = "policy removed"


class RevisionRow(SQLModel, table=True):
    """One version of a policy, with its exceptions, as a source of verdicts."""

    __tablename__ = "revisions"

    id: int = content_id()
    action: str = text()
    kind: str = text()
    namespace: str = text()
    name: str = text()
    source: str = text()
    severity: str = text()
    category: str = text()
    scored: bool
    digest: str = text()
    generation: int | None = wide()
    stored: bool


class VerdictRow(SQLModel, table=True):
    __tablename__ = "verdicts"

    id: int = content_id()
    revision_id: int = wide()
    rule: str = text()
    result: str = text()
    message: str = text()
    # A JSON object of strings.
    properties: str = text()


class VerdictSet(SQLModel, table=True):
    """The passes and skips that objects share. Findings stay out, as they are rarely equal."""

    __tablename__ = "verdict_sets"

    id: int = content_id()
    # JSON: for each policy that was asked, [revision id, whether its verdicts may be reused,
    # their ids]. `set_members` repeats the ids for the views.
    basis: str = text()


class SetMember(SQLModel, table=True):
    __tablename__ = "set_members"
    __table_args__ = CLUSTERED

    set_id: int = content_id()
    position: int = Field(primary_key=True)
    verdict_id: int = wide()


class ObjectRow(SQLModel, table=True):
    """An object that has results. It stays, without a set, while findings remember it."""

    __tablename__ = "objects"
    __table_args__ = (Index("objects_by_workload", "workload_key"), CLUSTERED)

    key: bytes = Field(primary_key=True)
    cluster_id: int = wide()
    api_version: str = text()
    kind: str = text()
    namespace: str = text()
    name: str = text()
    uid: str = text()
    owner_key: bytes | None = None
    workload_key: bytes | None = None
    workload_group: str = text()
    workload_kind: str = text()
    workload_name: str = text()
    # An old ReplicaSet that has been scaled to zero.
    dormant: bool
    containers: str = text()
    # Digests of what the reusable verdicts rest on: the object, and its namespace's labels.
    content: bytes | None = None
    labels: bytes | None = None
    set_id: int | None = wide(default=None)
    pass_count: int
    fail_count: int
    warn_count: int
    error_count: int
    skip_count: int
    # The file and line, of an object that came from a file and has findings.
    origin: str = text()


class Finding(SQLModel, table=True):
    """A stretch of time in which one rule gave fail, warn or error for one object."""

    __tablename__ = "findings"
    __table_args__ = (
        Index("findings_by_object", "object_key"),
        Index(
            "findings_open", "cluster_id", "object_key", sqlite_where=_OPEN, postgresql_where=_OPEN
        ),
        Index("findings_ended", "resolved_at", sqlite_where=_ENDED, postgresql_where=_ENDED),
    )

    id: int = serial()
    cluster_id: int = wide()
    object_key: bytes
    verdict_id: int = wide()
    first_seen: datetime
    first_run: int = wide()
    resolved_at: datetime | None = None
    resolved_run: int | None = wide(default=None)
    resolution: str | None = text(nullable=True)


class HealthRow(SQLModel, table=True):
    __tablename__ = "health"
    __table_args__ = CLUSTERED

    key: bytes = Field(primary_key=True)
    cluster_id: int = wide()
    api_version: str = text()
    kind: str = text()
    namespace: str = text()
    name: str = text()
    status: str = text(index=True)
    message: str = text()
    since: datetime
    stored: bool
