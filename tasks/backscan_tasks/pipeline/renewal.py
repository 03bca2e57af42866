"""Keeps a lease alive while its step is under way."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from backscan.errors import BackscanError
from backscan_models.db.connection import Database
from backscan_models.runs import leases
from backscan_models.runs.leases import Lease


@contextmanager
def renewing(database: Database, lease: Lease) -> Iterator[None]:
    stop = threading.Event()

    def renew() -> None:
        while not stop.wait(lease.period.total_seconds() / 4):
            with suppress(BackscanError), database.writing() as session:
                leases.renew(session, lease)

    thread = threading.Thread(target=renew, name="lease", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
