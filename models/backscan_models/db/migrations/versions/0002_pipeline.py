"""Runs get a specification, changes their holds, and clusters an identity."""

from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TIME = sa.DateTime(timezone=True)
WIDE = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _add_columns()
    _create_tables()
    for table in ("jobs", "slots", "coverage"):
        op.execute(f"ALTER TABLE {table} RENAME COLUMN lane TO job_key")
    _rename_in_json("listings", "parts", "lanes", "job_keys")
    _rename_in_json("changes", "causes", "lane", "job_key")
    _run_statements("0002_data.sql")
    for column in ("retrofit", "process", "alive_at"):
        op.execute(f"ALTER TABLE runs DROP COLUMN {column}")
    op.execute("ALTER TABLE work DROP COLUMN announced_at")
    _replace_views()


def _text(name: str, default: str = "") -> sa.Column[str]:
    return sa.Column(name, sa.Text(), nullable=False, server_default=default)


def _json(name: str, default: str) -> sa.Column[Any]:
    return sa.Column(name, sa.JSON(), nullable=False, server_default=default)


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def _count(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer(), nullable=False, server_default="0")


def _add_columns() -> None:
    added: dict[str, list[sa.Column[Any]]] = {
        "clusters": [_text("uid"), _text("endpoint")],
        "runs": [_json("options", "{}"), sa.Column("plan_id", WIDE)],
        "jobs": [sa.Column("finished_at", TIME)],
        "listings": [sa.Column("unjudged", WIDE)],
        "remarks": [_text("job_key")],
        "work": [_text("holder")],
        "plans": [_text("remediation"), _count("error_count"), _json("errors", "[]")],
        "changes": [
            _text("action", "patch"),
            _json("holds", "{}"),
            *map(_flag, ("dry_ran", "restarts", "is_partial")),
        ],
        "documents": [_text("state", "ready"), _text("refusal")],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)


def _create_tables() -> None:
    op.create_table(
        "requests",
        sa.Column("id", sa.Text(), primary_key=True),
        _json("arguments", "{}"),
        sa.Column("created_at", TIME, nullable=False),
        _count("attempts"),
        sa.Column("leased_until", TIME),
        sa.Column("answered_at", TIME),
        _text("problem"),
    )
    op.create_table(
        "folder_state",
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False),
        _text("digest"),
        _text("source"),
        sa.Column("changed_at", TIME, nullable=False),
        _json("replaced", "[]"),
    )


def _rename_in_json(table: str, column: str, old: str, new: str) -> None:
    # A quote inside a JSON string is escaped, so only a key can match.
    text = f"replace(CAST({column} AS TEXT), '\"{old}\":', '\"{new}\":')"
    op.get_bind().exec_driver_sql(f"UPDATE {table} SET {column} = {_as_json(text)}")


def _as_json(text: str) -> str:
    return text if _is_sqlite() else f"CAST({text} AS JSON)"


def _replace_views() -> None:
    """PostgreSQL keeps a replaced view's grants, and would lose a dropped one's."""
    for statement in _statements("0002_views.sql"):
        if _is_sqlite():
            name = statement.partition("CREATE VIEW ")[2].split()[0]
            op.execute(f"DROP VIEW IF EXISTS {name}")
            op.execute(statement)
        else:
            op.execute(statement.replace("CREATE VIEW", "CREATE OR REPLACE VIEW"))


def _run_statements(name: str) -> None:
    for statement in _statements(name):
        op.execute(statement)


def _statements(name: str) -> list[str]:
    return Path(__file__).with_name(name).read_text().split(";")


def _is_sqlite() -> bool:
    return op.get_bind().dialect.name == "sqlite"
