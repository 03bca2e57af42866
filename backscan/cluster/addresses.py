"""The API paths that backscan may ask for."""

import re
from urllib.parse import parse_qsl, quote, unquote, urlencode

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
    return f"/{'apis' if resource_type.group else 'api'}/{_escaped(resource_type.api_version, '/')}"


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


def is_valid_name(name: str) -> bool:
    # Escaping cannot save a slash: the server routes by the unescaped path.
    return name not in ("", ".", "..") and "/" not in name and "%" not in name


def readable_target(target: str) -> str:
    """The path and query of a plain read, spelt so that the server sees what was checked."""
    path, _, query = target.partition("?")
    segments = [segment for segment in unquote(path).split("/") if segment]
    if path.startswith("//") or not segments or segments[0] not in _READABLE_ROOTS:
        raise RefusedError("only paths under /api, /apis, /openapi and /version can be read")
    if not all(map(is_valid_name, segments)):
        raise RefusedError("a path with '.', '..' or '%' in it cannot be read")
    parameters = parse_qsl(query, keep_blank_values=True)
    if stream := _stream_of(segments, parameters):
        raise RefusedError(f"a {stream} request is never made")
    path = "".join(f"/{_escaped(segment)}" for segment in segments)
    return f"{path}?{urlencode(parameters, errors='replace')}" if parameters else path


def review_path(target: str) -> str:
    path = "/" + target.strip("/")
    if not _REVIEW.fullmatch(path):
        raise RefusedError("only access and token reviews can be posted")
    return path


def _stream_of(segments: list[str], parameters: list[tuple[str, str]]) -> str:
    if any(key == "watch" and value.lower() not in ("false", "0") for key, value in parameters):
        return "watch"
    below_version = segments[2 if segments[0] == "api" else 3 :]
    if below_version[:1] in (["watch"], ["proxy"]):
        return below_version[0]
    below_name = below_version[4 if below_version[:1] == ["namespaces"] else 2 :]
    return next((segment for segment in below_name if segment in _STREAMS), "")


def _segment(name: str) -> str:
    if not is_valid_name(name):
        raise NotFoundError("no name is empty, '.' or '..', or has '/' or '%' in it")
    return _escaped(name)


def _escaped(text: str, safe: str = "") -> str:
    return quote(text, safe=safe, errors="replace")
