"""Every write to the policy store. Callers hold `lock_documents`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sqlmodel import Session

from backscan.apirules import strategy
from backscan.errors import ConflictError, InputError, PolicyError
from backscan.files.documents import Document
from backscan.objects import Json
from backscan.policies.roles import DocumentKey, key_of
from backscan.text import bounded
from backscan_models.queries.documents import all_documents, document_id
from backscan_models.tables import UNREAD, Origin, Readiness, StoredDocument
from backscan_tasks.policy_store.strategy import (
    DocumentStrategy,
    UnattendedStrategy,
    bare,
    storable_form,
)

_REFUSED = "an update was refused and is not run, so the stored version runs"


class Stored(NamedTuple):
    key: DocumentKey
    # In kubectl's words: created, configured or unchanged.
    outcome: str
    row: StoredDocument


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
    created = bare(document.body)["metadata"].get("creationTimestamp")
    if created and created != written.object["metadata"].get("creationTimestamp"):
        metadata = written.object["metadata"] | {"creationTimestamp": created}
        written = written._replace(object=written.object | {"metadata": metadata}, changed=True)
    outcome = "created" if row is None else "configured" if written.changed else "unchanged"
    if row is None or origin is not Origin.APPLIED:
        row = row or _new_row(cluster, key, written.object)
        row.origin, row.file = origin, document.file
    row.refusal = ""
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
    unread: Sequence[InputError] = (),
    is_whole: bool = True,
) -> bool:
    """Makes the store follow one source, and says whether that changed it.

    No document is removed unless the whole source was read.
    """
    rows = {row.id: row for row in all_documents(session)}
    refusals = {id: row.refusal for id, row in rows.items()}
    problems, present, changed = list(unread), set(), False
    for document in storable_documents(documents):
        if isinstance(document, InputError):
            problems.append(document)
            continue
        present.add(id := document_id(cluster, key_of(document.body)))
        try:
            changed |= put(session, document, origin, cluster).outcome != "unchanged"
        except InputError as error:
            if id in rows:
                rows[id].refusal = bounded(f"{_REFUSED}: {error}")
            else:
                problems.append(error)
    for row in {each.id: each for each in _unread_rows(problems, origin, cluster)}.values():
        present.add(row.id)
        if row.id not in rows:
            session.add(row)
            changed = True
    unread_files = {each.file: each for each in unread}
    for id, row in rows.items():
        if (row.origin, row.cluster) == (origin, cluster) and id not in present:
            if row.role == UNREAD or (is_whole and not problems):
                session.delete(row)
                changed = True
            elif row.file in unread_files:
                row.refusal = bounded(f"{_REFUSED}: {unread_files[row.file]}")
        changed |= row.refusal != refusals[id]
    return changed


def _unread_rows(
    problems: Iterable[InputError], origin: Origin, cluster: str
) -> Iterator[StoredDocument]:
    for problem in problems:
        yield StoredDocument(
            id=document_id(cluster, DocumentKey("", UNREAD, "", str(problem))),
            cluster=cluster,
            kind="File",
            name=problem.subject or problem.file,
            role=UNREAD,
            origin=origin,
            file=problem.file,
            generation=0,
            ready=False,
            state=Readiness.NOT_READY,
            message=bounded(f"not run: policies could not be read: {problem}"),
        )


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
        role=key.role,
    )
