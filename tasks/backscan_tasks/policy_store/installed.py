"""Copies the policies that are installed in a cluster into the store."""

from contextlib import closing

from backscan.cluster.absence import GroupKind, doubts_about, with_undiscovered_groups
from backscan.cluster.protocol import Cluster
from backscan.errors import BackscanError, ClusterError
from backscan.files.documents import Document
from backscan.objects import labels_of
from backscan.policies.needed_kinds import selected_types
from backscan.policies.roles import KINDS, NATIVE_GROUP, Role, key_of
from backscan_models.db.connection import Database
from backscan_models.db.locks import lock_documents
from backscan_models.queries.documents import documents_for
from backscan_models.runs.records import ensure_cluster
from backscan_models.tables import Origin, now
from backscan_tasks.cluster_identity import check_identity
from backscan_tasks.policy_store.removal import forget_removed_everywhere
from backscan_tasks.policy_store.selection import IGNORED, Selection, is_allowed
from backscan_tasks.policy_store.status import reconcile
from backscan_tasks.policy_store.store import mirror
from backscan_tasks.policy_store.strategy import bare
from backscan_tasks.settings import ClusterSettings, Settings

_REPORTS_ON_LABEL = "reports.kyverno.io/enabled"


def import_installed(database: Database, settings: Settings, configured: ClusterSettings) -> None:
    """Copies a cluster's own policies. What goes wrong becomes a gap in its later runs."""
    name = configured.name
    with database.reading() as session:
        known = {
            (row.api_group, row.kind)
            for row in documents_for(session, name).values()
            if row.cluster
        }
    try:
        with closing(configured.connect()) as cluster:
            check_identity(database, name, cluster)
            documents, unread = _installed(cluster, name, known)
    except BackscanError as error:
        documents, unread = [], [str(error)]
    with database.writing() as session:
        lock_documents(session)
        changed = mirror(session, documents, Origin.CLUSTER, name, is_whole=not unread)
        reconcile(session, settings, name)
        row = ensure_cluster(session, name, live=True)
        failures = [f"the installed policies could not be read: {each}" for each in unread]
        row.imported_at, row.import_problems = now(), failures
    if changed:
        forget_removed_everywhere(database, settings)


def installed_selection(
    cluster: Cluster, name: str, settings: Settings, given: Selection
) -> Selection:
    """For one command: the given documents, and the cluster's own that they do not hide."""
    installed, unread = _installed(cluster, name, set())
    documents, notes = [], []
    for each in installed:
        key = key_of(each.body)
        if key.role is Role.EXCEPTION and not is_allowed(key.namespace, settings, True):
            notes.append(f"{key} is {IGNORED}")
        elif key not in given.compiled.documents:
            documents.append(each._replace(body=bare(each.body)))
    return given.replacing(
        [*given.documents_of(given.keys), *documents],
        notes=notes,
        gaps=[f"the installed policies could not be read: {each}" for each in unread],
    )


def _installed(
    cluster: Cluster, name: str, known: set[GroupKind]
) -> tuple[list[Document], list[str]]:
    catalog = cluster.catalog()
    if not known:
        catalog = with_undiscovered_groups(cluster, catalog)
    stale = catalog.stale_groups & {group for group, _ in KINDS}
    documents, unread = [], [f"the API group {group} does not answer" for group in sorted(stale)]
    unread += doubts_about(known, cluster, catalog).values()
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
