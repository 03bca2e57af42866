"""A small cluster to scan, and ways to catch a run at a chosen point."""

import contextlib
import os
import signal
import threading
import uuid
from pathlib import Path

from tests.support.processes import wait_until
from tests.support.proxy import FaultProxy
from tests.support.samples import (
    NO_LATEST_TAG,
    cel_policy,
    classic,
    config_map,
    denying,
    matching,
    namespace_object,
    pod,
    require_label,
)

SHOP = "shop"
PODS = 12
# Points at which a run can be caught: while it surveys, lists or judges.
DISCOVERY = r"^/apis$"
MID_LIST = r"/pods\?.*continue="
LOOK_UP = r"/configmaps/limits"

_VIEWS = {
    "v_results": "policy, rule, result, message, kind, namespace, name",
    "v_findings": "policy, rule, result, message, kind, namespace, name, resolution",
    "v_policy_reports": "kind, namespace, name, pass, fail, warn, error, skip",
}


def shop_objects():
    yield namespace_object(SHOP)
    yield config_map("limits", SHOP, {"banned": "pod-07"})
    for number in range(PODS):
        labels = {"team": "checkout"} if number % 2 else {}
        yield pod(f"pod-{number:02}", SHOP, f"cart:{'1.4' if number % 3 else 'latest'}", **labels)


def shop_policies():
    is_banned = denying("{{ request.object.metadata.name }}", value="{{ limits.data.banned }}")
    looks_up = {
        "name": "not-banned",
        "match": matching("Pod"),
        "context": [{"name": "limits", "configMap": {"name": "limits", "namespace": SHOP}}],
        "validate": {"message": "banned"} | is_banned,
    }
    return [
        require_label(),
        require_label("owner", "ConfigMap", SHOP),
        cel_policy("pin-images", NO_LATEST_TAG),
        classic("obey-limits", looks_up),
    ]


def views(installation, cluster):
    query = "SELECT {} FROM {} WHERE cluster = :cluster"
    return {
        view: sorted(map(tuple, installation.rows(query.format(columns, view), cluster=cluster)))
        for view, columns in _VIEWS.items()
    }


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
    """Spares the wait for leases to run out, and for messages to count as lost."""
    installation.rows(
        "UPDATE work SET announced_at = announced_at - interval '1 hour',"
        " leased_until = leased_until - interval '1 hour'"
    )


def await_log(installation, text):
    wait_until(lambda: text in installation.logs(), f"{text!r} in the logs")
