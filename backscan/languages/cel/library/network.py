"""Kubernetes' libraries of IP addresses and CIDR ranges."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address

from backscan.errors import EvaluationError
from backscan.languages.cel.functions import Library
from backscan.languages.cel.values import Opaque

library = Library()

_PREFIX_LENGTH = re.compile(r"0|[1-9][0-9]{0,2}")
_BROADCAST = IPv4Address("255.255.255.255")


@dataclass(frozen=True, slots=True)
class _Ip(Opaque):
    type_name = "net.IP"
    address: IPv4Address | IPv6Address


@dataclass(frozen=True, slots=True)
class _Cidr(Opaque):
    """The address keeps its host bits."""

    type_name = "net.CIDR"
    ip: _Ip
    length: int


@library.parser("ip", "isIP")
def _parse_ip(text: str) -> _Ip:
    try:
        address = ip_address(text)
    except ValueError:
        raise EvaluationError(
            f'IP Address "{text}" parse error during conversion from string'
        ) from None
    if isinstance(address, IPv6Address) and address.scope_id:
        raise EvaluationError(f'IP address "{text}" with zone value is not allowed')
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        raise EvaluationError(f'IPv4-mapped IPv6 address "{text}" is not allowed')
    return _Ip(address)


@library.parser("cidr", "isCIDR")
def _parse_cidr(text: str) -> _Cidr:
    address, _, length = text.partition("/")
    ip = _parse_ip(address)
    if not _PREFIX_LENGTH.fullmatch(length) or int(length) > ip.address.max_prefixlen:
        raise EvaluationError(
            f'network address parse error during conversion from string: "{text}" '
            "has no valid prefix length"
        )
    return _Cidr(ip, int(length))


@library.method("masked", _Cidr)
def _masked(cidr: _Cidr) -> _Cidr:
    address = cidr.ip.address
    host_bits = address.max_prefixlen - cidr.length
    return _Cidr(_Ip(type(address)(int(address) >> host_bits << host_bits)), cidr.length)


@library.method("containsIP", _Cidr, (_Ip, str))
def _contains_ip(cidr: _Cidr, other: _Ip | str) -> bool:
    ip = _parse_ip(other) if isinstance(other, str) else other
    same_family = ip.address.version == cidr.ip.address.version
    return same_family and _masked(_Cidr(ip, cidr.length)) == _masked(cidr)


@library.method("containsCIDR", _Cidr, (_Cidr, str))
def _contains_cidr(cidr: _Cidr, other: _Cidr | str) -> bool:
    inner = _parse_cidr(other) if isinstance(other, str) else other
    return inner.length >= cidr.length and _contains_ip(cidr, inner.ip)


@library.method("isLinkLocalMulticast", _Ip)
def _is_link_local_multicast(ip: _Ip) -> bool:
    octets = ip.address.packed
    if ip.address.version == 4:
        return octets.startswith(bytes((224, 0, 0)))
    return ip.address.is_multicast and octets[1] & 0x0F == 2


@library.method("isGlobalUnicast", _Ip)
def _is_global_unicast(ip: _Ip) -> bool:
    """Private ranges count as global."""
    address = ip.address
    is_local = address.is_unspecified or address.is_loopback or address.is_link_local
    return not (is_local or address.is_multicast or address == _BROADCAST)


library.function("ip.isCanonical", str)(lambda text: str(_parse_ip(text).address) == text)
library.function("string", _Ip)(lambda ip: str(ip.address))
library.function("string", _Cidr)(lambda cidr: f"{cidr.ip.address}/{cidr.length}")
library.method("family", _Ip)(lambda ip: ip.address.version)
library.method("isUnspecified", _Ip)(lambda ip: ip.address.is_unspecified)
library.method("isLoopback", _Ip)(lambda ip: ip.address.is_loopback)
library.method("isLinkLocalUnicast", _Ip)(lambda ip: ip.address.is_link_local)
library.method("ip", _Cidr)(lambda cidr: cidr.ip)
library.method("prefixLength", _Cidr)(lambda cidr: cidr.length)
