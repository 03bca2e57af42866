"""Connections, transactions and locks, alike on SQLite and PostgreSQL."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, exc, select
from sqlmodel import Session as Session

from backscan.errors import BackscanError, InputError
from backscan_models.db.schema import migrate
from backscan_models.db.urls import SETTING, parse_url, public_address

# The first with DROP COLUMN and RETURNING.
_OLDEST_SQLITE = (3, 35)
_SQLITE_LOCK_SECONDS = 120
_POSTGRESQL_DEFAULTS = {
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "tcp_user_timeout": "60000",
    "application_name": "backscan",
}
# A writer whose machine freezes or vanishes would otherwise keep its locks for hours.
_END_IF_ABANDONED = "SET LOCAL idle_in_transaction_session_timeout = '60s'"
_PASSING_SQLITE_CODES = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PROTOCOL,
)
# A lost connection, a deadlock, no resources, a shutdown, an I/O error, a standby, a time-out.
_PASSING_SQL_STATES = ("08", "40", "53", "57", "58", "25006", "25P03", "55P03")


class DatabaseError(BackscanError):
    """The database did not do what was asked, and would not if it were asked again."""


class DatabaseUnavailableError(DatabaseError):
    """The database is down, busy or out of room. Asking again later may work."""


class Database:
    """Connects and migrates on first use, and again in each forked child."""

    def __init__(self, url: str) -> None:
        self._url = parse_url(url)
        self._engines: dict[int, Engine] = {}
        self._opening = threading.Lock()
        # Only a clean close folds SQLite's log back into the database file.
        weakref.finalize(self, _dispose, self._engines)

    def __str__(self) -> str:
        return public_address(self._url)

    @property
    def is_sqlite(self) -> bool:
        return self._url.get_backend_name() == "sqlite"

    def reading(self) -> AbstractContextManager[Session]:
        """One consistent snapshot."""
        return self._transaction({} if self.is_sqlite else {"isolation_level": "REPEATABLE READ"})

    def writing(self) -> AbstractContextManager[Session]:
        """Commits at the end. On SQLite it shuts out other writers: never call a cluster in it."""
        return self._transaction({"writes": True})

    def ping(self) -> None:
        """Raises a BackscanError unless the database answers."""
        with self.reading() as session:
            session.connection().execute(select(1))

    def close(self) -> None:
        _dispose(self._engines)

    @contextmanager
    def _transaction(self, options: dict[str, Any]) -> Iterator[Session]:
        try:
            with (
                self._engine().connect() as connection,
                connection.execution_options(**options).begin(),
                Session(connection, expire_on_commit=False) as session,
            ):
                if options.get("writes") and not self.is_sqlite:
                    connection.exec_driver_sql(_END_IF_ABANDONED)
                yield session
                session.flush()
        except exc.DBAPIError as error:
            raise self._failure(error.orig) from None
        except (sqlite3.Error, exc.TimeoutError, exc.ArgumentError) as error:
            raise self._failure(error) from None

    def _failure(self, cause: BaseException | None) -> DatabaseError:
        # Later lines quote the statement's values.
        reason = str(cause).strip().partition("\n")[0]
        kind = DatabaseUnavailableError if _may_pass(cause) else DatabaseError
        return kind(f"cannot use the database {self}: {reason}; check {SETTING}")

    def _engine(self) -> Engine:
        # A parent's engine is kept but never touched: closing it would end the parent's sessions.
        if engine := self._engines.get(os.getpid()):
            return engine
        with self._opening:
            if os.getpid() not in self._engines:
                engine = self._sqlite_engine() if self.is_sqlite else self._postgresql_engine()
                migrate(engine)
                self._engines[os.getpid()] = engine
        return self._engines[os.getpid()]

    def _postgresql_engine(self) -> Engine:
        defaults = {k: v for k, v in _POSTGRESQL_DEFAULTS.items() if k not in self._url.query}
        url = self._url.update_query_dict(defaults)
        engine = create_engine(
            url,
            # A prepared statement stays with a server connection, which a pooler keeps changing.
            connect_args={"prepare_threshold": None, "client_encoding": "UTF8"},
            # A writer takes a lock and then reads, so it must see what was committed meanwhile.
            isolation_level="READ COMMITTED",
            pool_pre_ping=True,
            hide_parameters=True,
        )
        event.listen(engine, "connect", _tune_postgresql, insert=True)
        return engine

    def _sqlite_engine(self) -> Engine:
        _require_recent_sqlite()
        try:
            Path(str(self)).parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise self._failure(error) from None
        arguments = {"timeout": _SQLITE_LOCK_SECONDS, "isolation_level": None}
        engine = create_engine(self._url, connect_args=arguments, hide_parameters=True)
        event.listen(engine, "connect", _tune_sqlite)
        event.listen(engine, "begin", _begin_sqlite)
        return engine


def _may_pass(cause: BaseException | None) -> bool:
    if isinstance(cause, sqlite3.Error):
        return getattr(cause, "sqlite_errorcode", 0) & 0xFF in _PASSING_SQLITE_CODES
    if state := getattr(cause, "sqlstate", None):
        return bool(state.startswith(_PASSING_SQL_STATES))
    # With no answer from the server there is no state, only the driver's class of error.
    return isinstance(cause, exc.TimeoutError | OSError) or (
        type(cause).__name__ in ("OperationalError", "ConnectionTimeout", "InterfaceError")
    )


def _dispose(engines: dict[int, Engine]) -> None:
    if engine := engines.pop(os.getpid(), None):
        engine.dispose()


def _tune_postgresql(connection: Any, _record: object) -> None:
    """A pooler passes both parameters on, and keeps each client's DateStyle."""
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        connection.close()
        raise InputError(
            f"names a database whose encoding is {encoding}, which cannot hold every object's text",
            field=SETTING,
            remedy="create one with `createdb --encoding UTF8 --template template0`",
        )
    # The driver can read times in no other style.
    if not connection.info.parameter_status("DateStyle").startswith("ISO"):
        connection.execute("SET DateStyle = ISO")
        connection.commit()


def _require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise InputError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and backscan needs 3.35 or later",
            remedy=f"set {SETTING} to a PostgreSQL database, or use the container image or a "
            "Python that brings its own SQLite, as those of uv and conda do",
        )


def _tune_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = NORMAL")
    # Successive pages of a scan rewrite the same index pages, which are then copied back once.
    connection.execute("PRAGMA wal_autocheckpoint = 10000")
    connection.execute("PRAGMA cache_size = -32000")


def _begin_sqlite(connection: Connection) -> None:
    # A plain BEGIN that reads and then writes fails at once if another writer came between.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
