"""What every page starts from."""

from collections.abc import Sequence
from functools import cached_property
from http import HTTPStatus
from typing import Any

from starlette.exceptions import HTTPException

from backscan_models.db.connection import Session
from backscan_models.queries.limits import Limits, confine
from backscan_models.queries.names import has_owners, knows_namespace, knows_owner, knows_policy
from backscan_models.queries.trust import ClusterSummary, cluster_summaries

Context = dict[str, Any]


class Visit:
    """Pages read only through its session, which shows nothing outside the token's limits."""

    def __init__(self, session: Session, configured: Sequence[str], limits: Limits | None) -> None:
        if limits:
            confine(session, limits)
            configured = [name for name in configured if name in (limits.clusters or ())]
        self.session, self.limits = session, limits
        self.has_whole_clusters = not limits or limits.has_whole_clusters
        self.clusters = cluster_summaries(session, configured, has_tallies=self.has_whole_clusters)
        self.has_owners = has_owners(session)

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

    def check_filters(
        self, cluster: str, namespace: str, policy: str = "", owner: str = ""
    ) -> None:
        """Nor must a mistyped namespace, policy or owner."""
        if owner and not knows_owner(self.session, owner):
            raise missing(f"No object has the owner {owner!r}.")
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
