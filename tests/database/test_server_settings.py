"""Databases as their administrators set them up."""

import sqlite3

import psycopg
import pytest
from sqlalchemy import text

from backscan_models.db.connection import Database
from scripts.servers.processes import LOOPBACK, free_port
from tests.support.samples import require_label

POD = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "カート", "namespace": "shop"}}
DATABASE = "BACKSCAN_DATABASE_URL"


def administer(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        for each in statements:
            connection.execute(each)


def test_a_databases_defaults_change_nothing(local, postgres_url):
    local.environment[DATABASE] = postgres_url
    local.run_on([POD], [require_label()])
    before = local.run("runs", "-o", "json").json
    defaults = (
        "DateStyle = 'SQL, DMY'",
        "TimeZone = 'Asia/Kolkata'",
        "client_encoding = LATIN1",
        "default_transaction_isolation = serializable",
    )
    name = postgres_url.rpartition("/")[2]
    administer(postgres_url, *(f"ALTER DATABASE {name} SET {each}" for each in defaults))

    assert local.run("runs", "-o", "json").json == before
    assert local.run_on([POD], [require_label()]).status == 1
    assert "カート" in local.run("report", "-o", "csv").stdout
    # A writer takes a lock and then reads, so it must see what was committed while it waited.
    with Database(postgres_url).writing() as session:
        assert session.scalar(text("SHOW transaction_isolation")) == "read committed"


def test_no_statement_is_prepared(postgres_url):
    """A pooler such as PgBouncer gives each transaction another server connection."""
    with Database(postgres_url).writing() as session:
        counts = {
            session.scalar(text("SELECT count(*) FROM pg_prepared_statements")) for _ in range(10)
        }
    assert counts == {0}


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_another_encoding_is_refused_by_name(local, postgres_url, encoding):
    name = encoding.lower()
    administer(postgres_url, f"CREATE DATABASE {name} ENCODING '{encoding}' TEMPLATE template0")
    local.environment[DATABASE] = f"{postgres_url.rpartition('/')[0]}/{name}"

    done = local.run("runs")

    assert (done.status, encoding in done.stderr, "UTF8" in done.stderr) == (2, True, True)


def test_the_hosts_of_a_url_are_tried_in_turn(postgres_url):
    down = f"{LOOPBACK}:{free_port()}"
    database = Database(postgres_url.replace("@", f":secret@{down},[::1]:{free_port()},"))

    database.ping()

    assert str(database).startswith(f"postgresql://{down},[::1]:")
    with database.reading() as session:
        connection = session.connection().connection.driver_connection
        assert connection.info.get_parameters()["target_session_attrs"] == "primary"


def test_an_old_sqlite_is_refused_before_anything_is_written(local, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")

    done = local.run_on([POD], [require_label()])
    checks = {each["check"]: each for each in local.run("doctor", "-o", "json").json["checks"]}

    assert (done.status, "3.34.1" in done.stderr, "3.35" in done.stderr) == (2, True, True)
    assert checks["database"]["status"] == "failed"
    assert "PostgreSQL" in checks["database"]["remedy"]
    assert not list(local.folder.glob("*.db"))
