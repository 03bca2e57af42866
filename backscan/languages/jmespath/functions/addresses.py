"""`is_external_url`, without the name resolution that Kyverno does."""

from contextlib import suppress
from ipaddress import IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from backscan.errors import EvaluationError
from backscan.languages.jmespath.functions.signatures import Library

_INTERNAL_NETWORKS = tuple(
    map(
        ip_network,
        ("10.0.0.0/8", "127.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1/128", "fc00::/7"),
    )
)

library = Library()


@library.define("string")
def is_external_url(url: str) -> bool:
    host = _host(url)
    if host == "localhost":
        return False
    try:
        address = ip_address(host)
    except ValueError:
        raise EvaluationError(
            "is_external_url(): only IP addresses are supported, because backscan resolves no names"
        ) from None
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return not any(address in network for network in _INTERNAL_NETWORKS)


def _host(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port  # Reading the port checks it.
        if host:
            return host
    raise ValueError("the argument is not a URL with a host")
