"""Reads the API server's aggregated discovery documents."""

from collections.abc import Iterable

from backscan.cluster.catalog import Catalog, ResourceType
from backscan.errors import ClusterError
from backscan.objects import Json, dig

DISCOVERY_PATHS = ("/api", "/apis")
DISCOVERY_FORMATS = ",".join(
    [
        *(
            f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList"
            for version in ("v2", "v2beta1")
        ),
        "application/json",
    ]
)


def catalog_of(documents: Iterable[Json]) -> Catalog:
    """The server lists a group's versions with the preferred one first, as a Catalog needs."""
    types: list[ResourceType] = []
    stale_groups = []
    for document in documents:
        if dig(document, "kind") != "APIGroupDiscoveryList":
            raise ClusterError(
                "the server does not offer aggregated discovery; use Kubernetes 1.27 or later"
            )
        for group in document.get("items") or ():
            name = dig(group, "metadata", "name") or ""
            for version in group.get("versions") or ():
                if version.get("freshness") == "Stale":
                    stale_groups.append(name)
                # An entry without a kind only holds subresources.
                types.extend(
                    _resource_type(name, version["version"], resource)
                    for resource in version.get("resources") or ()
                    if dig(resource, "responseKind", "kind")
                )
    return Catalog(types, is_live=True, stale_groups=stale_groups)


def _resource_type(group: str, version: str, resource: Json) -> ResourceType:
    return ResourceType(
        group=group,
        version=version,
        kind=resource["responseKind"]["kind"],
        plural=resource["resource"],
        namespaced=resource["scope"] == "Namespaced",
        subresources=tuple(each["subresource"] for each in resource.get("subresources") or ()),
        listable={"list", "watch"} <= set(resource.get("verbs") or ()),
    )
