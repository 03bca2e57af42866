"""Ways to catch a run on the shop at a chosen point, and to disturb it there."""

import contextlib
import os
import signal
import threading
import uuid
from pathlib import Path

from scripts.servers.processes import wait_until
from scripts.servers.proxy import FaultProxy

# Points at which a run can be caught: while it surveys, lists or judges.
DISCOVERY = r"^/apis$"
MID_LIST = r"/pods\?.*continue="
LOOK_UP = r"/configmaps/limits"


class Hold:
    """A proxy action that keeps requests waiting until `release`."""

    def __init__(self):
        self.arrivals = 0
        self._released = threading.Event()

    def __call__(self, exchange):
        self.arrivals += 1
        while not (self._released.wait(0.05) or exchange.proxy.closing.is_set()):
            pass

    def await_arrival(self, count=1):
        wait_until(lambda: self.arrivals >= count, "a request to be held")

    def release(self):
        self._released.set()


class PagingProxy(FaultProxy):
    """Shortens pages, so that a dozen Pods make three. `name` is unique, for use as a cluster's."""

    def __init__(self, control_plane):
        super().__init__(control_plane)
        self.name = f"cluster-{uuid.uuid4().hex[:8]}"

    def receive(self, request):
        request.path = request.path.replace("/pods?limit=500", "/pods?limit=4")
        return super().receive(request)

    def hold(self, pattern, times=1):
        hold = Hold()
        self.on("GET", pattern, hold, times=times)
        return hold

    def settings(self, kubeconfig=None, **more):
        return {"name": self.name, "kubeconfig": str(kubeconfig or self.kubeconfig), **more}


def kill_children(worker):
    for listing in Path(f"/proc/{worker.pid}/task").glob("*/children"):
        for pid in listing.read_text().split():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)


def age_work(installation):
    """Spares the wait for leases to run out."""
    installation.rows("UPDATE work SET leased_until = leased_until - interval '1 hour'")
