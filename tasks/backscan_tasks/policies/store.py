"""Every write to the policy store. Callers hold `lock_documents`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sqlmodel import Session

from backscan.apirules import strategy
from backscan.errors import ConflictError, InputError, PolicyError
from backscan.files.documents import Document
from backscan.objects import Json
from backscan.policies.roles import DocumentKey, key_of
from backscan_models.documents import all_documents, document_id
from backscan_models.tables import Origin, StoredDocument
from backscan_tasks.policies.strategy import (
    DocumentStrategy,
    UnattendedStrategy,
    bare,
    role_of,
    storable_form,
)


class Stored(NamedTuple):
    key: DocumentKey
    # In kubectl's words: created, configured or unchanged.
    outcome: str
    row: StoredDocument


class Mirrored(NamedTuple):
    changed: bool
    problems: list[str]


def storable_documents(documents: Iterable[Document]) -> Iterator[Document | InputError]:
    """Each document that belongs in the store, or why it cannot be told what it is."""
    seen: dict[DocumentKey, Document] = {}
    unnamed: Counter[str] = Counter()
    for document in documents:
        name = Path(document.file).stem
        try:
            body = storable_form(document, f"{name}-{unnamed[name] + 1}" if unnamed[name] else name)
        except PolicyError as error:
            yield error
            continue
        if body is None:
            continue
        if not isinstance(document.body, dict) or "metadata" not in document.body:
            unnamed[name] += 1
        key, document = key_of(body), document._replace(body=body)
        first = seen.setdefault(key, document)
        if first is document:
            yield document
        elif first.body != body:
            yield InputError(
                f"{key} is also defined, differently, at {first.file}:{first.line}",
                file=document.file,
                line=document.line,
                remedy="rename or remove one of them",
            )


def put(session: Session, document: Document, origin: Origin, cluster: str = "") -> Stored:
    """Creates or updates. Raises InputError, and then has changed nothing."""
    key = key_of(document.body)
    row = session.get(StoredDocument, document_id(cluster, key))
    rules = DocumentStrategy() if origin is Origin.APPLIED else UnattendedStrategy()
    try:
        if row is None:
            written = strategy.create(rules, bare(document.body))
        else:
            written = strategy.update(rules, row.body, _as_sent(document.body, origin))
    except ConflictError as error:
        raise InputError(f"conflict: {error}", file=document.file, line=document.line) from None
    except InputError as error:
        error.file, error.line, error.subject = document.file, document.line, str(key)
        raise
    outcome = "created" if row is None else "configured" if written.changed else "unchanged"
    if row is None or origin is not Origin.APPLIED:
        row = row or _new_row(cluster, key, written.object)
        row.origin, row.file = origin, document.file
    if written.changed:
        row.body, row.generation = written.object, written.object["metadata"]["generation"]
    session.add(row)
    return Stored(key, outcome, row)


def put_status(row: StoredDocument, status: Json) -> None:
    written = strategy.update_status(DocumentStrategy(), row.body, row.body | {"status": status})
    if written.changed:
        row.body = written.object


def mirror(
    session: Session,
    documents: Iterable[Document],
    origin: Origin,
    cluster: str = "",
    *,
    is_whole: bool,
) -> Mirrored:
    """Makes the store follow one source. Nothing is removed unless the whole source was read."""
    rows = all_documents(session)
    present, problems, changed = set(), [], False
    for document in storable_documents(documents):
        if isinstance(document, InputError):
            problems.append(f"a document was not loaded: {document}")
            is_whole = False
            continue
        present.add(document_id(cluster, key_of(document.body)))
        try:
            changed |= put(session, document, origin, cluster).outcome != "unchanged"
        except InputError as error:
            problems.append(f"an update was refused, so the stored version runs: {error}")
    for row in rows:
        if is_whole and (row.origin, row.cluster) == (origin, cluster) and row.id not in present:
            session.delete(row)
            changed = True
    return Mirrored(changed, problems)


def _as_sent(body: Json, origin: Origin) -> Json:
    """Only `policy apply` can mean the store's resourceVersion; any other is some cluster's."""
    sent, version = bare(body), body["metadata"].get("resourceVersion")
    if version and origin is Origin.APPLIED:
        sent["metadata"]["resourceVersion"] = version
    return sent


def _new_row(cluster: str, key: DocumentKey, body: Json) -> StoredDocument:
    return StoredDocument(
        id=document_id(cluster, key),
        cluster=cluster,
        api_group=key.group,
        kind=key.kind,
        namespace=key.namespace,
        name=key.name,
        role=role_of(body),
    )
