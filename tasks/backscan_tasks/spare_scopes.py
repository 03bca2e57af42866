"""Keeps a run's scope in a worker process from one step to the next."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import structlog

from backscan_models import leases
from backscan_models.leases import Lease
from backscan_models.tables import RunStatus
from backscan_tasks.runtime import Runtime
from backscan_tasks.scope import RunScope

_KEPT_SCOPES = 4
# The scopes that no step is using, oldest first. They keep their connection and their look-ups.
_spare_scopes: list[RunScope] = []
_spares_lock = threading.Lock()


@contextmanager
def borrowed_scope(runtime: Runtime, lease: Lease) -> Iterator[RunScope]:
    """A scope is used by one step at a time, and never again after a step has failed in it."""
    with _spares_lock:
        fits = [each for each in _spare_scopes if each.database is runtime.database]
        if scope := next((each for each in fits if each.run.id == lease.run_id), None):
            _spare_scopes.remove(scope)
    scope = scope or RunScope(runtime.database, runtime.deployment(), lease.run_id)
    scope.deployment, scope.fence = runtime.deployment(), partial(leases.hold, lease=lease)
    unwanted = [scope]
    try:
        with structlog.contextvars.bound_contextvars(cluster=scope.cluster_row.name):
            yield scope
        if scope.run.status == RunStatus.RUNNING:
            with _spares_lock:
                _spare_scopes.append(scope)
                unwanted = _spare_scopes[:-_KEPT_SCOPES]
                del _spare_scopes[:-_KEPT_SCOPES]
    finally:
        for each in unwanted:
            each.disconnect()
