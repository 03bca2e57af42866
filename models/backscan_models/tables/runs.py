"""Clusters, their runs, and the work that a run is made of."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, Index
from sqlmodel import Field, SQLModel

from backscan.objects import Ref
from backscan_models.tables.columns import NEVER_REUSE_IDS, json, now, owned_by, serial, text, wide


class Action(StrEnum):
    SCAN = "scan"
    PLAN = "plan"
    HEALTH = "health"
    APPLY = "apply"
    UNDO = "undo"
    # Ends the results of policies that have left the store.
    REMOVE = "remove"


class RunStatus(StrEnum):
    RUNNING = "running"
    COMPLETE = "complete"
    PARTIAL = "partial"
    FAILED = "failed"
    # Only of a job: none of its policy's rules is meant for such a run.
    NOT_RUN = "not run"


class Trigger(StrEnum):
    """Who started a run. It is only ever shown."""

    COMMAND = "command"
    SCHEDULE = "schedule"
    TASK = "task"
    CHANGE = "change"


class ClusterRow(SQLModel, table=True):
    """A name that results are recorded under: a real cluster, or a set of files."""

    __tablename__ = "clusters"
    __table_args__ = NEVER_REUSE_IDS

    id: int = serial()
    name: str = text(unique=True)
    live: bool = True
    # The cluster that the name is tied to: kube-system's uid, if backscan may see it, and a digest
    # of the server's address and authority.
    uid: str = text()
    endpoint: str = text()
    # The rate limit that every writer shares.
    next_write_at: datetime | None = None
    imported_at: datetime | None = None
    import_problems: list[str] = json(list)
    # From the settings of the runs on it: the label that names owners, and how long a workload
    # may be without Pods before its problems have ended.
    owner_label: str = text()
    rollout_seconds: int = 90


class Bundle(SQLModel, table=True):
    """The policy documents that runs have pinned, compressed."""

    __tablename__ = "bundles"

    digest: str = text(primary_key=True)
    documents: bytes


class Run(SQLModel, table=True):
    __tablename__ = "runs"
    __table_args__ = (
        Index("runs_by_cluster", "cluster_id", "id"),
        Index("runs_by_end", "cluster_id", "finished_at"),
        NEVER_REUSE_IDS,
    )

    id: int = serial()
    cluster_id: int = owned_by("clusters.id")
    action: str = text()
    trigger: str = text()
    status: str = text(RunStatus.RUNNING, index=True)
    namespace: str = text()
    # Its policies came from the policy store, not from files named on the command line.
    stored: bool = False
    # Some documents did not load, so nothing may be applied unattended.
    policies_in_doubt: bool = False
    # It covers only what its listings name, so it says nothing of a policy as a whole.
    catches_up: bool = False
    # The rest of its RunSpec.
    options: dict[str, Any] = json()
    # The plan that it made, found unchanged, applied or undid.
    plan_id: int | None = wide(default=None)
    bundle: str = text(foreign_key="bundles.digest")
    # The id of the task that asked for it, so that a second delivery opens no second run.
    request: str = text(index=True)
    started_at: datetime = Field(default_factory=now)
    finished_at: datetime | None = None


class Job(SQLModel, table=True):
    """One policy's part in a run, or that of the health checks."""

    __tablename__ = "jobs"

    run_id: int = owned_by("runs.id", primary_key=True)
    job_key: str = text(primary_key=True)
    action: str = text()
    kind: str = text()
    namespace: str = text()
    name: str = text()
    # Empty for a policy that does not compile.
    digest: str = text()
    generation: int | None = wide(default=None)
    status: str = text(RunStatus.RUNNING)
    # Why it is not complete.
    problem: str = text()
    finished_at: datetime | None = None
    # When its results count as stale if no later run has replaced them.
    stale_at: datetime = Field(default_factory=now)


