"""One page of a long list."""

from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from sqlalchemy import Select
from sqlmodel import Session

PAGE_SIZE = 50

T = TypeVar("T")


class Page(NamedTuple, Generic[T]):
    rows: Sequence[T]
    number: int
    has_next: bool


def page_of(
    session: Session, query: Select[*tuple[Any, ...]], number: int, size: int = PAGE_SIZE
) -> Page[Any]:
    """`query` must have a total order. Nothing is counted, as that would read every row."""
    rows = session.connection().execute(query.limit(size + 1).offset((number - 1) * size)).all()
    return Page(rows[:size], number, len(rows) > size)
