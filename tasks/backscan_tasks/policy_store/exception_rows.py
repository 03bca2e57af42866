"""Keeps the list of exceptions that `v_exceptions` and the dashboard show."""

from collections.abc import Mapping
from datetime import UTC

from sqlmodel import Session, col, select

from backscan.compiler.documents import expiry_of
from backscan.compiler.policy_set import PolicySet
from backscan.digests import digest_of
from backscan.errors import PolicyError
from backscan.objects import Json, dig
from backscan.policies.roles import DocumentKey, Role, references, references_to
from backscan.policies.waivers import reason_of
from backscan.text import bounded
from backscan_models.db.locks import lock_documents
from backscan_models.queries.documents import documents_for
from backscan_models.tables import ClusterRow, ExceptionRow, Readiness, Run, StoredDocument, now

_COMMAND_LINE = "command line"
# With these a rule still runs, and its result need not name the exception.
_PARTIAL_FIELDS = ("images", "allowedValues", "podSecurity")


def list_stored(
    session: Session, rows: Mapping[DocumentKey, StoredDocument], compiled: PolicySet
) -> None:
    """For reconciled documents. The caller holds `lock_documents`."""
    known = {each.id: each for each in session.exec(select(ExceptionRow))}
    named = _by_reference(compiled)
    for key, document in rows.items():
        if key.role is Role.EXCEPTION:
            row = known.get(document.id) or ExceptionRow(id=document.id, document_id=document.id)
            row.cluster, row.origin = document.cluster, document.origin
            row.is_ignored = document.state == Readiness.NOT_RUN or key in compiled.broken
            if row.digest != digest_of(document.body.get("spec")):
                row.changed_at = now()
            session.add(_described(row, key, document.body, compiled, named))


def list_given(session: Session, run: Run, compiled: PolicySet) -> None:
    """A command's files take the place of the earlier ones for the same policies."""
    lock_documents(session)
    cluster = session.get_one(ClusterRow, run.cluster_id)
    query = select(ExceptionRow).where(col(ExceptionRow.cluster_id) == cluster.id)
    known = {each.id: each for each in session.exec(query)}
    keys, named = compiled.keys(Role.EXCEPTION), _by_reference(compiled)
    stored = documents_for(session, cluster.name) if keys else {}
    for key in (each for each in keys if each not in stored):
        id, body = digest_of([cluster.id, key]), compiled.documents[key].body
        row = known.pop(id, None) or ExceptionRow(id=id, cluster_id=cluster.id)
        row.cluster, row.origin = cluster.name, _COMMAND_LINE
        row.is_ignored = key in compiled.broken
        if row.digest != digest_of(body.get("spec")):
            row.changed_at = run.started_at
        session.add(_described(row, key, body, compiled, named))
    scanned = {key.qualified_name for key in compiled.policies}
    for row in known.values():
        if row.is_dangling or not scanned.isdisjoint(row.policies.split(",")):
            session.delete(row)


_ByReference = dict[tuple[str, str], list[DocumentKey]]


def _by_reference(compiled: PolicySet) -> _ByReference:
    named: _ByReference = {}
    for key in compiled.keys(Role.POLICY):
        for reference in references_to(key):
            named.setdefault(reference, []).append(key)
    return named


def _described(
    row: ExceptionRow, key: DocumentKey, body: Json, compiled: PolicySet, named: _ByReference
) -> ExceptionRow:
    try:
        wanted, expiry = references(body), expiry_of(body)
        expiry = expiry and expiry.astimezone(UTC)
    except (PolicyError, OverflowError):
        wanted, expiry = [], None
    found = [each for reference in wanted for each in named.get(reference, ())]
    absent = {reference[1] for reference in wanted if reference not in named}
    policies = [compiled.policies.get(each) for each in found]
    row.namespace, row.name, row.digest = key.namespace, key.name, digest_of(body.get("spec"))
    row.policies = ",".join(sorted(absent | {each.qualified_name for each in found}))
    row.reason, row.expires_at = bounded(reason_of(body)), expiry
    row.is_dangling = not found
    row.shows_use = (
        dig(body, "spec", "background") is not False
        and not any(dig(body, "spec", field) for field in _PARTIAL_FIELDS)
        and all(e and e.validation.kinds and not e.validation.left_out for e in policies)
    )
    return row
