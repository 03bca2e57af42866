"""Locks that last until the transaction ends."""

from sqlalchemy import func, select
from sqlmodel import Session

from backscan_models.db.keys import hashed_id


def lock(session: Session, name: str, *, shared: bool = False) -> None:
    """A SQLite writer already holds the only lock there is."""
    connection = session.connection()
    if connection.dialect.name == "postgresql":
        take = func.pg_advisory_xact_lock_shared if shared else func.pg_advisory_xact_lock
        connection.execute(select(take(hashed_id(name.encode()))))


def lock_cluster(session: Session, cluster_id: int) -> None:
    """Every write to a cluster's runs and results takes this first."""
    lock_shared_rows(session, shared=True)
    lock(session, f"cluster {cluster_id}")


def lock_shared_rows(session: Session, *, shared: bool = False) -> None:
    """Taken alone, it lets unused verdicts and bundles be deleted while nobody links to them."""
    lock(session, "shared rows", shared=shared)


def lock_documents(session: Session) -> None:
    lock(session, "documents")
