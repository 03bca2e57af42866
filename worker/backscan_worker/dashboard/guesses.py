"""How often a client may offer a wrong token."""

import math
import time
from dataclasses import dataclass
from ipaddress import IPv6Address, IPv6Network, ip_address

GUESSES = 10
WINDOW_SECONDS = 60
CLIENTS = 1024

_OTHER_CLIENTS = "*"


@dataclass(slots=True)
class _Window:
    ends: float
    guesses: int = 0


class GuessLimit:
    """Clients beyond the first CLIENTS share one window. Forgetting the oldest instead would give
    endless guesses to whoever has enough addresses."""

    def __init__(self) -> None:
        # In the order in which they end.
        self._windows: dict[str, _Window] = {}

    def seconds_to_wait(self, address: str) -> int:
        window = self._windows.get(self._client(address))
        if window is None or window.guesses < GUESSES:
            return 0
        return max(1, math.ceil(window.ends - time.monotonic()))

    def count(self, address: str) -> None:
        fresh = _Window(time.monotonic() + WINDOW_SECONDS)
        self._windows.setdefault(self._client(address), fresh).guesses += 1

    def _client(self, address: str) -> str:
        self._forget_ended()
        client = _network_of(address)
        has_room = client in self._windows or len(self._windows) < CLIENTS
        return client if has_room else _OTHER_CLIENTS

    def _forget_ended(self) -> None:
        while self._windows:
            client, window = next(iter(self._windows.items()))
            if window.ends > time.monotonic():
                return
            del self._windows[client]


def _network_of(address: str) -> str:
    """One IPv6 host commonly has a whole /64."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return _OTHER_CLIENTS
    if isinstance(parsed, IPv6Address):
        return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))
    return str(parsed)
