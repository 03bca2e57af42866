"""The kinds that a cluster serves."""

from collections.abc import Iterable
from dataclasses import dataclass

from backscan.objects import api_group


@dataclass(frozen=True, slots=True)
class ResourceType:
    """One kind at one version."""

    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool
    subresources: tuple[str, ...] = ()
    # It has both the list and the watch verb, which is what Kyverno asks of a scanned kind.
    listable: bool = True

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def is_secret(self) -> bool:
        return self.kind == "Secret" and not self.group

    @property
    def is_scannable(self) -> bool:
        is_event = self.kind == "Event" and self.group in ("", "events.k8s.io")
        return self.listable and not is_event

    def __str__(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural


NAMESPACES = ResourceType("", "v1", "Namespace", "namespaces", namespaced=False)


class Catalog:
    """Resource types, each kind's preferred version first.

    `stale_groups` are API groups whose kinds are unknown because their server did not answer.
    `is_live` is true where every version of a kind shows the same objects; in files an object
    has one version only, and any kind counts as served.
    """

    def __init__(
        self, types: Iterable[ResourceType], *, is_live: bool, stale_groups: Iterable[str] = ()
    ) -> None:
        self.types = tuple(types)
        self.is_live = is_live
        self.stale_groups = frozenset(stale_groups)
        self._by_kind = {(each.api_version, each.kind): each for each in self.types}
        self._by_plural = {(each.api_version, each.plural): each for each in self.types}

    @property
    def gaps(self) -> list[str]:
        return [unanswered_group(group) for group in sorted(self.stale_groups)]

    def for_kind(self, api_version: str, kind: str) -> ResourceType | None:
        return self._by_kind.get((api_version, kind))

    def for_plural(self, api_version: str, plural: str) -> ResourceType | None:
        """In files, a kind's objects answer to every version of their group."""
        found = self._by_plural.get((api_version, plural))
        if found or self.is_live:
            return found
        wanted = api_group(api_version), plural
        return next((each for each in self.types if (each.group, each.plural) == wanted), None)


def unanswered_group(group: str) -> str:
    return f"the API group {group} does not answer, so its kinds are unknown"
