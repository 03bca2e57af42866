"""What an audit asks for besides results: the exceptions, and what findings used to say."""

from datetime import datetime
from enum import StrEnum

from sqlmodel import Field, SQLModel

from backscan_models.tables.columns import StorableText, now, owned_by, text, wide


class ExceptionState(StrEnum):
    IN_USE = "in use"
    UNUSED = "unused"
    EXPIRED = "expired"
    # It is broken, or its namespace may hold none.
    IGNORED = "ignored"
    NOT_KNOWN = "not known"


class ExceptionRow(SQLModel, table=True):
    """An exception of the policy store, or one that a command's files had."""

    __tablename__ = "exceptions"

    id: str = text(primary_key=True)
    # A stored one goes with its document, and any other with its cluster.
    document_id: str | None = Field(
        default=None, sa_type=StorableText, foreign_key="documents.id", ondelete="CASCADE"
    )
    cluster_id: int | None = owned_by("clusters.id", default=None)
    # Empty for one that holds on all.
    cluster: str = text()
    namespace: str = text()
    name: str = text()
    origin: str = text()
    # As results name them, joined with commas.
    policies: str = text()
    reason: str = text()
    expires_at: datetime | None = None
    is_ignored: bool = False
    # None of the policies that it names exists.
    is_dangling: bool = False
    # Whenever it waives anything, a scan's result says so.
    shows_use: bool = False
    # Of its spec. Only a scan since the last change can show that it is unused.
    digest: str = text()
    changed_at: datetime = Field(default_factory=now)


class EarlierVerdict(SQLModel, table=True):
    """What a finding said until its result, its severity or its violations changed."""

    __tablename__ = "earlier_verdicts"

    finding_id: int = owned_by("findings.id", primary_key=True)
    replaced_at: datetime = Field(primary_key=True)
    verdict_id: int = wide()
