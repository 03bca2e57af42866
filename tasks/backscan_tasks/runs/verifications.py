"""Keeps successful verifications of images in the database, for later runs."""

import threading
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import delete
from sqlmodel import col, select

from backscan.registry.live.registries import LiveRegistries
from backscan_models.db import bulk
from backscan_models.db.connection import Database, DatabaseError
from backscan_models.tables import VerificationRow, now
from backscan_tasks.settings import Settings


def registries_for(database: Database, settings: Settings) -> LiveRegistries:
    options = settings.registry_options
    cache = StoredVerifications(database, timedelta(seconds=options.cache_seconds))
    return LiveRegistries(options, cache)


class StoredVerifications:
    """A database that fails here costs requests to a registry, and never a result."""

    def __init__(self, database: Database, lifetime: timedelta) -> None:
        self._database, self._lifetime = database, lifetime
        # Also keeps a run's many threads to one connection.
        self._lock = threading.Lock()
        self._unsaved: dict[str, bytes] = {}
        self._has_pruned = False

    def get(self, key: str, seconds: int) -> bytes | None:
        is_recent = col(VerificationRow.verified_at) > now() - timedelta(seconds=seconds)
        query = select(VerificationRow.value).where(VerificationRow.key == key, is_recent)
        with self._lock, suppress(DatabaseError), self._database.reading() as session:
            return session.exec(query).first()
        return None

    def put(self, key: str, value: bytes) -> None:
        with self._lock:
            self._unsaved[key] = value

    def flush(self) -> None:
        with self._lock:
            unsaved, self._unsaved = self._unsaved, {}
        if not unsaved:
            return
        with suppress(DatabaseError), self._database.writing() as session:
            if not self._has_pruned:
                is_old = col(VerificationRow.verified_at) < now() - self._lifetime
                session.exec(delete(VerificationRow).where(is_old))
            stamp = bulk.timestamp(session, now())
            rows = [(key, value, stamp) for key, value in sorted(unsaved.items())]
            bulk.insert(session, VerificationRow, rows, replace=True)
        self._has_pruned = True
