"""One turn at bringing a cluster's reports into line with its results."""

import time
from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple

import structlog
from sqlmodel import Session

from backscan.cluster.catalog import ResourceType
from backscan.errors import ClusterError, ForbiddenError, RefusedError
from backscan.reports.policy_reports import REPORT_KINDS
from backscan.text import bounded
from backscan_models.db import bulk
from backscan_models.results import pending_reports, published_reports
from backscan_models.results.published_reports import Published
from backscan_models.results.shared_rows import SharedRows
from backscan_models.tables import Publication, now
from backscan_tasks.delivery.publishing_api import ReportApi
from backscan_tasks.delivery.publishing_lease import PublishingLease
from backscan_tasks.delivery.publishing_reports import Renderer, Wanted

_BATCH = 200
# Then what has been written is recorded, and the queue is read again for newer changes.
_BATCH_SECONDS = 3
_RETRY = timedelta(minutes=1)

log = structlog.get_logger()


class _Difference(NamedTuple):
    # The report to write, and what is known of the one in its place.
    wanted: Wanted | None
    known: Published | None
    unwanted: list[Published]


class Turn:
    """Reports of other kinds than `publication.kinds` wait for a later reconciliation."""

    def __init__(self, lease: PublishingLease, api: ReportApi, publication: Publication) -> None:
        self._lease, self._api, self._cluster_id = lease, api, lease.cluster_id
        self._with_passes = publication.with_passes
        self._api_version = REPORT_KINDS[publication.format][0]
        served = (api.catalog.for_kind(self._api_version, kind) for kind in publication.kinds)
        self._types = {each.namespaced: each for each in served if each}
        self._renderer = Renderer(self._cluster_id, publication.format)
        self._shared = SharedRows()

    def reconcile(self) -> None:
        """Lists the reports, and enqueues every object whose report is missing or wrong."""
        started = now()
        for resource_type in self._types.values():
            self._record_listing(resource_type)
        last = b""
        while self._types:
            with self._lease.database.reading() as session:
                keys = published_reports.keys_after(session, self._cluster_id, last)
                differences = self._differences(session, keys)
            if not keys:
                break
            last = keys[-1]
            with self._lease.transaction() as (session, _):
                priorities = {key: _priority(each) for key, each in differences.items()}
                pending_reports.enqueue(session, self._cluster_id, priorities)
        with self._lease.database.reading() as session:
            orphaned = published_reports.keys_without_object(session, self._cluster_id)
        for batch in bulk.batches(orphaned):
            with self._lease.transaction() as (session, _):
                pending_reports.enqueue(session, self._cluster_id, dict.fromkeys(batch, 0))
        with self._lease.transaction() as (session, row):
            pending_reports.retry_all(session, self._cluster_id)
            row.reconciled_at = started

    def write_some(self) -> bool:
        """False if nothing was due."""
        with self._lease.database.reading() as session:
            due = pending_reports.next_due(session, self._cluster_id, _BATCH)
            differences = self._differences(session, due)
        done = {key: priority for key, priority in due.items() if key not in differences}
        records: dict[int, Published | None] = {}
        refused: dict[bytes, str] = {}
        deadline = time.monotonic() + _BATCH_SECONDS
        try:
            for key in (each for each in due if each in differences):
                if time.monotonic() > deadline:
                    break
                try:
                    self._mend(differences[key], records)
                    done[key] = due[key]
                except RefusedError as error:
                    refused[key] = str(error)
                except ClusterError as error:
                    # It may be true of every report. If not, this one must not hold up the rest.
                    refused[key] = str(error)
                    raise
        finally:
            with self._lease.transaction() as (session, _):
                published_reports.forget(session, [id for id, e in records.items() if not e])
                published_reports.remember(session, [each for each in records.values() if each])
                pending_reports.settle(session, done)
                for key, why in refused.items():
                    pending_reports.postpone(session, key, due[key], bounded(why), now() + _RETRY)
        return bool(due)

    def _record_listing(self, resource_type: ResourceType) -> None:
        with self._lease.database.reading() as session:
            unseen = published_reports.ids_of(
                session, self._cluster_id, self._api_version, namespaced=resource_type.namespaced
            )
        for page in self._api.pages(resource_type):
            unseen -= {each.id for each in page}
            with self._lease.transaction() as (session, _):
                published_reports.remember(session, page)
        with self._lease.transaction() as (session, _):
            published_reports.forget(session, unseen)

    def _differences(self, session: Session, keys: Collection[bytes]) -> dict[bytes, _Difference]:
        reports = published_reports.reports_of(
            session, self._shared, keys, with_passes=self._with_passes
        )
        wanted = {
            key: self._renderer.wanted(key, report)
            for key, report in reports.items()
            if bool(report.resource.namespace) in self._types
        }
        wanted_ids = {each.id for each in wanted.values() if each}
        published: dict[bytes, dict[int, Published]] = defaultdict(dict)
        for each in published_reports.published_for(session, keys):
            if bool(each.namespace) in self._types:
                published[each.object_key][each.id] = each
        differences = {}
        for key in keys:
            report = wanted.get(key)
            known = published[key].get(report.id) if report else None
            if report and known and report.digest == known.digest:
                report = None
            unwanted = [each for id, each in published[key].items() if id not in wanted_ids]
            if report or unwanted:
                differences[key] = _Difference(report, known, unwanted)
        return differences

    def _mend(self, difference: _Difference, records: dict[int, Published | None]) -> None:
        wanted, known, unwanted = difference
        if wanted:
            resource_type = self._types["namespace" in wanted.report["metadata"]]
            records[wanted.id] = self._api.write(resource_type, wanted, known)
        for each in unwanted:
            try:
                self._api.delete(each)
            except ForbiddenError:
                if each.api_version == self._api_version:
                    raise
                log.warning("old reports may not be deleted", api_version=each.api_version)
            records[each.id] = None


def _priority(difference: _Difference) -> int:
    """In a backlog, findings go before passes."""
    summary = difference.wanted.report["summary"] if difference.wanted else {}
    return int(any(summary.get(each) for each in ("fail", "warn", "error")))
