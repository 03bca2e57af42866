"""What every page starts from."""

from functools import cached_property
from http import HTTPStatus
from typing import Any

from starlette.exceptions import HTTPException

from backscan_models.db.connection import Session
from backscan_models.queries.names import knows_namespace, knows_policy
from backscan_models.queries.trust import ClusterSummary

Context = dict[str, Any]


class Visit:
    def __init__(self, session: Session, clusters: dict[str, ClusterSummary]) -> None:
        self.session = session
        self.clusters = clusters

    @cached_property
    def names_by_id(self) -> dict[int, str]:
        return {each.id: each.name for each in self.clusters.values() if each.id}

    def chosen(self, name: str) -> list[ClusterSummary]:
        """All, if none is named. A mistyped name must not read as a cluster with no findings."""
        if name and name not in self.clusters:
            raise missing(f"No cluster is named {name!r}.")
        return [self.clusters[name]] if name else list(self.clusters.values())

    def ids(self, name: str) -> list[int]:
        return [each.id for each in self.chosen(name) if each.id]

    def check_filters(self, cluster: str, namespace: str, policy: str = "") -> None:
        """Nor must a mistyped namespace or policy."""
        if namespace and not knows_namespace(self.session, self.ids(cluster), namespace):
            raise missing(f"Nothing is stored about a namespace named {namespace!r}.")
        if policy and not knows_policy(self.session, policy):
            raise missing(f"No policy named {policy!r} has run.")

    def id_of(self, name: str) -> int:
        if not (ids := self.ids(name)):
            raise missing(f"The cluster {name!r} has never been scanned.")
        return ids[0]


def missing(advice: str) -> HTTPException:
    return HTTPException(HTTPStatus.NOT_FOUND, advice)
