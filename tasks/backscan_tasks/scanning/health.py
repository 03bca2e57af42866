"""Assesses the health of a run's objects."""

from functools import cache

from backscan.cluster.catalog import Catalog
from backscan.cluster.protocol import Cluster
from backscan.errors import ForbiddenError
from backscan.health.checks import HealthChecks
from backscan.health.status import Health
from backscan.objects import Json


class HealthAssessor:
    """On a real cluster a failed Pod also fails its StatefulSet or ReplicaSet."""

    def __init__(self, checks: HealthChecks, catalog: Catalog, cluster: Cluster) -> None:
        self._pods = catalog.for_kind("v1", "Pod") if catalog.is_live else None
        self._checks = checks
        self._cluster = cluster
        self._pods_in = cache(self._list_pods)

    def assess(self, resource: Json) -> Health:
        return self._checks.assess(resource, pods_in=self._pods_in)

    def _list_pods(self, namespace: str) -> list[Json]:
        try:
            return self._cluster.objects(self._pods, namespace) if self._pods else []
        except ForbiddenError:
            return []
