"""Kinds of column that behave alike on SQLite and PostgreSQL."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, Dialect, Integer, Text, TypeDecorator
from sqlmodel import Field

from backscan.text import storable

# SQLite numbers rows only in a key that is exactly INTEGER.
_WIDE_INTEGER = BigInteger().with_variant(Integer(), "sqlite")

# An id must never come back after its row is pruned: runs are ordered by it, and people quote it.
NEVER_REUSE_IDS = {"sqlite_autoincrement": True}
CLUSTERED = {"sqlite_with_rowid": False}


class StorableText(TypeDecorator[str]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else storable(str(value))


def now() -> datetime:
    return datetime.now(UTC)


def serial() -> Any:
    return Field(default=None, primary_key=True, sa_type=_WIDE_INTEGER)


def wide(**options: Any) -> Any:
    return Field(sa_type=_WIDE_INTEGER, **options)


def content_id() -> Any:
    """A key that is a hash of its row."""
    return wide(primary_key=True, sa_column_kwargs={"autoincrement": False})


def binary_key() -> Any:
    return Field(primary_key=True)


def owned_by(column: str, **options: Any) -> Any:
    return wide(foreign_key=column, ondelete="CASCADE", **options)


def text(default: str = "", **options: Any) -> Any:
    return Field(default=default, sa_type=StorableText, **options)


def json(factory: type = dict) -> Any:
    """Edits in place are not saved: assign a new value."""
    return Field(default_factory=factory, sa_type=JSON)
