"""Counts the rows of results that are written to a SQLite database, by whichever process."""

import sqlite3
from contextlib import closing

TABLES = ("objects", "findings", "revisions", "verdicts", "verdict_sets", "set_members")


class ResultWrites:
    """Counts from the moment that it is made."""

    def __init__(self, url):
        self._path = url.removeprefix("sqlite:///")
        triggers = [
            f"CREATE TRIGGER count_{table}_{verb} AFTER {verb} ON {table} "
            "BEGIN INSERT INTO result_writes VALUES (1); END;"
            for table in TABLES
            for verb in ("INSERT", "UPDATE", "DELETE")
        ]
        with closing(sqlite3.connect(self._path)) as connection:
            connection.executescript("\n".join(["CREATE TABLE result_writes (one);", *triggers]))

    @property
    def count(self):
        with closing(sqlite3.connect(self._path)) as connection:
            return connection.execute("SELECT count(*) FROM result_writes").fetchone()[0]
