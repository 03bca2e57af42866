"""Publishes results as reports in their clusters, apart from any run, so that none waits for it."""

import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import timedelta

import structlog

from backscan.errors import ForbiddenError, InputError, safe_description
from backscan.text import bounded
from backscan_models.db.connection import Database, DatabaseError
from backscan_models.queries.publishing import Standing, standings
from backscan_models.results import pending_reports
from backscan_models.tables import Publication, now
from backscan_tasks.cluster_identity import check_identity
from backscan_tasks.delivery.publishing_api import ReportApi, report_types, review_access
from backscan_tasks.delivery.publishing_lease import OtherPublisherError, PublishingLease, is_leased
from backscan_tasks.delivery.publishing_turn import Turn
from backscan_tasks.settings import ClusterSettings, Settings

# Then a worker looks again at the cluster's kinds, and at whether a full scan has ended.
_TURN_SECONDS = 120
_RETRY = timedelta(seconds=15)
# A longer pause between writes would outlast the lease.
_SLOWEST_RATE = 0.1

log = structlog.get_logger()


class Publishers:
    """A worker process's turns, each in a thread, so that a silent cluster holds up no other."""

    def __init__(self, database: Database, settings: Callable[[], Settings]) -> None:
        self._database, self._settings = database, settings
        self._threads: dict[str, threading.Thread] = {}

    def sweep(self) -> list[threading.Thread]:
        """Starts the turns that are due."""
        configured = {each.name: each for each in self._settings().clusters}
        with self._database.reading() as session:
            found = standings(session, list(configured))
        self._threads = {name: each for name, each in self._threads.items() if each.is_alive()}
        for name, standing in found.items():
            if name not in self._threads and _has_work(configured[name], standing):
                arguments = configured[name], standing
                thread = threading.Thread(target=self._attempt, args=arguments, daemon=True)
                self._threads[name] = thread
                thread.start()
        return list(self._threads.values())

    def _attempt(self, configured: ClusterSettings, standing: Standing) -> None:
        deadline = time.monotonic() + _TURN_SECONDS

        def goes_on(_writes: int) -> bool:
            return time.monotonic() < deadline and configured in self._settings().clusters

        try:
            with suppress(OtherPublisherError):
                _take_turn(self._database, self._settings(), configured, standing, goes_on)
        except Exception as error:
            log.warning("publishing waits", cluster=configured.name, reason=safe_description(error))


def publish_now(
    database: Database, settings: Settings, name: str, progress: Callable[[int], None]
) -> None:
    """Reconciles all of a cluster's reports. What it could not do is in the cluster's backlog."""
    configured = settings.cluster(name)
    if not configured.report_format:
        remedy = "give it `publish: policyreport` or `openreports` in BACKSCAN_CONFIG"
        raise InputError(f"nothing is to be published in {name!r}", remedy=remedy)
    with database.reading() as session:
        standing = standings(session, [name]).get(name)
    if not (standing and _has_results(standing)):
        raise InputError(f"the stored policies have not yet scanned {name!r}", remedy="scan it")

    def goes_on(writes: int) -> bool:
        progress(writes)
        return True

    _take_turn(database, settings, configured, standing._replace(scanned_at=now()), goes_on)


def _has_results(standing: Standing) -> bool:
    """An empty database must delete no report, and a rebuilt cluster must get no old one."""
    return bool(standing.cluster.endpoint and (standing.scanned_at or standing.publication))


def _has_work(configured: ClusterSettings, standing: Standing) -> bool:
    row = standing.publication
    if row and is_leased(row):
        return False
    if not configured.report_format:
        return bool(row and row.format)
    if not _has_results(standing):
        return False
    if not row or _is_set_anew(configured, row):
        return True
    if row.retry_at:
        return not now() < row.retry_at <= now() + 2 * _RETRY
    return standing.has_due or _is_unreconciled(standing, row)


def _is_set_anew(configured: ClusterSettings, row: Publication) -> bool:
    return (row.format, row.with_passes) != (configured.report_format, configured.publish_passes)


def _is_unreconciled(standing: Standing, row: Publication) -> bool:
    return not row.reconciled_at or row.reconciled_at < (standing.scanned_at or row.reconciled_at)


def _take_turn(
    database: Database,
    settings: Settings,
    configured: ClusterSettings,
    standing: Standing,
    goes_on: Callable[[int], bool],
) -> None:
    with closing(PublishingLease(database, standing.cluster.id)) as lease:
        with lease.transaction() as (session, row):
            if _is_set_anew(configured, row):
                row.format, row.with_passes = configured.report_format, configured.publish_passes
                row.reconciled_at, row.retry_at, row.problem = None, None, ""
                pending_reports.clear(session, lease.cluster_id)
        if not row.format:
            return
        try:
            with closing(configured.connect()) as cluster:
                check_identity(database, configured.name, cluster)
                rate = configured.reports_per_second or settings.writes_per_second
                api = ReportApi(cluster, lease.cluster_id, max(rate, _SLOWEST_RATE))
                _publish(lease, api, standing, row, goes_on)
        except (DatabaseError, OtherPublisherError):
            raise
        except Exception as error:
            with lease.transaction() as (_, row):
                _set_problem(row, configured.name, safe_description(error))


def _publish(
    lease: PublishingLease,
    api: ReportApi,
    standing: Standing,
    row: Publication,
    goes_on: Callable[[int], bool],
) -> None:
    name, gap = standing.cluster.name, ""
    is_served = all(report_types(api.catalog, row.format).values())
    # Permissions are asked about only when something may be amiss.
    if row.problem or not is_served or _is_unreconciled(standing, row):
        row, gap = _review(lease, api, name, row.format)
    if row.kinds and _is_unreconciled(standing, row):
        Turn(lease, api, row).reconcile()
    # No sooner, or a listing that keeps failing would look mended for the length of each try.
    if row.problem and not gap:
        with lease.transaction() as (_, row):
            _set_problem(row, name, "")
    while row.kinds:
        turn = Turn(lease, api, row)
        try:
            while turn.write_some() and goes_on(api.writes):
                pass
            return
        except ForbiddenError:
            row, gap = _review(lease, api, name, row.format)
            if not goes_on(api.writes):
                return


def _review(
    lease: PublishingLease, api: ReportApi, name: str, format: str
) -> tuple[Publication, str]:
    """Records which kinds of report the cluster takes, and why it takes no others."""
    access = review_access(api.cluster, api.catalog, format)
    kinds, gap = [each.kind for each in access.usable], "; ".join(access.gaps)
    with lease.transaction() as (session, row):
        if set(kinds) - set(row.kinds):
            row.reconciled_at = None
        if not kinds:
            # The reconciliation that follows the gap will find them again.
            pending_reports.clear(session, lease.cluster_id)
        row.kinds = kinds
        if gap:
            _set_problem(row, name, gap)
    return row, gap


def _set_problem(row: Publication, name: str, problem: str) -> None:
    if problem:
        log.warning("reports are not published", cluster=name, reason=problem)
    row.problem, row.retry_at = bounded(problem), now() + _RETRY if problem else None