class Listing(SQLModel, table=True):
    """One kind that a run reads, once for all of its jobs."""

    __tablename__ = "listings"
    __table_args__ = NEVER_REUSE_IDS

    id: int = serial()
    run_id: int = owned_by("runs.id", index=True)
    api_group: str = text()
    kind: str = text()
    namespace: str = text()
    # Each version that is wanted: its resource type, and the keys of the jobs that want it.
    parts: list[dict[str, Any]] = json(list)
    # The namespace and name of each object that it is confined to. None stands for all.
    names: list[list[str]] | None = Field(default=None, sa_type=JSON)
    # Set once every page has arrived.
    objects: int | None = wide(default=None)
    problem: str = text()
    # How many chunks are still to be judged. None until the listing's own step is over.
    unjudged: int | None = wide(default=None)

    @property
    def job_keys(self) -> frozenset[str]:
        return frozenset(key for part in self.parts for key in part["job_keys"])

    @property
    def named_refs(self) -> list[Ref]:
        api_version = f"{self.api_group}/{self.parts[0]['type']['version']}".lstrip("/")
        return [Ref(api_version, self.kind, *each) for each in self.names or ()]


class Chunk(SQLModel, table=True):
    """One compressed page of a listing, kept until the run ends. Never of Secrets."""

    __tablename__ = "chunks"
    __table_args__ = NEVER_REUSE_IDS

    id: int = serial()
    listing_id: int = owned_by("listings.id", index=True)
    part: int
    objects: bytes


class Remark(SQLModel, table=True):
    """A note on a run, or a gap in it."""

    __tablename__ = "remarks"

    run_id: int = owned_by("runs.id", primary_key=True)
    digest: str = text(primary_key=True)
    # Empty where it concerns every job.
    job_key: str = text()
    is_gap: bool
    message: str = text()


class Work(SQLModel, table=True):
    """A step that waits or is under way. The row is deleted when the step is done."""

    __tablename__ = "work"
    __table_args__ = NEVER_REUSE_IDS

    id: int = serial()
    run_id: int = owned_by("runs.id", index=True)
    step: str = text()
    # The id of the listing or chunk that the step is about.
    subject: int = wide(default=0)
    # Doubles as the fencing token: only the latest attempt may write.
    attempts: int = 0
    leased_until: datetime | None = None
    # The process that has the lease, as `host:pid`.
    holder: str = text()
    problem: str = text()


class RequestRow(SQLModel, table=True):
    """A call for runs that waits in the database, where a restart of Redis cannot lose it."""

    __tablename__ = "requests"

    # The runs that it opens have this in their `request`.
    id: str = text(primary_key=True)
    arguments: dict[str, Any] = json()
    created_at: datetime = Field(default_factory=now)
    attempts: int = 0
    leased_until: datetime | None = None
    # Set once its runs are open, or `problem` says why there are none.
    answered_at: datetime | None = None
    problem: str = text()


class Slot(SQLModel, table=True):
    """The last slot of its schedule, and the last content, for which a job was started."""

    __tablename__ = "slots"

    cluster_id: int = owned_by("clusters.id", primary_key=True)
    job_key: str = text(primary_key=True)
    slot: datetime = Field(default_factory=now)
    digest: str = text()


class Coverage(SQLModel, table=True):
    """How recently and how completely one policy has scanned a whole cluster."""

    __tablename__ = "coverage"

    cluster_id: int = owned_by("clusters.id", primary_key=True)
    job_key: str = text(primary_key=True)
    policy: str = text()
    stored: bool = False
    run_id: int = wide(default=0)
    status: str = text()
    finished_at: datetime = Field(default_factory=now)
    complete_at: datetime | None = None
    stale_at: datetime = Field(default_factory=now)


class Tally(SQLModel, table=True):
    """A count of a cluster's results as they stood when a run ended."""

    __tablename__ = "tallies"

    run_id: int = owned_by("runs.id", primary_key=True)
    result: str = text(primary_key=True)
    # Passes and skips are not counted by severity.
    severity: str = text(primary_key=True)
    count: int = wide()
