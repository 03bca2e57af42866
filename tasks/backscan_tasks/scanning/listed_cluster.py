"""Lets a plan read what its run has already listed."""

from collections.abc import Iterator
from typing import Any

import msgspec

from backscan.cluster.catalog import ResourceType
from backscan.objects import Json, ref_of
from backscan_models import runs
from backscan_models.tables import Chunk
from backscan_tasks.scanning.chunks import chunk_ids
from backscan_tasks.scanning.parts import Page, parts_of, unpack
from backscan_tasks.scope import RunScope


class ListedCluster:
    """A run's cluster, with the kinds that the run has listed answered from their chunks."""

    def __init__(self, scope: RunScope) -> None:
        self._scope = scope
        with scope.database.reading() as session:
            self._chunks = {
                (part.type, listing.namespace): chunk_ids(session, listing.id, index)
                for listing in runs.listings_of(session, scope.run.id)
                for index, part in enumerate(parts_of(listing))
                if listing.objects is not None and not part.type.is_secret
            }

    def __getattr__(self, name: str) -> Any:
        return getattr(self._scope.cluster, name)

    def pages(self, resource_type: ResourceType, namespace: str = "") -> Iterator[Page]:
        if (resource_type, namespace) not in self._chunks:
            yield from self._scope.cluster.pages(resource_type, namespace)
        for id in self._chunks.get((resource_type, namespace), ()):
            with self._scope.database.reading() as session:
                packed = session.get_one(Chunk, id).objects
            yield unpack(packed)

    def objects(self, resource_type: ResourceType, namespace: str = "") -> list[Json]:
        pages = self.pages(resource_type, namespace)
        return sorted((msgspec.json.decode(raw) for page in pages for raw in page), key=ref_of)
