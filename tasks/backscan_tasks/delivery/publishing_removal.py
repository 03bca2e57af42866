"""Removes every report that backscan has published in a cluster."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from backscan.errors import ForbiddenError, RefusedError
from backscan.reports.policy_reports import REPORT_KINDS
from backscan_models.db.connection import Database
from backscan_models.db.locks import lock_cluster
from backscan_models.results import pending_reports, published_reports
from backscan_models.results.published_reports import Published
from backscan_models.runs.records import find_cluster
from backscan_models.tables import Publication
from backscan_tasks.delivery.publishing_api import ReportApi, report_types

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster


class Removal:
    """Finds them by their labels, in both formats, so that it needs no record of them."""

    def __init__(self, cluster: "LiveCluster", writes_per_second: float) -> None:
        self._api = ReportApi(cluster, 0, writes_per_second)
        self.reports: list[Published] = []
        self.gaps: list[str] = []
        for format in REPORT_KINDS:
            for resource_type in filter(None, report_types(self._api.catalog, format).values()):
                try:
                    self.reports += [e for page in self._api.pages(resource_type) for e in page]
                except ForbiddenError as error:
                    self.gaps.append(str(error))

    def perform(self, progress: Callable[[int], None]) -> int:
        removed = 0
        for each in self.reports:
            try:
                self._api.delete(each)
            except RefusedError as error:
                self.gaps.append(str(error))
            else:
                removed += 1
                progress(removed)
        return removed


def forget_publishing(database: Database, name: str) -> None:
    with database.writing() as session:
        if cluster := find_cluster(session, name):
            lock_cluster(session, cluster.id)
            pending_reports.clear(session, cluster.id)
            published_reports.forget_all(session, cluster.id)
            if row := session.get(Publication, cluster.id):
                session.delete(row)
