"""Where a listing's pages wait to be judged: in the database for workers, else in a spool."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import zstandard
from sqlalchemy import delete
from sqlmodel import Session, col, select

from backscan.cluster.pages import FilePage, Page
from backscan.spool import Spool
from backscan_models.tables import Chunk
from backscan_tasks.runs.writer import RunWriter

# No JSON text holds this byte.
_SEPARATOR = b"\0"


def pack(page: Page) -> bytes:
    return zstandard.compress(_SEPARATOR.join(page), 1)


class Place(NamedTuple):
    listing_id: int
    part: int


class Chunks(Protocol):
    def add(self, place: Place, page: Page) -> None: ...

    def clear(self, listing_id: int) -> None: ...

    def of(self, session: Session, listing_id: int) -> dict[int, Place]:
        """By id, in the order of the listing."""

    def place(self, session: Session, chunk_id: int) -> Place: ...

    def page(self, session: Session, chunk_id: int) -> Page: ...


class DatabaseChunks:
    def __init__(self, writer: RunWriter) -> None:
        self._writer = writer

    def add(self, place: Place, page: Page) -> None:
        chunk = Chunk(listing_id=place.listing_id, part=place.part, objects=pack(page))
        # Listing need not wait for other kinds' results to be written.
        with self._writer.transaction(locks_cluster=False) as session:
            session.add(chunk)

    def clear(self, listing_id: int) -> None:
        with self._writer.transaction() as session:
            session.exec(delete(Chunk).where(col(Chunk.listing_id) == listing_id))

    def of(self, session: Session, listing_id: int) -> dict[int, Place]:
        query = select(Chunk.id, Chunk.part).where(Chunk.listing_id == listing_id)
        return {id: Place(listing_id, part) for id, part in sorted(session.exec(query))}

    def place(self, session: Session, chunk_id: int) -> Place:
        query = select(Chunk.listing_id, Chunk.part).where(Chunk.id == chunk_id)
        return Place(*session.exec(query).one())

    def page(self, session: Session, chunk_id: int) -> Page:
        return zstandard.decompress(session.get_one(Chunk, chunk_id).objects).split(_SEPARATOR)


class LocalChunks:
    def __init__(self) -> None:
        self._kept: dict[int, tuple[Place, Callable[[], Page]]] = {}
        self._spool = Spool()
        self._last_id = 0

    def add(self, place: Place, page: Page) -> None:
        self._last_id += 1
        if isinstance(page, FilePage):
            self._kept[self._last_id] = place, page.read_again
        else:
            spooled = self._spool.keep(_SEPARATOR.join(page))
            self._kept[self._last_id] = place, lambda: spooled().split(_SEPARATOR)

    def clear(self, listing_id: int) -> None:
        self._kept = {id: e for id, e in self._kept.items() if e[0].listing_id != listing_id}

    def of(self, session: Session, listing_id: int) -> dict[int, Place]:
        return {id: place for id, (place, _) in self._kept.items() if place[0] == listing_id}

    def place(self, session: Session, chunk_id: int) -> Place:
        return self._kept[chunk_id][0]

    def page(self, session: Session, chunk_id: int) -> Page:
        return self._kept[chunk_id][1]()
