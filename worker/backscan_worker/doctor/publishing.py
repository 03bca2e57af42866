"""Checks that reports can be published where the settings ask for them, and that they are."""

from collections.abc import Iterator

from backscan.cluster.catalog import Catalog
from backscan.cluster.live.cluster import LiveCluster
from backscan.text import counted
from backscan_models.db.connection import Session
from backscan_models.queries.publishing import Backlog, backlogs, count_published
from backscan_tasks.delivery.publishing_api import review_access
from backscan_tasks.settings import ClusterSettings, Settings
from backscan_worker.doctor.checks import Check, CheckStatus

_CHECK = "publishing"


def check_report_kinds(cluster: LiveCluster, catalog: Catalog, format: str) -> Iterator[Check]:
    access = review_access(cluster, catalog, format)
    if access.unserved:
        message = "; ".join(access._replace(denied=[]).gaps)
        yield Check(_CHECK, CheckStatus.FAILED, message, "install it: see docs/publishing.md")
    if access.denied:
        rules = [
            {
                "apiGroups": [denied.group],
                "resources": [denied.plural],
                "verbs": [verb for verb, each in access.denied if each == denied],
            }
            for denied in dict.fromkeys(each for _, each in access.denied)
        ]
        message = "; ".join(access._replace(unserved=[]).gaps)
        remedy = "add these rules to a ClusterRole that is bound to backscan's account"
        yield Check(_CHECK, CheckStatus.FAILED, message, remedy, rules=rules)


def check_published(session: Session, settings: Settings) -> Iterator[Check]:
    known = backlogs(session)
    for each in settings.clusters:
        backlog = known.get(each.name)
        count = count_published(session, backlog.publication.cluster_id) if backlog else 0
        if each.report_format or count:
            status, message, remedy = _standing(each, backlog, counted(count, "report"))
            yield Check(_CHECK, status, message, remedy, each.name)


def _standing(
    configured: ClusterSettings, backlog: Backlog | None, reports: str
) -> tuple[CheckStatus, str, str]:
    if not configured.report_format:
        message = f"`publish` is off, so nothing keeps {reports} in the cluster up to date"
        return CheckStatus.WARNING, message, f"run `backscan unpublish {configured.name}`"
    if backlog and backlog.gap:
        return CheckStatus.WARNING, backlog.gap, "remove the cause; workers keep trying"
    if not (backlog and backlog.is_reconciled):
        remedy = "see that a worker is running, and that a scan has ended"
        return CheckStatus.WARNING, "nothing has been published yet", remedy
    message = f"{reports} published, {backlog.pending:,} waiting"
    if backlog.is_stalled:
        return CheckStatus.WARNING, message, "see that a worker is running"
    return CheckStatus.OK, message, ""
