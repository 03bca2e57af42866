"""Checks the names that a filter gives, so that a mistyped one does not read as clean."""

from collections.abc import Collection, Sequence

from sqlmodel import Session, col, select

from backscan.errors import InputError
from backscan.objects import Ref
from backscan_models.db.keys import object_key
from backscan_models.queries.selection import POLICY_NAME
from backscan_models.tables import (
    ClusterRow,
    Coverage,
    HealthRow,
    ObjectRow,
    Ownership,
    RevisionRow,
)


def chosen_clusters(session: Session, names: Sequence[str]) -> list[ClusterRow]:
    """All of them, if none is named. Raises InputError."""
    known = {each.name: each for each in session.exec(select(ClusterRow).order_by(ClusterRow.name))}
    if not known:
        raise InputError("nothing has been scanned yet", remedy="run `backscan scan`")
    for name in set(names) - known.keys():
        raise InputError(f"no results are stored under {name!r}", remedy=f"use {', '.join(known)}")
    return [each for name, each in known.items() if name in names or not names]


def knows_namespace(session: Session, cluster_ids: Collection[int], namespace: str) -> bool:
    """Whether anything in it, or the Namespace itself, has been judged or checked."""
    own = [object_key(id, Ref("v1", "Namespace", "", namespace)) for id in cluster_ids]
    queries = (
        select(ObjectRow.key).where(col(ObjectRow.key).in_(own)),
        *(
            select(table.key).where(
                col(table.cluster_id).in_(cluster_ids), table.namespace == namespace
            )
            for table in (ObjectRow, HealthRow)
        ),
    )
    return any(session.exec(query.limit(1)).first() for query in queries)


def knows_policy(session: Session, policy: str) -> bool:
    queries = (
        select(Coverage.run_id).where(Coverage.policy == policy),
        select(RevisionRow.id).where(POLICY_NAME.in_([policy])),
    )
    return any(session.exec(query.limit(1)).first() for query in queries)


def knows_owner(session: Session, owner: str) -> bool:
    query = select(Ownership.key).where(Ownership.owner == owner).limit(1)
    return session.exec(query).first() is not None


def has_owners(session: Session) -> bool:
    query = select(ClusterRow.id).where(ClusterRow.owner_label != "").limit(1)
    return session.exec(query).first() is not None
