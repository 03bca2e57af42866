"""Answers GET requests for API paths from a cluster's objects, as an API server would."""

from typing import Any

from backscan.cluster.api_paths import ApiPath, parse_api_path
from backscan.cluster.catalog import Catalog
from backscan.cluster.files.query_selectors import compile_query_selectors
from backscan.cluster.protocol import Cluster
from backscan.errors import NotFoundError, RefusedError
from backscan.objects import Json

_NOT_FOUND = "the server could not find the requested resource"


def answer(cluster: Cluster, text: str) -> Any:
    path = parse_api_path(text)
    if path.segments[0] not in ("api", "apis"):
        raise RefusedError("only a live cluster can answer that path")
    catalog = cluster.catalog()
    if not path.plural:
        return _discovery(catalog, path)
    resource_type = catalog.for_plural(path.api_version, path.plural)
    # A kind that the files do not know must not read as "there are none".
    if resource_type is None or (path.namespace and not resource_type.namespaced):
        raise NotFoundError(_NOT_FOUND)
    if not path.name:
        return _listing(path, resource_type.kind, cluster.objects(resource_type, path.namespace))
    found = cluster.get(resource_type, path.namespace, path.name, path.subresource)
    if found is None:
        raise NotFoundError(f'{resource_type} "{path.name}" not found')
    return found


def _listing(path: ApiPath, kind: str, objects: list[Json]) -> Json:
    query = dict(reversed(path.query))
    selects = compile_query_selectors(
        query.get("labelSelector", ""), query.get("fieldSelector", "")
    )
    items = list(filter(selects, objects))
    start = _count(query, "continue")
    end = start + (_count(query, "limit") or len(items))
    more = {"continue": str(end), "remainingItemCount": len(items) - end}
    return {
        "apiVersion": path.api_version,
        "kind": f"{kind}List",
        "metadata": more if end < len(items) else {},
        "items": items[start:end],
    }


def _count(query: dict[str, str], name: str) -> int:
    try:
        return max(int(query.get(name) or 0), 0)
    except ValueError:
        raise RefusedError(f"{name} must be a number") from None


def _discovery(catalog: Catalog, path: ApiPath) -> Json:
    if path.version:
        return _resource_list(catalog, path.api_version)
    if path.segments == ("api",):
        return {"kind": "APIVersions", "versions": ["v1"]}
    if path.group:
        return {"apiVersion": "v1", "kind": "APIGroup"} | _group(catalog, path.group)
    names = dict.fromkeys(each.group for each in catalog.types if each.group)
    groups = [_group(catalog, name) for name in names]
    return {"apiVersion": "v1", "kind": "APIGroupList", "groups": groups}


def _group(catalog: Catalog, name: str) -> Json:
    served = {each.version: each.api_version for each in catalog.types if each.group == name}
    versions = [{"groupVersion": full, "version": version} for version, full in served.items()]
    if not versions:
        raise NotFoundError(_NOT_FOUND)
    return {"name": name, "versions": versions, "preferredVersion": versions[0]}


def _resource_list(catalog: Catalog, api_version: str) -> Json:
    resources = [
        {"name": each.plural, "kind": each.kind, "namespaced": each.namespaced}
        for each in catalog.types
        if each.api_version == api_version
    ]
    if not resources:
        raise NotFoundError(_NOT_FOUND)
    head = {"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": api_version}
    return {**head, "resources": resources}
