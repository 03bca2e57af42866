"""Copies the policies that are installed in a cluster into the store."""

from contextlib import closing

from backscan.cluster.protocol import Cluster
from backscan.errors import BackscanError, ClusterError
from backscan.files.documents import Document
from backscan.objects import labels_of
from backscan.policies.needed_kinds import selected_types
from backscan.policies.roles import KINDS, NATIVE_GROUP, Role, key_of
from backscan_models.database import Database
from backscan_models.documents import lock_documents
from backscan_models.runs import ensure_cluster
from backscan_models.tables import Origin, now
from backscan_tasks.deployment import ClusterSettings, Deployment
from backscan_tasks.policies.removal import forget_removed_everywhere
from backscan_tasks.policies.status import reconcile
from backscan_tasks.policies.store import mirror

_REPORTS_ON_LABEL = "reports.kyverno.io/enabled"


def import_installed(database: Database, deployment: Deployment, settings: ClusterSettings) -> None:
    """Copies a cluster's own policies. What goes wrong becomes a gap in its later runs."""
    try:
        with closing(settings.connect()) as cluster:
            documents, unread = _installed(cluster, settings.name)
    except BackscanError as error:
        documents, unread = [], [str(error)]
    with database.writing() as session:
        lock_documents(session)
        mirrored = mirror(session, documents, Origin.CLUSTER, settings.name, is_whole=not unread)
        reconcile(session, deployment, settings.name)
        row = ensure_cluster(session, settings.name, live=True)
        failures = [f"the installed policies could not be read: {each}" for each in unread]
        row.imported_at, row.import_problems = now(), failures + mirrored.problems
    if mirrored.changed:
        forget_removed_everywhere(database, deployment)


def _installed(cluster: Cluster, name: str) -> tuple[list[Document], list[str]]:
    catalog = cluster.catalog()
    stale = catalog.stale_groups & {group for group, _ in KINDS}
    documents, unread = [], [f"the API group {group} does not answer" for group in sorted(stale)]
    for each in selected_types(lambda each: (each.group, each.kind) in KINDS, catalog):
        try:
            documents += [Document(body, f"cluster {name}") for body in cluster.objects(each)]
        except ClusterError as error:
            unread.append(str(error))
    return list(filter(_is_opted_in, documents)), unread


def _is_opted_in(document: Document) -> bool:
    """As in Kyverno, an installed native admission policy reports only if it asks to."""
    key = key_of(document.body)
    if key.group != NATIVE_GROUP or key.role is Role.BINDING:
        return True
    return labels_of(document.body).get(_REPORTS_ON_LABEL) == "true"
