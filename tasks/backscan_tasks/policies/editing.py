"""What `backscan policy apply` and `delete` do to the store."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from backscan.errors import BackscanError, InputError
from backscan.files.documents import Document
from backscan.policies.roles import DocumentKey
from backscan_models.database import Database
from backscan_models.documents import lock_documents
from backscan_models.tables import Origin, StoredDocument
from backscan_tasks.deployment import ClusterSettings, Deployment
from backscan_tasks.policies.access import AccessReviewer
from backscan_tasks.policies.removal import forget_removed_everywhere
from backscan_tasks.policies.selection import stored_selection
from backscan_tasks.policies.status import reconcile
from backscan_tasks.policies.store import Stored, put, storable_documents

_CLUSTERS_AT_ONCE = 16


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
