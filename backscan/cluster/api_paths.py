"""Paths of the Kubernetes API, taken apart so that what is checked is what is sent."""

from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlencode

from backscan.errors import RefusedError

_NAMESPACE_SUBRESOURCES = ("status", "finalize")


class ApiPath(NamedTuple):
    """`plural` is empty for discovery, and for paths outside the API, such as /version."""

    segments: tuple[str, ...]
    query: tuple[tuple[str, str], ...]
    group: str = ""
    version: str = ""
    namespace: str = ""
    plural: str = ""
    name: str = ""
    subresource: str = ""

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    def __str__(self) -> str:
        path = "/" + "/".join(quote(each, safe=":@") for each in self.segments)
        return f"{path}?{urlencode(self.query)}" if self.query else path


def is_segment(text: str) -> bool:
    """Whether the text names one thing, as opposed to leading somewhere else."""
    return (
        text not in ("", ".", "..") and "/" not in text and "%" not in text and text.isprintable()
    )


def parse_api_path(text: str) -> ApiPath:
    """Raises RefusedError."""
    path, _, query = text.partition("#")[0].partition("?")
    segments = [unquote(each) for each in path.removeprefix("/").rstrip("/").split("/")]
    size = {"api": 2, "apis": 3}.get(segments[0], len(segments))
    prefix, rest = segments[:size], segments[size:]
    if rest[:2] == ["namespaces", ""]:
        # A cluster-scoped object's empty namespace, written into a path, means every namespace.
        rest = rest[2:]
    if not all(map(is_segment, prefix + rest)) or not query.isprintable():
        raise RefusedError("it is not a plain API path, such as /api/v1/namespaces/shop/pods")
    parsed = ApiPath((*prefix, *rest), tuple(parse_qsl(query, keep_blank_values=True)))
    if segments[0] not in ("api", "apis"):
        return parsed
    group, version, *_ = [*prefix[1:], "", ""] if prefix[0] == "apis" else ["", *prefix[1:], ""]
    namespace = ""
    if len(rest) > 2 and rest[0] == "namespaces" and rest[2] not in _NAMESPACE_SUBRESOURCES:
        namespace, rest = rest[1], rest[2:]
    plural, name, subresource, *_ = [*rest, "", "", ""]
    return ApiPath(*parsed[:2], group, version, namespace, plural, name, subresource)
