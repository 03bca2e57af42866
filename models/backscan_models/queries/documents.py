"""Finds documents in the policy store."""

from hashlib import sha256

from sqlalchemy import Text, cast
from sqlmodel import Session, col, select

from backscan.digests import digest_of
from backscan.policies.roles import DocumentKey
from backscan_models.tables import UNREAD, StoredDocument


def document_id(cluster: str, key: DocumentKey) -> str:
    return digest_of([cluster, key])


def key_of_row(row: StoredDocument) -> DocumentKey:
    metadata = row.body["metadata"]
    return DocumentKey(row.api_group, row.kind, metadata.get("namespace", ""), metadata["name"])


def all_documents(session: Session) -> list[StoredDocument]:
    return sorted(session.exec(select(StoredDocument)), key=_order)


def documents_for(session: Session, cluster: str) -> dict[DocumentKey, StoredDocument]:
    """What holds on one cluster. A deployment's own document hides an installed namesake."""
    query = select(StoredDocument).where(
        col(StoredDocument.cluster).in_(["", cluster]), StoredDocument.role != UNREAD
    )
    found: dict[DocumentKey, StoredDocument] = {}
    for row in sorted(session.exec(query), key=_order):
        found.setdefault(key_of_row(row), row)
    return found


def unread_for(session: Session, cluster: str) -> list[StoredDocument]:
    query = select(StoredDocument).where(
        col(StoredDocument.cluster).in_(["", cluster]), StoredDocument.role == UNREAD
    )
    return sorted(session.exec(query), key=_order)


def store_digests(session: Session, cluster: str | None = None) -> dict[str, bytes]:
    """By the cluster that documents are installed in, of all or of one. No body is decoded."""
    row = StoredDocument
    texts = row.origin, row.file, row.refusal, row.message, cast(row.body, Text)
    query = select(row.cluster, row.id).add_columns(*map(col, texts[:-1]), texts[-1])
    if cluster is not None:
        query = query.where(col(row.cluster).in_(["", cluster]))
    digests: dict[str, bytes] = {}
    for home, *fields in session.connection().execute(query.order_by(row.id)):
        digests[home] = sha256(digests.get(home, b"") + "\0".join(fields).encode()).digest()
    return digests


def _order(row: StoredDocument) -> tuple[str, ...]:
    return row.namespace, row.name, row.kind, row.api_group, row.cluster
