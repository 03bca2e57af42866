"""How workers share a listing: as chunks in the database."""

from functools import lru_cache

from sqlalchemy import delete
from sqlmodel import Session, col, select

from backscan_models.keys import object_key
from backscan_models.tables import Chunk, Listing
from backscan_tasks.scanning.listing import fetch, forget_missing
from backscan_tasks.scanning.pages import Judged, PageJudge, store
from backscan_tasks.scanning.parts import Page, Part, identify, pack, parts_of, unpack
from backscan_tasks.scope import RunScope


def list_into_chunks(scope: RunScope, listing_id: int) -> None:
    with scope.database.reading() as session:
        listing = session.get_one(Listing, listing_id)
    sink = _ChunkSink(scope, listing)
    if fetch(scope, listing, sink):
        for judged in sink.secrets:
            store(scope, judged)
        forget_missing(scope, listing, sink.seen)


def judge_chunk(scope: RunScope, chunk_id: int) -> None:
    with scope.database.reading() as session:
        chunk = session.get_one(Chunk, chunk_id)
        part = parts_of(session.get_one(Listing, chunk.listing_id))[chunk.part]
    store(scope, _page_judge(scope, part).judge(unpack(chunk.objects)))


def chunk_ids(session: Session, listing_id: int, part: int | None = None) -> list[int]:
    query = select(Chunk.id).where(Chunk.listing_id == listing_id).order_by(col(Chunk.id))
    return list(session.exec(query if part is None else query.where(Chunk.part == part)))


@lru_cache(maxsize=2)
def _page_judge(scope: RunScope, part: Part) -> PageJudge:
    return PageJudge(scope, part)


class _ChunkSink:
    """Secrets are judged here and now, so that their values are never stored."""

    def __init__(self, scope: RunScope, listing: Listing) -> None:
        self._scope = scope
        self._listing_id = listing.id
        self._parts = parts_of(listing)
        self.seen: set[bytes] = set()
        self.secrets: list[Judged] = []

    def reset(self) -> None:
        self.seen, self.secrets = set(), []
        with self._scope.writing() as session:
            session.exec(delete(Chunk).where(col(Chunk.listing_id) == self._listing_id))

    def add(self, part: int, page: Page) -> None:
        scope, resource_type = self._scope, self._parts[part].type
        refs = (ref for ref, _ in identify(resource_type, page))
        self.seen.update(object_key(scope.run.cluster_id, ref) for ref in refs)
        if resource_type.is_secret:
            self.secrets.append(_page_judge(scope, self._parts[part]).judge(page))
            return
        chunk = Chunk(listing_id=self._listing_id, part=part, objects=pack(page))
        # Without the cluster's lock, so that listing need not wait for other kinds' results.
        with scope.database.writing() as session:
            scope.fence(session)
            session.add(chunk)
