"""Removes the shared rows that nothing links to any more."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import delete, except_
from sqlmodel import Session, select

from backscan_models.db import bulk
from backscan_models.db.connection import Database
from backscan_models.db.locks import lock_shared_rows
from backscan_models.tables import (
    Bundle,
    EarlierVerdict,
    Finding,
    ObjectRow,
    RevisionRow,
    Run,
    SetMember,
    VerdictRow,
    VerdictSet,
)

_CANDIDATES_AT_ONCE = 100_000


class _Shared(NamedTuple):
    key: Any
    links: tuple[Any, ...]
    # Columns whose rows belong to it, and go with it.
    parts: tuple[Any, ...] = ()
    # Links that no column holds.
    other_links: Callable[[Session], set[int]] = lambda _session: set()


def _revisions_in_sets(session: Session) -> set[int]:
    bases = session.exec(select(VerdictSet.basis))
    return {id for basis in bases for id, _, _ in msgspec.json.decode(basis)}


# Each comes after those that link to it.
_SHARED = {
    "sets": _Shared(VerdictSet.id, (ObjectRow.set_id,), parts=(SetMember.set_id,)),
    "verdicts": _Shared(
        VerdictRow.id, (Finding.verdict_id, SetMember.verdict_id, EarlierVerdict.verdict_id)
    ),
    "revisions": _Shared(RevisionRow.id, (VerdictRow.revision_id,), other_links=_revisions_in_sets),
    "bundles": _Shared(Bundle.digest, (Run.bundle,)),
}


def remove_unused_rows(database: Database) -> dict[str, int]:
    return {name: _remove_unused(database, shared) for name, shared in _SHARED.items()}


def _remove_unused(database: Database, shared: _Shared) -> int:
    """The lock stops every scan's writes, so it is taken only for rows that looked unused."""
    unlinked = except_(select(shared.key), *map(select, shared.links)).limit(_CANDIDATES_AT_ONCE)
    removed = 0
    while True:
        with database.reading() as session:
            candidates = set(session.connection().scalars(unlinked))
            candidates -= shared.other_links(session) if candidates else set()
        if not candidates:
            return removed
        for batch in bulk.batches(candidates):
            with database.writing() as session:
                lock_shared_rows(session)
                removed += _remove_if_still_unused(session, shared, batch)


def _remove_if_still_unused(session: Session, shared: _Shared, keys: Collection[Any]) -> int:
    unused = set(keys) - shared.other_links(session)
    for link in shared.links:
        unused -= set(session.exec(select(link).where(link.in_(keys)).distinct()))
    for column in (*shared.parts, shared.key):
        deleted = session.connection().execute(delete(column.class_).where(column.in_(unused)))
    return deleted.rowcount
