"""Keeps the store equal to the configured policy folders."""

from collections.abc import Iterable
from pathlib import Path

from backscan.errors import InputError
from backscan.files.documents import Document, read_documents
from backscan.files.sources import find_sources
from backscan_models.database import Database
from backscan_models.documents import lock_documents
from backscan_models.tables import Origin
from backscan_tasks.deployment import Deployment
from backscan_tasks.policies.removal import forget_removed_everywhere
from backscan_tasks.policies.status import reconcile
from backscan_tasks.policies.store import mirror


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
