"""Problems, which are findings grouped by workload and rule, and who owns each object."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import Index, text as sql
from sqlmodel import SQLModel

from backscan_models.tables.columns import CLUSTERED, binary_key, serial, text, wide

# No API server allows a longer one, but a file can have one that PostgreSQL could not index.
LONGEST_POLICY_NAME = 600

_HAS_NEWS = sql("is_opening_unsent OR is_ending_unsent")
_UNRESOLVED = sql("unresolved_run IS NOT NULL")


class ProblemState(StrEnum):
    OPEN = "open"
    RESOLVED = "resolved"
    # These two are counted apart, and have no history: the row goes when they end.
    # A mutating rule's change has not been applied.
    WAITING = "waiting"
    # Only ReplicaSets that are scaled to zero break the rule.
    DORMANT = "dormant"


class ProblemRow(SQLModel, table=True):
    """A stretch of time in which some object of a workload broke one rule.

    It says nothing about single objects, so a rollout does not change it.
    """

    __tablename__ = "problems"
    __table_args__ = (
        # Lists and counts read this alone.
        Index("problems_by_state", "state", "cluster_id", "workload_key", "rank", "policy"),
        Index("problems_unsent", "cluster_id", sqlite_where=_HAS_NEWS, postgresql_where=_HAS_NEWS),
    )

    id: int = serial()
    cluster_id: int = wide()
    workload_key: bytes
    workload_group: str = text()
    workload_kind: str = text()
    namespace: str = text()
    workload_name: str = text()
    job_key: str = text()
    policy: str = text()
    rule: str = text()
    state: str = text()
    # The place of its severity, from 0 for the worst.
    rank: int
    # Those of its objects: each sorted, and joined with commas.
    results: str = text()
    kinds: str = text()
    owners: str = text()
    # Of the earliest stretch that is remembered.
    first_seen: datetime
    is_reopened: bool
    # Both are the ends of runs, so a run's count is of the stretches around its end.
    opened_at: datetime
    resolved_at: datetime | None = None
    resolution: str | None = text(nullable=True)
    # Its Pods are gone, and their successors may be on the way. If it is back by then, it has
    # never ended.
    final_at: datetime | None = None
    # The outbox.
    is_opening_unsent: bool = False
    is_ending_unsent: bool = False


class ChangedWorkload(SQLModel, table=True):
    """A workload whose problems must be worked out again when that run ends."""

    __tablename__ = "changed_workloads"
    __table_args__ = CLUSTERED

    run_id: int = wide(primary_key=True)
    workload_key: bytes = binary_key()


class Ownership(SQLModel, table=True):
    """An object's owner, and all that it follows from. Kept only under an `owner_label`."""

    __tablename__ = "ownership"
    __table_args__ = (
        Index("ownership_by_parent", "parent_key"),
        Index("ownership_by_namespace", "namespace_key"),
        Index(
            "ownership_unresolved",
            "unresolved_run",
            sqlite_where=_UNRESOLVED,
            postgresql_where=_UNRESOLVED,
        ),
        CLUSTERED,
    )

    key: bytes = binary_key()
    label: str = text()
    # Its workload, as far as the object itself tells.
    parent_key: bytes | None = None
    parent_group: str = text()
    parent_kind: str = text()
    parent_name: str = text()
    namespace: str = text()
    namespace_key: bytes | None = None
    seen_run: int = wide()
    # That run's end brings `owner` up to date, here and below it.
    unresolved_run: int | None = wide(default=None)
    owner: str = text()
