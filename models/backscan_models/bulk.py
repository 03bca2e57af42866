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
            statement, bound = query.format(among=f"IN ({_marks(session, batch)})"), tuple(batch)
        else:
            statement, bound = query.format(among="= ANY(%s)"), (batch,)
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
    names = [f'"{name}"' for name in columns or table.columns.keys()]
    conflict = "DO NOTHING"
    if replace:
        changes = ", ".join(f"{name} = excluded.{name}" for name in names[1:])
        conflict = f"({names[0]}) DO UPDATE SET {changes}"
    values = f"({', '.join(names)}) VALUES ({_marks(session, names)})"
    _execute(session, f"INSERT INTO {table.name} {values} ON CONFLICT {conflict}", rows)


def update(
    session: Session, model: type[SQLModel], columns: Sequence[str], rows: Sequence[Row]
) -> None:
    """Each row has a value per column, and then its primary key."""
    table, mark = _table(model), _marks(session, [None])
    (key,) = table.primary_key.columns.keys()
    changes = ", ".join(f'"{name}" = {mark}' for name in columns)
    _execute(session, f'UPDATE {table.name} SET {changes} WHERE "{key}" = {mark}', rows)


def _execute(session: Session, statement: str, rows: Sequence[Row]) -> None:
    if rows:
        session.connection().exec_driver_sql(statement, rows)


def _table(model: type[SQLModel]) -> Table:
    return SQLModel.metadata.tables[str(model.__tablename__)]


def _marks(session: Session, values: Sequence[Any]) -> str:
    return ",".join(["?" if _is_sqlite(session) else "%s"] * len(values))


def _is_sqlite(session: Session) -> bool:
    return session.connection().dialect.name == "sqlite"
