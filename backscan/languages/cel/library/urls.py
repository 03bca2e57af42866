"""Kubernetes' library of URLs, which accepts an absolute URL or an absolute path."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote_plus, unquote_to_bytes

from backscan.errors import EvaluationError
from backscan.languages.cel.functions import Library
from backscan.languages.cel.values import Opaque

library = Library()

_PARTS = re.compile(
    r"(?:([A-Za-z][A-Za-z0-9+.-]*+):)?(?://([^/?#]*+))?([^?#]*+)(?:\?([^#]*+))?(?:#(.*))?",
    re.DOTALL,
)
_USER = re.compile(r"[\w.:~!$&'()*+,;=%@-]*", re.ASCII)
_HOST = re.compile(
    r"\[[0-9a-fA-F.]*+:[0-9a-fA-F.:]*+(?:%25[\w.~-]+)?\](?::[0-9]*)?"
    r"|(?!.*:[0-9]*+[^:0-9][^:]*+$)(?:[\w.:~!$&'()*+,;=<>\"\]-]|[^\0-\x7f]|%25|%[89a-fA-F].)*+",
    re.ASCII,
)
_CONTROL = re.compile(r"[\0-\x1f\x7f]")
_BAD_ESCAPE = re.compile(r"%(?![0-9a-fA-F]{2})")
_ESCAPED_PATH = re.compile(r"[\w.~!$&'()*+,;=:@\[\]%/-]*", re.ASCII)


@dataclass(frozen=True, slots=True)
class _Url(Opaque):
    type_name = "kubernetes.URL"
    scheme: str
    user: str
    host: str
    path: str
    query: str
    fragment: str


@library.parser("url", "isURL")
def _parse(text: str) -> _Url:
    if problem := uri_problem(text):
        raise EvaluationError(f"URL parse error during conversion from string: {problem}")
    scheme, authority, path, query, fragment = _PARTS.findall(text)[0]
    user, _, host = authority.rpartition("@")
    return _Url(scheme.lower(), user, host.replace("%25", "%"), path, query, fragment)


def uri_problem(text: str) -> str:
    """Why the text could not be the target of a request, in which `#` is nothing special."""
    scheme, authority, path, _, _ = _PARTS.findall(text)[0]
    user, _, host = authority.rpartition("@")
    rest = text.partition("?")[0]
    if not text:
        problem = "empty url"
    elif _CONTROL.search(text):
        problem = "net/url: invalid control character in URL"
    elif not scheme and not text.startswith("/") and text != "*":
        problem = "invalid URI for request"
    elif scheme and not rest[len(scheme) + 1 :].startswith("/"):
        return ""
    elif _BAD_ESCAPE.search(rest):
        problem = "invalid URL escape"
    elif scheme and not (_USER.fullmatch(user) and _HOST.fullmatch(host)):
        problem = "invalid host"
    elif scheme and authority and not path and "#" in rest:
        problem = 'invalid character "#" in host name'
    else:
        return ""
    return f'parse "{text}": {problem}'


def _name_and_port(url: _Url) -> tuple[str, str]:
    name, colon, port = url.host.rpartition(":")
    if not colon or port.strip("0123456789"):
        name, port = url.host, ""
    return name[1:-1] if name.startswith("[") and name.endswith("]") else name, port


@library.method("getEscapedPath", _Url, cost=lambda url: len(url.path))
def _escaped_path(url: _Url) -> str:
    if url.scheme and not url.path.startswith("/"):
        return ""
    if _ESCAPED_PATH.fullmatch(url.path):
        return url.path
    return quote(unquote_to_bytes(url.path), safe="$&+,/:;=@")


@library.method("getQuery", _Url, cost=lambda url: len(url.query))
def _query(url: _Url) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for pair in url.query.split("&"):
        if pair and ";" not in pair and not _BAD_ESCAPE.search(pair):
            key, _, value = pair.partition("=")
            values.setdefault(unquote_plus(key), []).append(unquote_plus(value))
    return values


library.method("getScheme", _Url)(lambda url: url.scheme)
library.method("getHost", _Url)(lambda url: url.host)
library.method("getHostname", _Url)(lambda url: _name_and_port(url)[0])
library.method("getPort", _Url)(lambda url: _name_and_port(url)[1])
