"""Keeps a cluster's credentials fresh, for threads that share them."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from backscan.cluster.live.kubeconfig import Context
from backscan.errors import ClusterUnavailableError, InputError

if TYPE_CHECKING:
    from backscan.cluster.live.access import Access


class Credentials:
    """Bad configuration is an InputError at first, and makes the cluster unavailable later on."""

    def __init__(self, context: Context, reload: Callable[[], Context]) -> None:
        self._access = _access_to(context)
        self.address, self.authority = self._access.address, self._access.authority
        self._reload = reload
        self._lock = threading.Lock()
        self._is_stale = False

    def current(self, seconds: float) -> "Access":
        # Threads that queue behind a hanging plugin share its deadline.
        deadline = time.monotonic() + seconds
        with self._lock:
            try:
                if self._is_stale:
                    old, new = self._access.context, self._reload()
                    # Credentials meant for another server are never sent to this one.
                    self._access = _access_to(
                        new if new.server.server == old.server.server else old
                    )
                    self._is_stale = False
                self._access.refresh(max(deadline - time.monotonic(), 0))
            except InputError as error:
                raise ClusterUnavailableError(f"no usable credentials: {error}") from None
            return self._access

    def renew(self) -> None:
        """Has the kubeconfig read and the plugin run again, since the server refused them."""
        self._is_stale = True


def _access_to(context: Context) -> "Access":
    # The client library takes a quarter of a second to import.
    from backscan.cluster.live.access import Access

    return Access(context)
