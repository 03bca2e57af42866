"""The right to publish in one cluster, which one process has at a time."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from sqlmodel import Session

from backscan.errors import BackscanError
from backscan_models.db.connection import Database
from backscan_models.db.locks import lock_cluster
from backscan_models.tables import Publication, now

PERIOD = timedelta(seconds=30)


class OtherPublisherError(BackscanError):
    def __init__(self) -> None:
        super().__init__("another process is publishing in this cluster; try again later")


def is_leased(row: Publication) -> bool:
    """A lease that ends later than any could comes from a wrong clock."""
    return bool(row.leased_until and now() < row.leased_until <= now() + 2 * PERIOD)


class PublishingLease:
    def __init__(self, database: Database, cluster_id: int) -> None:
        self.database, self.cluster_id = database, cluster_id
        self._holder = uuid.uuid4().hex
        with database.writing() as session:
            lock_cluster(session, cluster_id)
            row = session.get(Publication, cluster_id) or Publication(cluster_id=cluster_id)
            if is_leased(row):
                raise OtherPublisherError
            row.holder, row.leased_until = self._holder, now() + PERIOD
            session.add(row)

    @contextmanager
    def transaction(self) -> Iterator[tuple[Session, Publication]]:
        """Renews the lease. A process that has lost it gets an error, and records nothing."""
        with self.database.writing() as session:
            lock_cluster(session, self.cluster_id)
            row = session.get(Publication, self.cluster_id)
            if not row or row.holder != self._holder:
                raise OtherPublisherError
            row.worked_at, row.leased_until = now(), now() + PERIOD
            yield session, row

    def close(self) -> None:
        with self.transaction() as (_, row):
            row.holder, row.leased_until = "", None
