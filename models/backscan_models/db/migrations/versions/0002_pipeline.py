"""Runs get a specification, changes their holds, and clusters an identity."""

from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlmodel import Session

from backscan_models.db.problem_history import fill_problems

revision = "0002"
down_revision = "0001"

TIME = sa.DateTime(timezone=True)
WIDE = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _add_columns()
    _create_tables()
    _create_watch_tables()
    for table in ("jobs", "slots", "coverage"):
        op.execute(f"ALTER TABLE {table} RENAME COLUMN lane TO job_key")
    _rename_in_json("listings", "parts", "lanes", "job_keys")
    _rename_in_json("changes", "causes", "lane", "job_key")
    _run_statements("0002_data.sql")
    for column in ("retrofit", "process", "alive_at"):
        op.execute(f"ALTER TABLE runs DROP COLUMN {column}")
    op.execute("ALTER TABLE work DROP COLUMN announced_at")
    _add_problems()
    _add_outbox()
    _add_verifications()
    _add_evidence()
    _add_publishing()
    fill_problems(Session(op.get_bind()))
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
        "runs": [_json("options", "{}"), sa.Column("plan_id", WIDE), _flag("catches_up")],
        "jobs": [sa.Column("finished_at", TIME)],
        "listings": [sa.Column("unjudged", WIDE), sa.Column("names", sa.JSON())],
        "remarks": [_text("job_key")],
        "work": [_text("holder")],
        "plans": [_text("remediation"), _count("error_count"), _json("errors", "[]")],
        "changes": [
            _text("action", "patch"),
            _json("holds", "{}"),
            *(_json("body", "{}"), _text("propagation"), _json("triggers", "[]")),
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


def _add_problems() -> None:
    key = sa.LargeBinary()
    added: dict[str, list[sa.Column[Any]]] = {
        "clusters": [
            _text("owner_label"),
            sa.Column("rollout_seconds", sa.Integer(), nullable=False, server_default="90"),
        ],
        "objects": [
            sa.Column("workload_key", key),
            *map(_text, ("workload_group", "containers", "origin")),
        ],
        "changes": [sa.Column("object_key", key)],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.drop_index("objects_by_workload", "objects")
    op.create_index("objects_by_workload", "objects", ["workload_key"])
    op.create_table(
        "problems",
        sa.Column("id", WIDE, primary_key=True),
        sa.Column("cluster_id", WIDE, nullable=False),
        sa.Column("workload_key", key, nullable=False),
        *map(_text, ("workload_group", "workload_kind", "namespace", "workload_name")),
        *map(_text, ("job_key", "policy", "rule", "state", "results", "kinds", "owners")),
        _count("rank"),
        *(sa.Column(name, TIME, nullable=False) for name in ("first_seen", "opened_at")),
        *(sa.Column(name, TIME) for name in ("resolved_at", "final_at")),
        sa.Column("resolution", sa.Text()),
        *map(_flag, ("is_reopened", "is_opening_unsent", "is_ending_unsent")),
    )
    listed = ["state", "cluster_id", "workload_key", "rank", "policy"]
    op.create_index("problems_by_state", "problems", listed)
    _index_where("problems_unsent", "cluster_id", "is_opening_unsent OR is_ending_unsent")
    op.create_table(
        "changed_workloads",
        sa.Column("run_id", WIDE, primary_key=True),
        sa.Column("workload_key", key, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "ownership",
        sa.Column("key", key, primary_key=True),
        *(sa.Column(name, key) for name in ("parent_key", "namespace_key")),
        *map(_text, ("label", "parent_group", "parent_kind", "parent_name", "namespace", "owner")),
        sa.Column("seen_run", WIDE, nullable=False),
        sa.Column("unresolved_run", WIDE),
        sqlite_with_rowid=False,
    )
    op.create_index("ownership_by_parent", "ownership", ["parent_key"])
    op.create_index("ownership_by_namespace", "ownership", ["namespace_key"])
    _index_where("ownership_unresolved", "unresolved_run", "unresolved_run IS NOT NULL")


def _index_where(name: str, column: str, condition: str) -> None:
    """The name begins with the table's."""
    op.execute(f"CREATE INDEX {name} ON {name.partition('_')[0]} ({column}) WHERE {condition}")


def _add_outbox() -> None:
    def key_of(name: str, target: str) -> sa.Column[int]:
        link = sa.ForeignKey(target, ondelete="CASCADE")
        return sa.Column(name, WIDE, link, primary_key=True, autoincrement=False)

    op.create_table(
        "announced",
        key_of("cluster_id", "clusters.id"),
        _flag("is_summarised"),
        _text("condition"),
        _json("plans", "[]"),
    )
    op.create_table("unsent_runs", key_of("run_id", "runs.id"))
    op.create_table(
        "messages",
        sa.Column("id", WIDE, primary_key=True),
        *map(_text, ("receiver", "problem")),
        _json("body", "{}"),
        *(sa.Column(name, TIME, nullable=False) for name in ("created_at", "due_at")),
        _count("attempts"),
        _flag("is_refused"),
        sqlite_autoincrement=True,
    )
    op.create_index("messages_by_receiver", "messages", ["receiver", "id"])


def _add_evidence() -> None:
    def link(target: str) -> sa.ForeignKey:
        return sa.ForeignKey(target, ondelete="CASCADE")

    op.create_table(
        "exceptions",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("document_id", sa.Text(), link("documents.id")),
        sa.Column("cluster_id", WIDE, link("clusters.id")),
        *map(_text, ("cluster", "namespace", "name", "origin", "policies", "reason", "digest")),
        *map(_flag, ("is_ignored", "is_dangling", "shows_use")),
        sa.Column("expires_at", TIME),
        sa.Column("changed_at", TIME, nullable=False),
    )
    op.create_table(
        "earlier_verdicts",
        sa.Column("finding_id", WIDE, link("findings.id"), primary_key=True),
        sa.Column("replaced_at", TIME, primary_key=True),
        sa.Column("verdict_id", WIDE, nullable=False),
    )


def _add_verifications() -> None:
    op.create_table(
        "verifications",
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sa.Column("verified_at", TIME, nullable=False),
    )


def _create_watch_tables() -> None:
    def cluster(*, primary_key: bool = True) -> sa.Column[int]:
        owner = sa.ForeignKey("clusters.id", ondelete="CASCADE")
        return sa.Column("cluster_id", WIDE, owner, primary_key=primary_key, nullable=False)

    op.create_table(
        "watches",
        cluster(),
        *(sa.Column(e, sa.Text(), primary_key=True) for e in ("api_version", "kind", "namespace")),
        sa.Column("is_for_triggers", sa.Boolean(), primary_key=True),
        _text("resource_version"),
        _text("next_version"),
        sa.Column("listed_at", TIME),
    )
    op.create_table(
        "refreshes",
        cluster(),
        sa.Column("started_at", TIME),
        sa.Column("refreshed_at", TIME),
        _text("problem"),
        _count("repeats"),
        _json("namespaces", "{}"),
        _json("pending", "{}"),
    )
    op.create_table(
        "trigger_objects",
        sa.Column("key", sa.LargeBinary(), primary_key=True),
        cluster(primary_key=False),
        *map(_text, ("namespace", "name", "uid", "digest")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "own_writes",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("uid", "resource_version")),
        sa.Column("written_at", TIME, nullable=False, index=True),
    )


def _add_publishing() -> None:
    def cluster(**options: Any) -> sa.Column[int]:
        owner = sa.ForeignKey("clusters.id", ondelete="CASCADE")
        return sa.Column("cluster_id", WIDE, owner, nullable=False, **options)

    op.create_table(
        "publications",
        cluster(primary_key=True, autoincrement=False),
        *map(_text, ("format", "problem", "holder")),
        _flag("with_passes"),
        _json("kinds", "[]"),
        sa.Column("worked_at", TIME, nullable=False),
        *(sa.Column(name, TIME) for name in ("retry_at", "reconciled_at", "leased_until")),
    )
    op.create_table(
        "published_reports",
        sa.Column("id", WIDE, primary_key=True, autoincrement=False),
        cluster(),
        sa.Column("object_key", sa.LargeBinary(), nullable=False, index=True),
        *map(_text, ("api_version", "namespace", "name", "uid", "resource_version", "digest")),
    )
    op.create_table(
        "pending_reports",
        sa.Column("object_key", sa.LargeBinary(), primary_key=True),
        cluster(),
        sa.Column("priority", WIDE, nullable=False),
        _text("problem"),
        sa.Column("retry_at", TIME),
        sqlite_with_rowid=False,
    )
    op.create_index("pending_reports_in_order", "pending_reports", ["cluster_id", "priority"])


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
