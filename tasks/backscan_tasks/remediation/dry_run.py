"""Finds out what the API server would make of each planned change."""

from functools import cache
from typing import TYPE_CHECKING

from backscan.apirules.preflight import foresee
from backscan.changes.change import Change
from backscan.changes.edits import ABSENT, describe_path, finest_edits, value_at
from backscan.errors import (
    ClusterError,
    ClusterUnavailableError,
    ConflictError,
    NotFoundError,
)
from backscan.objects import Json
from backscan.text import bounded
from backscan.values.equality import json_equal
from backscan_models.tables import ChangeRow, ChangeStatus
from backscan_tasks.remediation.patching import by_endpoint, send

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster

_FAILURES_BEFORE_GIVING_UP = 3


class DryRun:
    def __init__(self, cluster: "LiveCluster") -> None:
        self._cluster = cluster
        self._allows = cache(cluster.allows)
        self._failures = 0

    def check(self, change: Change, row: ChangeRow) -> None:
        try:
            obstacle = self._obstacle(change, row)
            if not obstacle:
                self._try(change, row)
        except (ConflictError, NotFoundError):
            obstacle = "the object changed while the plan was made"
        except ClusterUnavailableError as error:
            self._failures += 1
            obstacle = str(error)
        except ClusterError as error:
            # With the right to patch, a 403 comes from admission, a quota or pod security.
            row.status, row.reason = ChangeStatus.REFUSED, f"the server refuses it: {error}"
            return
        if obstacle:
            row.warnings = [*row.warnings, f"not checked by a server dry run: {obstacle}"]

    def _obstacle(self, change: Change, row: ChangeRow) -> str:
        if self._failures >= _FAILURES_BEFORE_GIVING_UP:
            return "the server failed to answer earlier ones"
        endpoints = by_endpoint(change.patch, row.subresources)
        try:
            if all(self._allows("patch", change.type, row.namespace, each) for each in endpoints):
                return ""
        except ClusterUnavailableError:
            raise
        except ClusterError as error:
            return str(error)
        return f"this account may not patch {change.type}"

    def _try(self, change: Change, row: ChangeRow) -> None:
        version = row.resource_version
        answers = list(send(self._cluster, change.type, row, change.patch, version, dry_run=True))
        self._failures = 0
        if all(json_equal(_content(each), _content(change.before)) for each in answers):
            row.status = ChangeStatus.UNCHANGED
            row.reason = "the server would normalise it away, so it changes nothing"
        elif not change.sensitive and (dropped := self._dropped(change, row, answers)):
            row.warnings = [*row.warnings, bounded(f"the server would drop {', '.join(dropped)}")]

    def _dropped(self, change: Change, row: ChangeRow, answers: list[Json]) -> list[str]:
        shape = self._cluster.shape(change.type)
        return [
            describe_path(part["path"])
            for edit in row.edits
            for part in finest_edits(edit, shape)
            if all(value_at(each, part["path"]) == part.get("old", ABSENT) for each in answers)
        ]


def foresee_for_files(change: Change, row: ChangeRow) -> None:
    # The masked forms, since a complaint quotes the value.
    refusal, dropped, warnings = foresee(change.shown_before, change.shown_after, row.subresources)
    if refusal:
        row.status, row.reason = ChangeStatus.REFUSED, f"a server would refuse it: {refusal}"
    lost = [f"a server would drop {dropped}"] if dropped else []
    row.warnings = [*row.warnings, *lost, *warnings]


def _content(resource: Json) -> Json:
    return resource | {"metadata": resource["metadata"] | {"generation": 0}}
