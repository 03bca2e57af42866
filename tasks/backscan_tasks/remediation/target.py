"""One change's object on the cluster, and the record of what has been done to it."""

from collections.abc import Iterator
from typing import Any

from backscan.changes.undo import with_stored_values
from backscan.cluster.shapes import Shape
from backscan.errors import ClusterUnavailableError
from backscan.objects import Json
from backscan.secrets import is_secret, masked
from backscan.text import bounded
from backscan_models.plans import target_of
from backscan_models.tables import ChangeRow, ChangeStatus, now
from backscan_tasks import events
from backscan_tasks.remediation.patching import send
from backscan_tasks.remediation.results import mark_results
from backscan_tasks.scope import RunScope

WRITE_ATTEMPTS = 20
GONE = "the object has been deleted or replaced"
PARTLY = "written only in part"
RESTLESS = "the object kept changing between each read and write"


class Target:
    def __init__(self, scope: RunScope, change: ChangeRow) -> None:
        self.change = change
        self.ref = target_of(change)
        self.scope = scope
        catalog = scope.lookups.catalog()
        self._type = catalog.for_kind(change.api_version, change.kind)
        if self._type is None and self.ref.group in catalog.stale_groups:
            raise ClusterUnavailableError(f"the API group {self.ref.group} does not answer")

    @property
    def shape(self) -> Shape | None:
        return self.scope.cluster.shape(self._type) if self._type else None

    def read(self) -> Json | None:
        """None if the planned object is gone, even if another has taken its name."""
        found = self._type and self.scope.cluster.get(self._type, *self.ref[2:])
        return found if found and found["metadata"]["uid"] == self.change.uid else None

    def write(self, patch: list[Json], version: str) -> Iterator[Json]:
        assert self._type, "a write follows a successful read"
        return send(self.scope.live, self._type, self.change, patch, version)

    def move(self, status: ChangeStatus, reason: str, **fields: Any) -> bool:
        """False, with the change read afresh, if another process has moved it first."""
        return self._record(fields | {"status": status, "reason": bounded(reason)}, forced=False)

    def mark_applied(self, reason: str, edits: list[Json], stored: Json) -> None:
        """Keeps the edits with the values that the server has `stored`, for an undo."""
        if not self.change.sensitive:
            edits = with_stored_values(edits, masked(stored) if is_secret(stored) else stored)
        fields = {"status": ChangeStatus.APPLIED, "reason": bounded(reason), "edits": edits}
        self._record(fields | {"applied_at": now()}, forced=True)

    def _record(self, fields: Json, *, forced: bool) -> bool:
        mine = self.change.status, self.change.resource_version
        with self.scope.writing() as session:
            row = session.get_one(ChangeRow, self.change.id)
            is_mine = (row.status, row.resource_version) == mine
            # A write that has landed outranks whatever another process has concluded meanwhile.
            if is_mine or (forced and not row.applied_at):
                row.sqlmodel_update(fields)
                if "undone_at" in fields:
                    mark_results(session, self.scope, row, applied=False)
                elif row.status == ChangeStatus.UNCHANGED or (
                    forced and not row.reason.startswith(PARTLY)
                ):
                    mark_results(session, self.scope, row, applied=True)
        self.change.sqlmodel_update(row)
        if (is_mine or forced) and self.change.status != mine[0]:
            events.change_moved(self.change, self.scope.cluster_row.name)
        return is_mine
