"""One change's object on the cluster, and the record of what has been done to it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

from backscan.changes.change import ChangeAction
from backscan.changes.undo import with_stored_values
from backscan.cluster.absence import doubts_about
from backscan.cluster.shapes import Shape
from backscan.errors import ClusterError, ClusterUnavailableError, RefusedError
from backscan.lookups.lookups import Lookups
from backscan.objects import Json, dig
from backscan.secrets import is_secret, masked
from backscan.text import bounded
from backscan_models.db.connection import DatabaseError
from backscan_models.runs.trigger_objects import note_own_write
from backscan_models.tables import ChangeRow, ChangeStatus, Job, now
from backscan_tasks.remediation.dry_run import rehearse, rehearse_whole
from backscan_tasks.remediation.patching import send
from backscan_tasks.remediation.results import mark_results
from backscan_tasks.runs import events
from backscan_tasks.runs.writer import RunWriter

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster

WRITE_ATTEMPTS = 20
GONE = "the object has been deleted or replaced"
RESTLESS = "the object kept changing between each read and write"


class Target:
    """`jobs` are those of the change's plan."""

    def __init__(
        self, writer: RunWriter, lookups: Lookups, jobs: Mapping[str, Job], change: ChangeRow
    ) -> None:
        self.change, self.ref = change, change.target
        self._writer, self._jobs = writer, jobs
        self._cluster = cast("LiveCluster", lookups.cluster)
        self._catalog = catalog = lookups.catalog()
        self._type = catalog.for_kind(change.api_version, change.kind)
        if self._type is None:
            for doubt in doubts_about(
                [(self.ref.group, self.ref.kind)], self._cluster, catalog
            ).values():
                raise ClusterUnavailableError(doubt)

    @property
    def shape(self) -> Shape | None:
        return self._cluster.shape(self._type) if self._type else None

    def read(self) -> Json | None:
        """None if the planned object is gone, even if another has taken its name."""
        found = self.find()
        return found if found and found["metadata"]["uid"] == self.change.uid else None

    def find(self) -> Json | None:
        """Whatever has its name."""
        return self._cluster.get(self._type, *self.ref[2:]) if self._type else None

    def has_owner(self, reference: Json) -> bool:
        served = self._catalog.for_kind(reference["apiVersion"], reference["kind"])
        found = served and self._cluster.get(served, self.ref.namespace, reference["name"])
        return bool(dig(found, "metadata", "uid") == reference["uid"])

    def create(self, resource: Json) -> Json:
        if self._type is None:
            raise RefusedError(f"the cluster no longer serves {self.ref.kind}")
        created = self._cluster.create(self._type, resource, redact=self.change.sensitive)
        self._note_own(created)
        return created

    def delete(self, version: str, propagation: str) -> None:
        assert self._type, "a deletion follows a successful read"
        self._cluster.delete(
            self._type,
            *self.ref[2:],
            uid=self.change.uid,
            resource_version=version,
            propagation=propagation,
        )

    def write(self, patch: list[Json], version: str) -> Iterator[Json]:
        assert self._type, "a write follows a successful read"
        for stored in send(self._cluster, self._type, self.change, patch, version):
            if stored["metadata"]["resourceVersion"] != version:
                self._note_own(stored)
            yield stored

    def server_holds(self, patch: list[Json], version: str, created: Json) -> dict[str, str]:
        """What a dry run calls for now. Of its failures only an outage passes through."""
        assert self._type, "a dry run follows a successful read"
        try:
            if self.change.action != ChangeAction.PATCH:
                return rehearse_whole(self._cluster, self._type, self.change, created)
            return rehearse(self._cluster, self._type, self.change, patch, version)[1]
        except ClusterUnavailableError:
            raise
        except ClusterError:
            # The write itself meets the same refusal, and records it.
            return {}

    def move(self, status: ChangeStatus, reason: str, **fields: Any) -> bool:
        """False, with the change read afresh, if another process has moved it first."""
        return self._record(fields | {"status": status, "reason": bounded(reason)}, forced=False)

    def mark_applied(
        self, reason: str, edits: list[Json], stored: Json, *, is_partial: bool = False
    ) -> None:
        """Keeps the edits with the values that the server has `stored`, for an undo."""
        if not self.change.sensitive:
            edits = with_stored_values(edits, masked(stored) if is_secret(stored) else stored)
        self.mark_done(reason, edits=edits, is_partial=is_partial)

    def mark_done(self, reason: str, **fields: Any) -> None:
        done = {"status": ChangeStatus.APPLIED, "reason": bounded(reason), "applied_at": now()}
        self._record(fields | done, forced=True)

    def leave_for_later(self, reason: str) -> None:
        """`failed` promises that nothing was written, so a change in doubt stays in doubt."""
        is_in_doubt = self.change.status == ChangeStatus.APPLYING
        self.move(ChangeStatus.APPLYING if is_in_doubt else ChangeStatus.FAILED, reason)

    def _note_own(self, stored: Json) -> None:
        """So that it triggers no rule. The change's own record matters more, and follows."""
        metadata = stored["metadata"]
        with suppress(DatabaseError), self._writer.database.writing() as session:
            note_own_write(session, metadata["uid"], metadata["resourceVersion"])

    def _record(self, fields: Json, *, forced: bool) -> bool:
        mine = self.change.status, self.change.resource_version
        with self._writer.transaction() as session:
            row = session.get_one(ChangeRow, self.change.id)
            is_mine = (row.status, row.resource_version) == mine
            # A write that has landed outranks whatever another process has concluded meanwhile.
            if is_mine or (forced and not row.applied_at):
                row.sqlmodel_update(fields)
                if "undone_at" in fields:
                    mark_results(session, self._writer, self._jobs, row, applied=False)
                elif row.status == ChangeStatus.UNCHANGED or (forced and not row.is_partial):
                    mark_results(session, self._writer, self._jobs, row, applied=True)
        self.change.sqlmodel_update(row)
        if (is_mine or forced) and self.change.status != mine[0]:
            events.change_moved(self.change, self._writer.cluster.name)
        return is_mine
