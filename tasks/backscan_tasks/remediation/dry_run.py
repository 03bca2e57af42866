"""Finds out what the API server would make of each planned change."""

import re
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from backscan.apirules.preflight import Foresight, foresee, foresee_creation
from backscan.changes.change import Change, ChangeAction
from backscan.changes.edits import ABSENT, describe_path, finest_edits, value_at
from backscan.changes.holds import Hold
from backscan.changes.server_warnings import new_warnings
from backscan.cluster.catalog import ResourceType
from backscan.engine.generation.ownership import content_of
from backscan.errors import (
    ClusterError,
    ClusterUnavailableError,
    ConflictError,
    ForbiddenError,
    NotFoundError,
    RefusedError,
)
from backscan.objects import Json
from backscan.secrets import WITHHELD
from backscan.text import bounded
from backscan.values.equality import json_equal
from backscan_models.tables import ChangeRow, ChangeStatus
from backscan_tasks.remediation.patching import by_endpoint, send

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster

_FAILURES_BEFORE_GIVING_UP = 3
# The server says this on every request for such a kind.
_DEPRECATED_KIND = re.compile(r"\S+ \w+ is deprecated\b")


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
        except (ConflictError, NotFoundError) as error:
            obstacle = "the object changed while the plan was made"
            if change.action is ChangeAction.CREATE and isinstance(error, NotFoundError):
                obstacle = f"there is no namespace {row.namespace} yet"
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
        endpoints = by_endpoint(change.patch, row.subresources) or [""]
        try:
            # The answer for all namespaces usually spares a question about each.
            for namespace in ("", row.namespace):
                if all(self._allows(row.action, change.type, namespace, e) for e in endpoints):
                    return ""
        except ClusterUnavailableError:
            raise
        except ClusterError as error:
            return str(error)
        return f"this account may not {row.action} {change.type}"

    def _try(self, change: Change, row: ChangeRow) -> None:
        if change.action is not ChangeAction.PATCH:
            holds = rehearse_whole(self._cluster, change.type, row, change.after)
            row.holds, row.dry_ran, self._failures = row.holds | holds, True, 0
            return
        answers, holds = rehearse(
            self._cluster, change.type, row, change.patch, row.resource_version
        )
        row.holds, row.dry_ran, self._failures = row.holds | holds, True, 0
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


def rehearse(
    cluster: "LiveCluster", served: ResourceType, row: ChangeRow, patch: list[Json], version: str
) -> tuple[list[Json], dict[str, str]]:
    """The server's answers to a dry run, and the hold that its warnings call for, if any."""
    before: list[str] = []
    after: list[str] = []
    answers = list(
        send(cluster, served, row, patch, version, dry_run=True, on_warning=after.append)
    )
    if after:
        nothing = [{"op": "add", "path": "/metadata/uid", "value": row.uid}]
        # The object as it is may no longer pass, which is often why it is being patched.
        with suppress(RefusedError, ForbiddenError):
            list(
                send(cluster, served, row, nothing, version, dry_run=True, on_warning=before.append)
            )
    return answers, _warning_hold(served, row, new_warnings(before, after))


def rehearse_whole(
    cluster: "LiveCluster", served: ResourceType, row: ChangeRow, resource: Json
) -> dict[str, str]:
    """The hold that the warnings about a creation of `resource`, or about a deletion, call for."""
    warnings: list[str] = []
    if row.action == ChangeAction.CREATE:
        cluster.create(
            served, resource, dry_run=True, redact=row.sensitive, on_warning=warnings.append
        )
    else:
        cluster.delete(
            served,
            row.namespace,
            row.name,
            uid=row.uid,
            resource_version=row.resource_version,
            propagation=row.propagation,
            dry_run=True,
            on_warning=warnings.append,
        )
        warnings = [each for each in warnings if not _DEPRECATED_KIND.match(each)]
    return _warning_hold(served, row, warnings)


def _warning_hold(served: ResourceType, row: ChangeRow, warnings: list[str]) -> dict[str, str]:
    words = WITHHELD if row.sensitive or served.is_secret else "; ".join(warnings)
    return {Hold.SERVER_WARNING: bounded(f"the server warns: {words}")} if warnings else {}


def foresee_for_files(change: Change, row: ChangeRow) -> None:
    # The masked forms, since a complaint quotes the value.
    foresight = Foresight()
    if change.action is ChangeAction.PATCH:
        foresight = foresee(change.shown_before, change.shown_after, row.subresources)
    elif change.action is ChangeAction.CREATE and not change.sensitive:
        foresight = foresee_creation(content_of(change.shown_after), row.name)
    refusal, dropped, warnings = foresight
    if refusal:
        row.status, row.reason = ChangeStatus.REFUSED, f"a server would refuse it: {refusal}"
    lost = [f"a server would drop {dropped}"] if dropped else []
    row.warnings = [*row.warnings, *lost, *warnings]


def _content(resource: Json) -> Json:
    return resource | {"metadata": resource["metadata"] | {"generation": 0}}
