"""Lets a plan read what its run has already listed."""

from collections.abc import Iterator
from typing import Any

import msgspec

from backscan.cluster.catalog import Catalog, ResourceType
from backscan.cluster.pages import Page
from backscan.cluster.protocol import Cluster
from backscan.cluster.shapes import Shape
from backscan.objects import Json, ref_of
from backscan_models.db.connection import Database
from backscan_models.runs import records as runs
from backscan_tasks.scanning.chunks import Chunks
from backscan_tasks.scanning.parts import parts_of


class ListedCluster:
    """A run's cluster, with the kinds that the run has listed answered from their chunks."""

    def __init__(self, cluster: Cluster, database: Database, run_id: int, chunks: Chunks) -> None:
        self._cluster, self._database, self._chunks = cluster, database, chunks
        with database.reading() as session:
            self._ids = {
                (part.type, listing.namespace): [
                    id
                    for id, place in chunks.of(session, listing.id).items()
                    if place.part == index
                ]
                for listing in runs.listings_of(session, run_id)
                for index, part in enumerate(parts_of(listing))
                if listing.objects is not None and listing.names is None and not part.type.is_secret
            }

    def pages(self, resource_type: ResourceType, namespace: str = "") -> Iterator[Page]:
        if (resource_type, namespace) not in self._ids:
            yield from self._cluster.pages(resource_type, namespace)
        for id in self._ids.get((resource_type, namespace), ()):
            with self._database.reading() as session:
                page = self._chunks.page(session, id)
            yield page

    def objects(self, resource_type: ResourceType, namespace: str = "") -> list[Json]:
        if (resource_type, namespace) not in self._ids:
            return self._cluster.objects(resource_type, namespace)
        pages = self.pages(resource_type, namespace)
        return sorted((msgspec.json.decode(raw) for page in pages for raw in page), key=ref_of)

    def catalog(self) -> Catalog:
        return self._cluster.catalog()

    def get(
        self, resource_type: ResourceType, namespace: str, name: str, subresource: str = ""
    ) -> Json | None:
        return self._cluster.get(resource_type, namespace, name, subresource)

    def read(self, path: str) -> Any:
        return self._cluster.read(path)

    def review(self, path: str, body: Json) -> Json:
        return self._cluster.review(path, body)

    def shape(self, resource_type: ResourceType) -> Shape | None:
        return self._cluster.shape(resource_type)
