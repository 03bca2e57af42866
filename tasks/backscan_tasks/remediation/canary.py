"""Waits for the first few changed objects to turn healthy."""

import time
from collections.abc import Sequence

from backscan.changes.change import ChangeAction
from backscan.health.checks import HealthChecks
from backscan.health.status import HealthStatus
from backscan_models.tables import ChangeRow
from backscan_tasks.policy_store.selection import stored_selection
from backscan_tasks.remediation.target import GONE
from backscan_tasks.remediation.writing import ChangeWriter
from backscan_tasks.scanning.health import HealthAssessor

_POLL_SECONDS = 1


def await_health(writer: ChangeWriter, changes: Sequence[ChangeRow], seconds: float) -> str:
    """What went wrong, or nothing once all are Current, or gone if deleted, at the same time."""
    deadline, checks = time.monotonic() + seconds, _checks_for(writer)
    targets = [writer.target(change) for change in changes]
    while True:
        assessor = HealthAssessor(checks, writer.lookups.catalog(), writer.lookups.cluster)
        waiting = ""
        for target in targets:
            current = target.read()
            if target.change.action == ChangeAction.DELETE:
                waiting = f"{target.ref} is still there after {seconds:g} s" if current else waiting
                continue
            if current is None:
                return f"{target.ref}: {GONE}"
            status, message = assessor.assess(current)
            if status is HealthStatus.FAILED:
                return f"{target.ref} is {status}: {message}"
            if status is not HealthStatus.CURRENT:
                waiting = f"{target.ref} is still {status} after {seconds:g} s: {message}"
        if not waiting or time.monotonic() >= deadline:
            return waiting
        time.sleep(_POLL_SECONDS)


def _checks_for(writer: ChangeWriter) -> HealthChecks:
    """The checks that came with the plan, or else the stored ones."""
    plan = writer.plan
    if plan.policies.selection.checks:
        return plan.policies.checks
    with writer.run_writer.database.reading() as session:
        stored = stored_selection(session, writer.safeguards.settings(), plan.cluster_name)
    return stored.health_checks()
