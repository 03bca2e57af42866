"""Every write of a run to the database, fenced by the lease of the step that makes it."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from sqlmodel import Session

from backscan_models.db import bulk
from backscan_models.db.connection import Database
from backscan_models.db.locks import lock_cluster
from backscan_models.results import updates as result_updates
from backscan_models.results.shared_rows import SharedRows
from backscan_models.results.updates import Update
from backscan_models.runs import leases, records as runs
from backscan_models.runs.leases import Lease
from backscan_tasks.runs.spec import RunSpec


class RunWriter:
    """A process that has lost its lease gets LeaseLostError, and has written nothing."""

    def __init__(self, database: Database, lease: Lease) -> None:
        self.database = database
        self.lease = lease
        with database.reading() as session:
            self.run = runs.get_run(session, lease.run_id)
            self.cluster = runs.cluster_of(session, self.run)
        self.spec = RunSpec.of(self.run)
        self.shared = SharedRows()
        self.last_write = time.monotonic()

    @contextmanager
    def transaction(self, *, locks_cluster: bool = True) -> Iterator[Session]:
        with self.database.writing() as session:
            if locks_cluster:
                lock_cluster(session, self.run.cluster_id)
            leases.renew(session, self.lease)
            yield session
        self.last_write = time.monotonic()

    def record(self, updates: Iterable[Update]) -> None:
        for batch in bulk.batches(updates):
            with self.transaction() as session:
                result_updates.record(session, self.run, batch, self.shared)

    def fall_short(self, gaps: Iterable[str], job_keys: Iterable[str] = ("",)) -> None:
        """Records gaps of those jobs, or of the whole run."""
        if gaps := list(gaps):
            with self.transaction() as session:
                for job_key in job_keys:
                    runs.remark(session, self.run.id, gaps=gaps, job_key=job_key)
