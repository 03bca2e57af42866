"""Brings documents into the store: from configured folders, from clusters, and by hand."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from sqlmodel import Session

from backscan.cluster.protocol import Cluster
from backscan.errors import BackscanError, ClusterError, InputError
from backscan.files.documents import Document, read_documents
from backscan.files.sources import find_sources
from backscan.policies.needed_kinds import selected_types
from backscan.policies.roles import KINDS, DocumentKey, group_of
from backscan_models.database import Database
from backscan_models.documents import lock_documents
from backscan_models.runs import ensure_cluster, find_cluster
from backscan_models.tables import Origin, StoredDocument, now
from backscan_tasks.deployment import ClusterSettings, Deployment
from backscan_tasks.policies.access import AccessReviewer
from backscan_tasks.policies.removal import forget_removed_everywhere
from backscan_tasks.policies.selection import Selection, stored_selection
from backscan_tasks.policies.status import reconcile
from backscan_tasks.policies.store import Stored, mirror, put, storable_documents

_REPORTS_ON_LABEL = "reports.kyverno.io/enabled"
_CLUSTERS_AT_ONCE = 16


def sync_folders(database: Database, deployment: Deployment) -> list[str]:
    """Returns the reasons why the store may now differ from the folders."""
    if not deployment.policies:
        return []
    documents, unread = read_what_can_be_read(deployment.policies)
    with database.writing() as session:
        lock_documents(session)
        changed, problems = mirror(session, documents, Origin.FOLDER, is_whole=not unread)
        if changed:
            reconcile(session, deployment)
    if changed:
        forget_removed_everywhere(database, deployment)
    return [f"policies could not be read: {error}" for error in unread] + problems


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


def selection_for(
    session: Session, deployment: Deployment, cluster: str, folder_problems: Sequence[str]
) -> Selection:
    """The stored policies for a cluster, with all that is known to be wrong with them."""
    selection = stored_selection(session, deployment, cluster)
    selection.gaps += folder_problems
    if any(each.name == cluster and each.installed_policies for each in deployment.clusters):
        row = find_cluster(session, cluster)
        never = ["the installed policies have not been read yet"]
        selection.gaps += row.import_problems if row and row.imported_at else never
    return selection


def apply_documents(
    database: Database, deployment: Deployment, documents: Iterable[Document]
) -> list[Stored]:
    """Stores all of them or, raising InputError, none."""
    stored = []
    with database.writing() as session:
        lock_documents(session)
        for document in storable_documents(documents):
            if isinstance(document, InputError):
                raise document
            stored.append(put(session, document, Origin.APPLIED))
        reconcile(session, deployment)
    forget_removed_everywhere(database, deployment)
    return stored


def delete_documents(database: Database, deployment: Deployment, ids: Iterable[str]) -> None:
    with database.writing() as session:
        lock_documents(session)
        for row in filter(None, [session.get(StoredDocument, id) for id in ids]):
            session.delete(row)
        reconcile(session, deployment)
    forget_removed_everywhere(database, deployment)


def review_clusters(
    database: Database, deployment: Deployment, keys: Sequence[DocumentKey]
) -> list[str]:
    """Checks those policies' permissions on every cluster. Returns what could not be checked."""
    with database.reading() as session:
        policies = stored_selection(session, deployment).compiled.policies

    def review(settings: ClusterSettings) -> str:
        try:
            with closing(settings.connect()) as cluster:
                reviewer = AccessReviewer(cluster, cluster.catalog(), deployment)
                reviews = {key: reviewer.review(policies[key]) for key in keys if key in policies}
        except BackscanError as error:
            return f"permissions on {settings.name} were not checked: {error}"
        with database.writing() as session:
            reconcile(session, deployment, settings.name, reviews)
        return ""

    with ThreadPoolExecutor(_CLUSTERS_AT_ONCE) as pool:
        return list(filter(None, pool.map(review, deployment.clusters)))


def read_what_can_be_read(paths: Iterable[str]) -> tuple[list[Document], list[InputError]]:
    documents, unread, sources = [], [], []
    for path in paths:
        try:
            sources += find_sources([Path(path)], [])
        except InputError as error:
            unread.append(error)
    for source in sources:
        try:
            documents += read_documents([source.path]).documents
        except InputError as error:
            unread.append(error)
    return documents, unread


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
    body = document.body
    if not group_of(body).endswith(".k8s.io") or body["kind"].endswith("Binding"):
        return True
    return bool(body["metadata"].get("labels", {}).get(_REPORTS_ON_LABEL) == "true")
