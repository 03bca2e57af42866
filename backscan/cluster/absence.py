"""Evidence that a kind is not served. For a moment after a restart, discovery lacks the CRDs."""

from collections.abc import Collection

import msgspec

from backscan.cluster.catalog import Catalog, ResourceType
from backscan.cluster.protocol import Cluster
from backscan.errors import ClusterError
from backscan.objects import dig

# A group and a kind.
GroupKind = tuple[str, str]

_DEFINITIONS = ResourceType(
    "apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", False
)
_API_SERVICES = ResourceType("apiregistration.k8s.io", "v1", "APIService", "apiservices", False)


def with_undiscovered_groups(cluster: Cluster, catalog: Catalog) -> Catalog:
    """Counts a group as stale if it is registered at a version that discovery does not show."""
    if not catalog.is_live:
        return catalog
    try:
        services = cluster.objects(_API_SERVICES)
    except ClusterError:
        return catalog
    shown = {(each.group, each.version) for each in catalog.types}
    registered = {(dig(e, "spec", "group") or "", dig(e, "spec", "version")) for e in services}
    stale = catalog.stale_groups | {group for group, _ in registered - shown}
    return Catalog(catalog.types, is_live=True, stale_groups=stale)


def doubts_about(
    kinds: Collection[GroupKind], cluster: Cluster, catalog: Catalog
) -> dict[GroupKind, str]:
    """Of kinds that were once there, those that discovery lacks although they may not be gone."""
    missing = set(kinds) - {(each.group, each.kind) for each in catalog.types}
    if not (missing and catalog.is_live):
        return {}
    stale = with_undiscovered_groups(cluster, catalog).stale_groups
    doubts = {each: "its API group does not answer" for each in missing if each[0] in stale}
    try:
        defined = _defined_kinds(cluster) if missing - doubts.keys() else set()
        doubts |= dict.fromkeys(missing & defined, "its CustomResourceDefinition is still there")
    except ClusterError as error:
        doubts = dict.fromkeys(missing, f"it cannot be told whether it is gone: {error}") | doubts
    return {
        (group, kind): f"the server does not show the kind {kind}.{group}, and {reason}"
        for (group, kind), reason in doubts.items()
    }


def _defined_kinds(cluster: Cluster) -> set[GroupKind]:
    specs = (
        msgspec.json.decode(raw)["spec"] for page in cluster.pages(_DEFINITIONS) for raw in page
    )
    return {
        (spec["group"], spec["names"]["kind"])
        for spec in specs
        if any(version["served"] for version in spec["versions"])
    }
