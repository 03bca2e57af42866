"""Catches up with a cluster's changes, and opens a run for the objects that have changed."""

import threading
import time
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import structlog
from msgspec.structs import replace
from sqlmodel import Session

from backscan.cluster.catalog import unanswered_group
from backscan.errors import BackscanError, safe_description
from backscan.lookups.lookups import Lookups
from backscan.objects import api_group
from backscan.text import bounded
from backscan_models.db.connection import DatabaseError
from backscan_models.db.locks import lock_cluster
from backscan_models.results.health import kinds_with_health
from backscan_models.results.ownership import parent_kinds
from backscan_models.runs import catch_ups, leases, records as runs, trigger_objects, watches
from backscan_models.runs.watches import WatchKey
from backscan_models.tables import Action, ClusterRow, Refresh, Run, Trigger, Watch, now
from backscan_tasks.cluster_identity import check_identity
from backscan_tasks.pipeline.runtime import Runtime
from backscan_tasks.pipeline.steps import first_step
from backscan_tasks.policy_store.selection import Selection, selection_for
from backscan_tasks.policy_store.stamps import current_stamp, has_expired
from backscan_tasks.runs.jobs import health_job, policy_jobs
from backscan_tasks.runs.lifecycle import open_run
from backscan_tasks.scanning.namespace_labels import NamespaceLabels
from backscan_tasks.settings import ClusterSettings, Settings
from backscan_tasks.triggers.changed_objects import Owed, owed_listings, store_listings
from backscan_tasks.triggers.changed_triggers import TriggerFinder, TriggerKind, trigger_kinds
from backscan_tasks.triggers.triggered_plans import open_triggered_plans
from backscan_tasks.triggers.watched_kinds import SPEC, Seen, WatchedKind, watch_all, watched_kinds

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster

_CONNECTION_SECONDS = 600
_CALL_SECONDS = 20

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class _Start:
    """What was stored when a catch-up began."""

    at: datetime
    settings: Settings
    cluster: ClusterRow
    refresh: Refresh
    watches: dict[WatchKey, Watch]
    stamp: str
    selection: Selection
    is_scanning: bool
    workload_kinds: frozenset[tuple[str, str]]


class _PoliciesChangedError(Exception):
    """A run with the earlier policies would outrank a scan that has the new ones."""


