"""Finds the steps that were lost, and announces them again."""

import structlog

from backscan_models import leases
from backscan_tasks.abandoned import fail_abandoned_commands
from backscan_tasks.runtime import Runtime

SWEEP_SECONDS = 5

log = structlog.get_logger()


def sweep(runtime: Runtime) -> None:
    fail_abandoned_commands(runtime.database)
    depth = runtime.broker.depth()
    with runtime.database.writing() as session:
        lost = leases.reclaim(session, depth)
    if lost:
        log.info("announcing steps again", steps=len(lost))
    runtime.broker.announce(lost)
