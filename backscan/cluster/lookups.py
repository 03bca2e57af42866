"""What a rule may read besides its own object. Each answer is fetched once and kept."""

from collections.abc import Collection, Mapping
from typing import Any

from backscan.cluster.catalog import Catalog, ResourceType
from backscan.cluster.protocol import Cluster
from backscan.objects import Json


class Lookups:
    """One run's view of a cluster. Answers are shared: never modify them.

    Rules must ask every time and keep nothing between objects, because the counters tell the
    scan which verdicts depend on other objects and which may quote a Secret.

    A look-up that cannot be answered raises EvaluationError, and a forbidden one is also added
    to `gaps`. Only ClusterUnavailableError passes through. `home` is the namespace of a
    namespaced policy, which can read nothing else; it is empty for a cluster-wide one.
    """

    def __init__(
        self,
        cluster: Cluster,
        *,
        global_entries: Mapping[str, Json] | None = None,
        allowed_hosts: Collection[str] = (),
    ) -> None:
        self.cluster = cluster
        self.reads = 0
        self.secret_reads = 0
        self.gaps: set[str] = set()

    def masking(self, stand_in: str) -> "Lookups":
        """The same answers, with `stand_in` in place of every value of a Secret."""
        raise NotImplementedError

    def catalog(self) -> Catalog:
        raise NotImplementedError

    def namespace(self, name: str) -> Json | None:
        raise NotImplementedError

    def namespace_labels(self, name: str) -> Mapping[str, str]:
        raise NotImplementedError

    def get(
        self, resource_type: ResourceType, namespace: str, name: str, *, home: str
    ) -> Json | None:
        raise NotImplementedError

    def objects(self, resource_type: ResourceType, namespace: str, *, home: str) -> list[Json]:
        raise NotImplementedError

    def api_call(self, path: str, *, home: str, method: str = "GET", body: Any = None) -> Any:
        raise NotImplementedError

    def global_entry(self, name: str, projection: str = "", *, home: str) -> Any:
        raise NotImplementedError

    def service_call(
        self,
        url: str,
        *,
        home: str,
        method: str = "GET",
        body: Any = None,
        headers: Mapping[str, str] | None = None,
        ca_bundle: str = "",
    ) -> Any:
        raise NotImplementedError
