"""Plans and their changes. No value of a Secret is ever in them."""

from datetime import datetime
from enum import StrEnum
from functools import cache
from typing import Any

from sqlalchemy.orm import class_mapper
from sqlmodel import SQLModel

from backscan.objects import Ref
from backscan_models.tables.columns import NEVER_REUSE_IDS, json, owned_by, serial, text


class ChangeStatus(StrEnum):
    PLANNED = "planned"
    # The server rejected it, in the dry run or for real.
    REFUSED = "refused"
    # It would change nothing, or something else has made the same change.
    UNCHANGED = "unchanged"
    # A safeguard held it back.
    SKIPPED = "skipped"
    # The intent is recorded and the outcome is not.
    APPLYING = "applying"
    APPLIED = "applied"
    # The object has moved on, and now needs a different change.
    STALE = "stale"
    # Nothing was written, and a later attempt may work.
    FAILED = "failed"
    # Never to be written, because the plan's canary failed or the plan was undone.
    CANCELLED = "cancelled"
    # Never to be written, because a newer scheduled plan has covered its rules and its object.
    SUPERSEDED = "superseded"
    UNDONE = "undone"
    # Undone except for fields that someone has changed since.
    CONFLICT = "conflict"


UNWRITTEN = (ChangeStatus.PLANNED, ChangeStatus.SKIPPED, ChangeStatus.FAILED)
PENDING = (*UNWRITTEN, ChangeStatus.APPLYING)
UNDOABLE = (ChangeStatus.APPLIED, ChangeStatus.APPLYING, ChangeStatus.CONFLICT)


class CanaryStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"


class PlanRow(SQLModel, table=True):
    __tablename__ = "plans"

    # A plan goes by the id of the run that made it.
    id: int = owned_by("runs.id", primary_key=True, sa_column_kwargs={"autoincrement": False})
    # Tells the cluster from every other. Empty for a plan over files.
    identity: str = text()
    # How a command reached the cluster. Workers find theirs by name.
    kubeconfig: str = text()
    context: str = text()
    canary: str = text()
    # The setting `remediation` under which workers made it. Empty for a command's plan.
    remediation: str = text()
    # How many of its rules' results are errors, and the words of the first few.
    error_count: int = 0
    errors: list[str] = json(list)


class ChangeRow(SQLModel, table=True):
    __tablename__ = "changes"
    __table_args__ = NEVER_REUSE_IDS

    id: int = serial()
    plan_id: int = owned_by("plans.id", index=True)
    action: str = text("patch")
    api_version: str = text()
    kind: str = text()
    namespace: str = text()
    name: str = text()
    uid: str = text()
    # Set when the plan's run ends.
    object_key: bytes | None = None
    # The version that `patch` is meant for.
    resource_version: str = text()
    subresources: list[str] = json(list)
    # The `job_key`, `policy` and `rule` of each rule behind it.
    causes: list[dict[str, str]] = json(list)
    patch: list[dict[str, Any]] = json(list)
    # The same change by field, which can be recognised and undone after the object moves on.
    edits: list[dict[str, Any]] = json(list)
    # The object to create, as the server stored it once it has; or a deleted one, for an undo.
    body: dict[str, Any] = json()
    propagation: str = text()
    # What a generated object is for: each one's apiVersion, kind, namespace and name.
    triggers: list[list[str]] = json(list)
    diff: str = text()
    warnings: list[str] = json(list)
    # What must be allowed before it is written, each with the reason.
    holds: dict[str, str] = json()
    dry_ran: bool = False
    restarts: bool = False
    sensitive: bool = False
    settles: bool = True
    is_canary: bool = False
    # It needed two writes, and only the first landed.
    is_partial: bool = False
    status: str = text(ChangeStatus.PLANNED)
    reason: str = text()
    applied_at: datetime | None = None
    undone_at: datetime | None = None

    @classmethod
    def of(cls, **values: Any) -> "ChangeRow":
        """As a query would make it, which costs a tenth of the constructor. JSON columns have no
        default here."""
        row: ChangeRow = class_mapper(cls).class_manager.new_instance()
        vars(row).update(_plain_defaults(), **values)
        return row

    @property
    def target(self) -> Ref:
        return Ref(self.api_version, self.kind, self.namespace, self.name)

    @property
    def reported_on(self) -> list[Ref]:
        """The objects whose results say whether it has been applied."""
        return [Ref(*each) for each in self.triggers] or [self.target]

    @property
    def job_keys(self) -> frozenset[str]:
        return frozenset(cause["job_key"] for cause in self.causes)


@cache
def _plain_defaults() -> dict[str, Any]:
    fields = ChangeRow.model_fields.items()
    return {name: e.default for name, e in fields if not (e.is_required() or e.default_factory)}
