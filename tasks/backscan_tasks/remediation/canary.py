"""Waits for the first few changed objects to turn healthy."""

import time
from collections.abc import Sequence

from backscan.health.checks import HealthChecks
from backscan.health.status import Status
from backscan_models.tables import ChangeRow
from backscan_tasks.policies.selection import stored_selection
from backscan_tasks.remediation.target import GONE, Target
from backscan_tasks.scanning.health import HealthAssessor
from backscan_tasks.scope import RunScope

_POLL_SECONDS = 1


def checks_for(scope: RunScope) -> HealthChecks:
    """The checks that came with the plan, or else the stored ones."""
    if scope.selection.checks:
        return scope.checks
    with scope.database.reading() as session:
        selection = stored_selection(session, scope.deployment, scope.cluster_row.name)
    return HealthChecks.compile(selection.checks)


def await_health(
    scope: RunScope, checks: HealthChecks, changes: Sequence[ChangeRow], seconds: float
) -> str:
    """What went wrong, or nothing once all of them are Current at the same time."""
    deadline = time.monotonic() + seconds
    targets = [Target(scope, change) for change in changes]
    while True:
        assessor = HealthAssessor(checks, scope.lookups.catalog(), scope.cluster)
        waiting = ""
        for target in targets:
            current = target.read()
            if current is None:
                return f"{target.ref}: {GONE}"
            status, message = assessor.assess(current)
            if status is Status.FAILED:
                return f"{target.ref} is {status}: {message}"
            if status is not Status.CURRENT:
                waiting = f"{target.ref} is still {status} after {seconds:g} s: {message}"
        if not waiting or time.monotonic() >= deadline:
            return waiting
        time.sleep(_POLL_SECONDS)
