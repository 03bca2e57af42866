"""All that evaluation may ask of a cluster. None of it writes."""

from collections.abc import Iterator
from typing import Any, Protocol

from backscan.cluster.catalog import Catalog, ResourceType
from backscan.cluster.shapes import Shape
from backscan.objects import Json


class Cluster(Protocol):
    """Objects come with apiVersion and kind, and without managedFields. Failures are
    `ClusterError`s."""

    def catalog(self) -> Catalog: ...

    def pages(self, resource_type: ResourceType, namespace: str = "") -> Iterator[list[bytes]]:
        """Each object at exactly that version, as one JSON text, a few hundred at a time."""

    def objects(self, resource_type: ResourceType, namespace: str = "") -> list[Json]:
        """Each object of that kind, sorted by namespace and name."""

    def get(
        self, resource_type: ResourceType, namespace: str, name: str, subresource: str = ""
    ) -> Json | None: ...

    def read(self, path: str) -> Any:
        """The answer to a GET of an API path, which may have a query."""

    def review(self, path: str, body: Json) -> Json:
        """The answer to a POST of an access or token review. Any other POST is refused."""

    def shape(self, resource_type: ResourceType) -> Shape | None:
        """How the kind's lists merge, if that is known."""
