"""Which certificates to trust and which proxy to use, decided as kubectl and Kyverno do."""

import ipaddress
import os
import ssl
from contextlib import suppress
from urllib.parse import unquote

import urllib3
from urllib3.util import Url, make_headers, parse_url

from backscan.errors import InputError
from backscan.values.hosts import is_loopback

PORTS = {"http": 80, "https": 443}


def trusting(authorities: str) -> ssl.SSLContext:
    """Trusts those PEM certificates or, given none, the system's. Raises ssl.SSLError."""
    context = ssl.create_default_context(cadata=authorities or None)
    # Go takes an intermediate, or the server's own certificate, for a root. Python's strict mode
    # refuses many clusters' authorities.
    context.verify_flags = ssl.VERIFY_X509_TRUSTED_FIRST | ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def http_url(text: str, scheme: str, *, field: str, file: str = "") -> Url:
    """`scheme` is for a text that has none. The error quotes nothing, for a password's sake."""
    with suppress(ValueError):
        url = parse_url(text if "://" in text else f"{scheme}://{text}")
        # An "@" further on is the end of a password with a "/" in it.
        if url.host and url.scheme in PORTS and "@" not in url._replace(auth=None).url:
            return url
    raise InputError("is not an https or http address", file=file, field=field)


def environment_proxy(target: Url) -> Url | None:
    """By Go's rules, which differ from Python's: ALL_PROXY, for one, means nothing."""
    variable = f"{target.scheme}_PROXY".upper()
    host = (target.host or "").strip("[]")
    port = target.port or PORTS[target.scheme or ""]
    exemptions = _setting("NO_PROXY").lower().split(",")
    if is_loopback(host) or any(_exempts(each.strip(), host, port) for each in exemptions):
        return None
    return http_url(proxy, "http", field=variable) if (proxy := _setting(variable)) else None


def proxy_login(proxy: Url) -> dict[str, str]:
    return make_headers(proxy_basic_auth=proxy.auth and unquote(proxy.auth, "latin-1"))


def pool_for(target: Url, tls: ssl.SSLContext | None = None) -> urllib3.PoolManager:
    """Through the environment's proxy, if one applies. Raises InputError."""
    if proxy := environment_proxy(target):
        return urllib3.ProxyManager(proxy.url, proxy_headers=proxy_login(proxy), ssl_context=tls)
    return urllib3.PoolManager(ssl_context=tls)


def failure_cause(error: Exception, seconds: float) -> str:
    """The error's own text can quote the address."""
    if isinstance(error, urllib3.exceptions.ProxyError):
        return "no connection through the proxy"
    if isinstance(error, urllib3.exceptions.NewConnectionError):
        return "no connection"
    if isinstance(error, urllib3.exceptions.TimeoutError | TimeoutError):
        return f"no answer within {seconds:g} seconds"
    if isinstance(error, urllib3.exceptions.SSLError):
        return "its certificate is not trusted, or it does not speak TLS"
    return type(error).__name__


def _setting(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _exempts(entry: str, host: str, port: int) -> bool:
    if entry == "*":
        return True
    name = entry if "::" in entry and "]" not in entry else entry.removesuffix(f":{port}")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        # "example.com" covers itself and what is under it, and "*.example.com" only the latter.
        suffix = name.removeprefix("*") if name.startswith(("*.", ".")) else f".{name}"
        return bool(name) and (host == name or host.endswith(suffix))
    with suppress(ValueError):
        return address in ipaddress.ip_network(name.strip("[]"), strict=False)
    return False
