"""CIDRs as the API server reads them, which is more leniently than `ipaddress` does."""

import re
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import NamedTuple

from backscan.apirules.networkpolicy.wording import shown

_SHAPE = re.compile("[0-9a-fA-F:.]+/[0-9]+")
_LEADING_ZEROS = re.compile("(?<![0-9a-fA-F])0+(?=[0-9a-fA-F])")


class Cidr(NamedTuple):
    text: str
    address: IPv4Address | IPv6Address
    length: int

    @classmethod
    def parse(cls, text: str) -> "Cidr | None":
        if not _SHAPE.fullmatch(text):
            return None
        address, length = _LEADING_ZEROS.sub("", text).split("/")
        try:
            cidr = cls(text, ip_address(address), int(length))
        except ValueError:
            return None
        return cidr if cidr.length <= cidr.address.max_prefixlen else None

    @property
    def network(self) -> IPv4Network | IPv6Network:
        """A range of IPv4-mapped addresses counts as IPv4."""
        masked = ip_network((self.address, self.length), strict=False)
        start = _unmapped(masked.network_address)
        host_bits = masked.max_prefixlen - self.length
        return ip_network((start, start.max_prefixlen - host_bits))

    def strictly_holds(self, other: "Cidr") -> bool:
        # The server compares the lengths as written, even between a mapped form and a plain one.
        return other.network.network_address in self.network and self.length < other.length

    def warnings(self) -> Iterator[str]:
        text, network = shown(self.text), shown(str(self.network))
        address = _unmapped(self.address)
        has_host_bits = address != self.network.network_address
        if has_host_bits:
            host = shown(f"{address}/{self.address.max_prefixlen}")
            yield (
                f"CIDR value {text} is ambiguous in this context (should be {network} or {host}?)"
            )
        if address != self.address or self._is_padded():
            yield (
                f"non-standard CIDR value {text} will be considered invalid "
                f"in a future Kubernetes release: use {network}"
            )
        elif not has_host_bits and text != network:
            yield f"IPv6 CIDR value {text} should be in RFC 5952 canonical format ({network})"

    def _is_padded(self) -> bool:
        address, length = self.text.split("/")
        try:
            ip_address(address)
        except ValueError:
            return True
        return length != str(self.length)


def _unmapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    mapped = address.ipv4_mapped if isinstance(address, IPv6Address) else None
    return address if mapped is None else mapped