class CatchUps:
    """A process's catch-ups, each in a thread, so that a silent cluster holds up no other."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._followers: dict[str, tuple[ClusterFollower, threading.Thread]] = {}

    def start(self, name: str) -> None:
        self._runtime.settings().cluster(name)
        follower, thread = self._followers.get(name) or (ClusterFollower(self._runtime, name), None)
        if not (thread and thread.is_alive()):
            thread = threading.Thread(target=_attempt, args=(follower,), name=name, daemon=True)
            self._followers[name] = follower, thread
            thread.start()


class ClusterFollower:
    """Keeps the connection, the policies and their kinds, which makes a quiet catch-up cheap.

    It needs no lease: of those that overlap, only the first to end counts.
    """

    def __init__(self, runtime: Runtime, name: str) -> None:
        self._runtime, self.name = runtime, name
        self._connection: tuple[Hashable, float, LiveCluster] | None = None
        self._selection: tuple[str, Selection] | None = None
        self._kinds: tuple[Hashable, Selection, list[WatchedKind]] | None = None
        self._trigger_kinds: list[TriggerKind] = []

    def catch_up(self) -> int:
        """The id of the run that it has opened to judge objects, or 0. Others may plan."""
        for _ in range(2):
            if start := self._begin():
                with suppress(_PoliciesChangedError):
                    return self._conclude(start, *self._watch(start))
            else:
                break
        return 0

    def close(self) -> None:
        if self._connection:
            self._connection[2].close()
        self._connection = None

    def _begin(self) -> _Start | None:
        settings, moment = self._runtime.settings(), now()
        with self._runtime.database.reading() as session:
            cluster = runs.find_cluster(session, self.name)
            if not (cluster and settings.refresh_seconds):
                return None
            refresh = session.get(Refresh, cluster.id) or Refresh(cluster_id=cluster.id)
            running = catch_ups.running_runs(session, cluster.id)
            if any(e.catches_up and e.action != Action.PLAN for e in running):
                return None
            stamp, kept = current_stamp(session, settings, cluster), self._selection
            # Every scheduler asks.
            too_soon = timedelta(seconds=settings.refresh_seconds / 2)
            is_early = refresh.started_at and abs(moment - refresh.started_at) < too_soon
            if is_early and kept and kept[0] == stamp:
                return None
            if not kept or kept[0] != stamp or has_expired(kept[1], moment):
                kept = self._selection = stamp, selection_for(session, settings, self.name, [])
            stored = watches.watches_of(session, cluster.id)
            owning = frozenset(parent_kinds(session, cluster.id) if cluster.owner_label else ())
        is_scanning = any(e.stored and not (e.namespace or e.catches_up) for e in running)
        # The first scan waits for those.
        is_scanning |= settings.cluster(self.name).installed_policies and not cluster.imported_at
        return _Start(moment, settings, cluster, refresh, stored, *kept, is_scanning, owning)

    def _watch(self, start: _Start) -> tuple[list[WatchedKind] | None, Seen]:
        """Without kinds, the cluster has not told which it serves."""
        try:
            cluster = self._connected(start.settings.cluster(self.name))
            check_identity(self._runtime.database, self.name, cluster)
            catalog = cluster.catalog()
            key = catalog.types, frozenset(start.watches), start.workload_kinds
            if not self._kinds or self._kinds[0] != key or self._kinds[1] is not start.selection:
                with self._runtime.database.reading() as session:
                    checked = kinds_with_health(session, start.cluster.id)
                kinds = watched_kinds(
                    start.selection, catalog, cluster, checked, start.workload_kinds
                )
                self._kinds = key, start.selection, kinds
                self._trigger_kinds = trigger_kinds(start.selection, catalog)
            kinds, labels = self._kinds[2], NamespaceLabels.of(start.refresh.namespaces)
            finders = [
                TriggerFinder(self._runtime.database, start.cluster, Lookups(cluster), each)
                for each in self._trigger_kinds
            ]
            seen = watch_all(
                cluster, kinds, finders, start.watches, labels, is_scanning=start.is_scanning
            )
        except DatabaseError:
            raise
        except Exception as error:
            self.close()
            return None, Seen(is_whole=False, problems=[safe_description(error)])
        silent = catalog.stale_groups & {api_group(each.api_version) for each in start.watches}
        seen.problems += map(unanswered_group, sorted(silent))
        seen.is_whole &= not silent
        return kinds, seen

    def _conclude(self, start: _Start, kinds: list[WatchedKind] | None, seen: Seen) -> int:
        owed, run = owed_listings(kinds or (), seen), None
        work_ids: list[int] = []
        with self._runtime.database.writing() as session:
            lock_cluster(session, start.cluster.id)
            cluster = session.get(ClusterRow, start.cluster.id)
            if not (cluster and cluster.endpoint) and kinds is not None:
                # The name was forgotten or rebound meanwhile.
                return 0
            refresh = watches.ensure_refresh(session, start.cluster.id)
            if not cluster or refresh.started_at != start.refresh.started_at:
                return 0
            refresh.started_at, refresh.problem = start.at, bounded("; ".join(seen.problems))
            if owed or any(each.fired for each in seen.triggers.values()):
                stamp = current_stamp(session, self._runtime.settings(), cluster)
                if stamp != start.stamp or has_expired(start.selection, now()):
                    raise _PoliciesChangedError
            if kinds is not None:
                _move_watches(session, start, kinds, seen, owed)
                work_ids += open_triggered_plans(
                    session, start.settings, cluster.id, start.selection, start.stamp, seen.triggers
                )
            namespaces = msgspec.to_builtins(seen.namespaces)
            if namespaces and not (owed and seen.relabelled):
                refresh.namespaces, namespaces = namespaces, None
            if owed:
                run = _open(session, start, owed, seen)
                pending = catch_ups.Pending(seen.is_whole, namespaces)
                catch_ups.begin(session, run, refresh, [each.listing for each in owed], pending)
                work_ids += leases.enqueue(session, run.id, [first_step(SPEC)])
            elif seen.is_whole:
                refresh.refreshed_at = start.at
        if refresh.problem and refresh.problem != start.refresh.problem:
            log.warning("changes are not followed", cluster=self.name, reason=refresh.problem)
        self._runtime.broker.wake_workers(work_ids)
        return run.id if run else 0

    def _connected(self, configured: ClusterSettings) -> "LiveCluster":
        from backscan.cluster.live.calls import TimeLimits

        edited_at = 0
        if configured.kubeconfig:
            with suppress(OSError):
                edited_at = Path(configured.kubeconfig).stat().st_ctime_ns
        key = configured, edited_at
        kept = self._connection
        if not kept or kept[0] != key or time.monotonic() > kept[1]:
            self.close()
            # The next catch-up is never far off, and the cluster's other kinds are waiting.
            cluster = configured.connect(TimeLimits(call=_CALL_SECONDS, silence=_CALL_SECONDS))
            kept = self._connection = key, time.monotonic() + _CONNECTION_SECONDS, cluster
        return kept[2]


def _attempt(follower: ClusterFollower) -> None:
    try:
        follower.catch_up()
    except Exception as error:
        level = log.warning if isinstance(error, BackscanError) else log.error
        level("catch-up failed", cluster=follower.name, reason=safe_description(error))


def _move_watches(
    session: Session, start: _Start, kinds: list[WatchedKind], seen: Seen, owed: list[Owed]
) -> None:
    """A kind with nothing to judge moves on at once, and any other at the end of the run."""
    rows = watches.watches_of(session, start.cluster.id)
    busy = {(each.listing.api_group, each.listing.kind) for each in owed}
    for key in seen.to_list:
        (rows.get(key) or watches.new_watch(session, start.cluster.id, key)).listed_at = start.at
    for key, changes in seen.changes.items():
        row = rows.get(key)
        if row and row.resource_version == start.watches[key].resource_version:
            row.listed_at = None
            if (api_group(key.api_version), key.kind) in busy:
                row.next_version = changes.resource_version
            else:
                row.resource_version = changes.resource_version
    if seen.is_whole:
        needed = {key for each in kinds for key in each.types} | seen.triggers.keys()
        for key in (start.watches.keys() - needed) & rows.keys():
            session.delete(rows[key])
            if key.is_for_triggers:
                trigger_objects.forget_kind(session, start.cluster.id, key)
    for key, found in seen.triggers.items():
        # The run that takes its triggers is stored in this same transaction.
        row = rows.get(key) or watches.new_watch(session, start.cluster.id, key)
        row.resource_version = found.resource_version
        row.listed_at = start.at if found.was_listed and key in start.watches else None


def _open(session: Session, start: _Start, owed: list[Owed], seen: Seen) -> Run:
    selection = start.selection
    keys = [key for key in selection.keys if selection.does(Action.SCAN, key)]
    jobs = policy_jobs(selection, Action.SCAN, keys, SPEC)
    jobs += [health_job(selection)] if selection.checks else []
    spec = replace(SPEC, relabelled=tuple(sorted(seen.relabelled)), policy_stamp=start.stamp)
    run = open_run(session, start.settings, start.cluster.id, spec, selection, jobs, Trigger.CHANGE)
    store_listings(session, run.id, owed)
    return run
