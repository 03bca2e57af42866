"""Tells which namespaces' labels have changed. An event does not say what was there before."""

from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from backscan.cluster.catalog import NAMESPACES
from backscan.digests import digest_of
from backscan.errors import ListingExpiredError
from backscan.objects import labels_of

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster


class NamespaceLabels(Struct, frozen=True):
    resource_version: str = ""
    # A digest by name.
    labels: dict[str, str] = {}

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "NamespaceLabels":
        return msgspec.convert(stored, cls)

    @classmethod
    def listed(cls, cluster: "LiveCluster") -> "NamespaceLabels":
        versions: list[str] = []
        pages = cluster.pages(NAMESPACES, on_version=versions.append)
        labels = dict(_name_and_digest(text) for page in pages for text in page)
        return cls(versions[0], labels)

    def caught_up(self, cluster: "LiveCluster") -> tuple["NamespaceLabels", set[str]]:
        """The present state, and the namespaces whose objects may have seen other labels."""
        if not self.resource_version:
            return self.listed(cluster), set()
        try:
            changes = cluster.changes_since(NAMESPACES, "", self.resource_version)
        except ListingExpiredError:
            present = self.listed(cluster)
            return present, {n for n, e in present.labels.items() if self.labels.get(n) != e}
        labels, relabelled = dict(self.labels), set()
        for (_, name), texts in changes.objects.items():
            earlier = labels.pop(name, None)
            if texts:
                _, labels[name] = _name_and_digest(texts[-1])
                if labels[name] != earlier and (earlier or texts[1:]):
                    relabelled.add(name)
        return NamespaceLabels(changes.resource_version, labels), relabelled


def _name_and_digest(text: bytes) -> tuple[str, str]:
    namespace = msgspec.json.decode(text)
    return namespace["metadata"]["name"], digest_of(dict(labels_of(namespace)))[:16]
