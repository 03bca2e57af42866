"""What every page starts from."""

from functools import cached_property
from http import HTTPStatus
from typing import Any

from sqlmodel import Session
from starlette.exceptions import HTTPException

from backscan_models.browsing.trust import ClusterSummary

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

    def id_of(self, name: str) -> int:
        if not (ids := self.ids(name)):
            raise missing(f"The cluster {name!r} has never been scanned.")
        return ids[0]


def missing(advice: str) -> HTTPException:
    return HTTPException(HTTPStatus.NOT_FOUND, advice)
