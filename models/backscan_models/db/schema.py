"""Brings a database to the current schema, however many processes try at once."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, Engine, column, func, inspect, select, table

from backscan.errors import InputError

REVISION = "0002"
VERSION_TABLE = "backscan_version"
_MIGRATION_LOCK = 0x6261636B7363616E
_JOURNAL_ATTEMPTS = 200


def migrate(engine: Engine) -> None:
    with engine.connect() as connection:
        if _stored_revision(connection) == REVISION:
            return
    if engine.dialect.name == "sqlite":
        _use_write_ahead_log(engine)
    with engine.connect() as connection, connection.execution_options(writes=True).begin():
        if engine.dialect.name == "postgresql":
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        _upgrade(connection)


def _stored_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(select(column("version_num")).select_from(table(VERSION_TABLE)))


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    found = _stored_revision(connection)
    if found and found > REVISION:
        raise InputError(
            f"the database has format {found}, and this backscan knows only up to {REVISION}",
            remedy="upgrade backscan",
        )
    config = Config(attributes={"connection": connection})
    folder = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    command.upgrade(config, REVISION)


def _use_write_ahead_log(engine: Engine) -> None:
    # SQLite does not wait for this lock as it does for others.
    with closing(engine.raw_connection()) as connection:
        for remaining in reversed(range(_JOURNAL_ATTEMPTS)):
            try:
                connection.cursor().execute("PRAGMA journal_mode = WAL")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not remaining:
                    raise
                time.sleep(0.05)
            else:
                return
