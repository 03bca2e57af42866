"""Reads and writes many rows at a time, past the ORM. Text must already be storable."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, TypeVar

from sqlalchemy import Table
from sqlmodel import Session, SQLModel

T = TypeVar("T")
Row = tuple[Any, ...]

BATCH = 1000


def batches(values: Iterable[T]) -> Iterator[list[T]]:
    listed = list(values)
    return (listed[start : start + BATCH] for start in range(0, len(listed), BATCH))


def timestamp(session: Session, moment: datetime) -> datetime | str:
    """A UTC time, in the form that the ORM would store."""
    return moment.strftime("%Y-%m-%d %H:%M:%S.%f") if _is_sqlite(session) else moment


def select_among(session: Session, query: str, values: Iterable[Any]) -> list[Row]:
    """The rows of a query in which `{among}` stands for "is one of these values"."""
    rows: list[Row] = []
    for batch in batches(values):
        if _is_sqlite(session):
            statement, bound = query.format(among=f"IN ({_marks(batch)})"), tuple(batch)
        else:
            statement, bound = query.format(among="= ANY(%b)"), (batch,)
        with session.connection().exec_driver_sql(statement, bound) as result:
            rows += result.cursor.fetchall()
    return rows


def insert(
    session: Session,
    model: type[SQLModel],
    rows: Sequence[Row],
    *,
    columns: Sequence[str] = (),
    replace: bool = False,
) -> None:
    """Without `columns`, rows have all of the table's, in order. A key that is already there
    keeps its row, unless `replace` is set."""
    table = _table(model)
    columns = columns or table.columns.keys()
    names = [f'"{name}"' for name in columns]
    conflict = "DO NOTHING"
    if replace:
        changes = ", ".join(f"{name} = excluded.{name}" for name in names[1:])
        conflict = f"({names[0]}) DO UPDATE SET {changes}"
        # PostgreSQL lets one statement change a row only once.
        rows = list({row[0]: row for row in rows}.values())
    if _is_sqlite(session):
        source = f"VALUES ({_marks(names)})"
    else:
        source = f"SELECT * FROM {_unnested(session, table, columns)}"
    target = f"{table.name} ({', '.join(names)})"
    _execute(session, f"INSERT INTO {target} {source} ON CONFLICT {conflict}", rows)


def update(
    session: Session, model: type[SQLModel], columns: Sequence[str], rows: Sequence[Row]
) -> None:
    """Each row has a value per column, and then its primary key."""
    table = _table(model)
    (key,) = table.primary_key.columns.keys()
    if _is_sqlite(session):
        changes = ", ".join(f'"{name}" = ?' for name in columns) + f' WHERE "{key}" = ?'
    else:
        changes = ", ".join(f'"{name}" = given."{name}"' for name in columns)
        source = _unnested(session, table, [*columns, key])
        changes += f' FROM {source} WHERE {table.name}."{key}" = given."{key}"'
    _execute(session, f"UPDATE {table.name} SET {changes}", rows)


def _unnested(session: Session, table: Table, columns: Sequence[str]) -> str:
    """PostgreSQL takes an array per column several times faster than a statement per row."""
    dialect = session.connection().dialect
    arrays = ", ".join(f"%b::{table.columns[name].type.compile(dialect)}[]" for name in columns)
    names = ", ".join(f'"{name}"' for name in columns)
    return f"unnest({arrays}) AS given ({names})"


def _execute(session: Session, statement: str, rows: Sequence[Row]) -> None:
    if rows:
        bound = rows if _is_sqlite(session) else [tuple(map(list, zip(*rows, strict=True)))]
        session.connection().exec_driver_sql(statement, bound)


def _table(model: type[SQLModel]) -> Table:
    return SQLModel.metadata.tables[str(model.__tablename__)]


def _marks(values: Sequence[Any]) -> str:
    return ",".join("?" * len(values))


def _is_sqlite(session: Session) -> bool:
    return session.connection().dialect.name == "sqlite"
