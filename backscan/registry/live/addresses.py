"""Which addresses an image's name, a redirect or a token realm may lead to."""

import re
from collections.abc import Sequence
from ipaddress import IPv6Address, ip_address, ip_network

from urllib3.util import Url, parse_url

from backscan.network import PORTS
from backscan.registry.options import RegistryHost
from backscan.registry.protocol import RegistryError
from backscan.values.wildcards import wildcard_match

_HOST = re.compile(r"[a-z0-9._-]+|\[[0-9a-f:.]+\]")
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Azure's platform address lies in public space. Older Pythons take the other range for public.
_NOT_PUBLIC = (ip_network("168.63.129.16/32"), ip_network("192.0.0.0/24"))


def is_public(text: str) -> bool:
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(str(ip_address(int(address) % 2**32)))
        if inner := address.ipv4_mapped or address.sixtofour:
            return is_public(str(inner))
        return address in _GLOBAL_UNICAST and address.is_global
    is_special = address.is_multicast or any(address in each for each in _NOT_PUBLIC)
    return address.is_global and not is_special


def authority_of(url: Url) -> str:
    return f"{url.host}:{url.port or PORTS[url.scheme or '']}"


def entry_for(url: Url, hosts: Sequence[RegistryHost]) -> RegistryHost | None:
    names = (url.host or "", authority_of(url))
    fitting = (e for e in hosts if any(wildcard_match(e.host.lower(), name) for name in names))
    return next(fitting, None)


def checked_url(text: str, hosts: Sequence[RegistryHost]) -> Url:
    """All that can be told without DNS. Errors name only the host: the rest can be a credential."""
    try:
        url = parse_url(text)
    except ValueError:
        url = Url()
    if url.scheme not in PORTS or url.auth or not _HOST.fullmatch(url.host or ""):
        raise RegistryError("a registry's address, or one that it gave, is not a valid https URL")
    entry = entry_for(url, hosts)
    if url.scheme == "http" and not (entry and entry.insecure):
        remedy = "to allow that, list it under `registries` with `insecure: true`"
        raise RegistryError(f"{authority_of(url)} would be asked in plain HTTP; {remedy}")
    return url


def check_addresses(url: Url, addresses: Sequence[str], hosts: Sequence[RegistryHost]) -> None:
    if not entry_for(url, hosts) and not all(map(is_public, addresses)):
        remedy = "to allow that, list it under `registries`"
        raise RegistryError(f"{authority_of(url)} has a private or local address; {remedy}")
