"""Host names and addresses."""

import ipaddress


def is_loopback(host: str) -> bool:
    """Never asks DNS, whose answer is what a hostile site controls."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
