import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

import backscan_models.tables  # noqa: F401
from backscan_models.db.connection import Database, DatabaseError, DatabaseUnavailableError
from backscan_models.db.schema import VERSION_TABLE
from scripts.servers.processes import free_port

FIRST_USE = """
import sys
from backscan_models.db.connection import Database
import alembic.command
print(flush=True)
sys.stdin.read()
with Database(sys.argv[1]).reading():
    pass
"""


def test_the_migration_builds_exactly_the_tables(database_url):
    with Database(database_url).reading() as session:
        options = {"version_table": VERSION_TABLE, "compare_type": False}
        context = MigrationContext.configure(session.connection(), opts=options)
        assert compare_metadata(context, SQLModel.metadata) == []


def test_processes_that_start_together_migrate_once(on_each_database, database_url):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    racers = [
        subprocess.Popen([sys.executable, "-c", FIRST_USE, database_url], **pipes) for _ in range(4)
    ]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()

    assert [(racer.stderr.read(), racer.wait()) for racer in racers] == [(b"", 0)] * 4
    assert on_each_database.column(f"SELECT version_num FROM {VERSION_TABLE}") == ["0002"]


def test_a_database_from_a_later_release_is_refused(on_each_database):
    on_each_database.run("runs")
    on_each_database.rows(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    done = on_each_database.run("runs")
    assert done.status == 2
    assert "upgrade backscan" in done.stderr


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        pytest.param("nonsense", "is not a database URL", id="no-url"),
        pytest.param("mysql://me:hunter2@localhost/db", "names no SQLite file", id="other-server"),
        pytest.param("sqlite://", "names no SQLite file", id="in-memory"),
        pytest.param("sqlite:///notes.txt", "not a database", id="other-file"),
        pytest.param("sqlite:///notes.txt/inside.db", "cannot use the database", id="no-folder"),
    ],
)
def test_an_unusable_database_gets_one_message(local, url, complaint):
    local.write("notes.txt", "These are somebody's notes. " * 20)
    local.environment["BACKSCAN_DATABASE_URL"] = url
    done = local.run("runs")
    assert (done.status, done.stderr.count("\n")) == (2, 1)
    assert complaint in done.stderr
    assert "hunter2" not in done.stderr


def test_a_permanent_error_is_no_outage(database_url):
    with pytest.raises(DatabaseError) as refused, Database(database_url).reading() as session:
        session.connection().exec_driver_sql("SELECT absent FROM runs")
    assert not isinstance(refused.value, DatabaseUnavailableError)

    with pytest.raises(DatabaseUnavailableError):
        Database(f"postgresql://backscan@127.0.0.1:{free_port()}/backscan").ping()
