"""What `backscan policy apply` and `delete` do to the store."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from backscan.errors import BackscanError, InputError
from backscan.files.documents import Document
from backscan.policies.roles import DocumentKey
from backscan_models.db.connection import Database
from backscan_models.db.locks import lock_documents
from backscan_models.tables import Origin, StoredDocument
from backscan_tasks.policy_store.access import AccessReviewer
from backscan_tasks.policy_store.removal import forget_removed_everywhere
from backscan_tasks.policy_store.selection import stored_selection
from backscan_tasks.policy_store.status import reconcile
from backscan_tasks.policy_store.store import Stored, put, storable_documents
from backscan_tasks.settings import ClusterSettings, Settings

_CLUSTERS_AT_ONCE = 16


def apply_documents(
    database: Database, settings: Settings, documents: Iterable[Document]
) -> list[Stored]:
    """Stores all of them or, raising InputError, none."""
    stored = []
    with database.writing() as session:
        lock_documents(session)
        for document in storable_documents(documents):
            if isinstance(document, InputError):
                raise document
            stored.append(put(session, document, Origin.APPLIED))
        reconcile(session, settings)
    forget_removed_everywhere(database, settings)
    return stored


def delete_documents(database: Database, settings: Settings, ids: Iterable[str]) -> None:
    with database.writing() as session:
        lock_documents(session)
        for row in filter(None, [session.get(StoredDocument, id) for id in ids]):
            session.delete(row)
        reconcile(session, settings)
    forget_removed_everywhere(database, settings)


def review_clusters(
    database: Database, settings: Settings, keys: Sequence[DocumentKey]
) -> list[str]:
    """Checks those policies' permissions on every cluster. Returns what could not be checked."""
    with database.reading() as session:
        policies = stored_selection(session, settings).compiled.policies

    def review(configured: ClusterSettings) -> str:
        try:
            with closing(configured.connect()) as cluster:
                reviewer = AccessReviewer(cluster, cluster.catalog(), settings)
                reviews = {key: reviewer.review(policies[key]) for key in keys if key in policies}
        except BackscanError as error:
            return f"permissions on {configured.name} were not checked: {error}"
        with database.writing() as session:
            reconcile(session, settings, configured.name, reviews)
        return ""

    with ThreadPoolExecutor(_CLUSTERS_AT_ONCE) as pool:
        return list(filter(None, pool.map(review, settings.clusters)))
