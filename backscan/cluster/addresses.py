"""The API paths that backscan may ask for."""

import re
from urllib.parse import quote

from backscan.cluster.api_paths import ApiPath, is_segment, parse_api_path
from backscan.cluster.catalog import ResourceType
from backscan.errors import NotFoundError, RefusedError

_READABLE_ROOTS = ("api", "apis", "openapi", "version")
# These run commands, reach beyond the API server, or never end.
_STREAMS = frozenset(
    ["attach", "console", "exec", "log", "portforward", "proxy", "usbredir", "vnc", "vsock"]
)
_REVIEW = re.compile(
    r"/apis/authorization\.k8s\.io/v1/(subjectaccess|selfsubjectaccess|selfsubjectrules"
    r"|namespaces/[a-z0-9-]+/localsubjectaccess)reviews"
    r"|/apis/authentication\.k8s\.io/v1/(token|selfsubject)reviews"
)


def group_path(resource_type: ResourceType) -> str:
    root = f"/apis/{_segment(resource_type.group)}" if resource_type.group else "/api"
    return f"{root}/{_segment(resource_type.version)}"


def collection_path(resource_type: ResourceType, namespace: str) -> str:
    scope = f"/namespaces/{_segment(namespace)}" if namespace and resource_type.namespaced else ""
    return f"{group_path(resource_type)}{scope}/{_segment(resource_type.plural)}"


def object_path(resource_type: ResourceType, namespace: str, name: str, subresource: str) -> str:
    """Raises NotFoundError for a name that no object can have."""
    if subresource in _STREAMS:
        raise RefusedError(f"the {subresource} subresource is never used")
    if resource_type.namespaced and not namespace:
        raise NotFoundError(f"every {resource_type.kind} is in a namespace")
    path = f"{collection_path(resource_type, namespace)}/{_segment(name)}"
    return f"{path}/{_segment(subresource)}" if subresource else path


def readable_target(target: str) -> str:
    """The path and query of a plain read, spelt so that the server sees what was checked."""
    path = parse_api_path(target)
    if path.segments[0] not in _READABLE_ROOTS:
        raise RefusedError("only paths under /api, /apis, /openapi and /version can be read")
    if stream := _stream_of(path):
        raise RefusedError(f"{stream} requests are never made")
    return str(path)


def review_path(target: str) -> str:
    path = str(parse_api_path(target))
    if not _REVIEW.fullmatch(path):
        raise RefusedError("only access and token reviews can be posted")
    return path


def _stream_of(path: ApiPath) -> str:
    if any(key == "watch" and value.lower() not in ("false", "0") for key, value in path.query):
        return "watch"
    if path.plural in ("watch", "proxy"):
        return path.plural
    return path.subresource if path.subresource in _STREAMS else ""


def _segment(name: str) -> str:
    # Escaping cannot save a slash: the server routes by the unescaped path.
    if not is_segment(name):
        raise NotFoundError("no object can have that name")
    return quote(name, safe="")
