"""Checks the broker, and whether a worker listens to it."""

import os
from collections.abc import Iterator

from backscan.text import counted
from backscan_tasks.deployment import Deployment
from backscan_worker.doctor.checks import Check, Status, failure
from backscan_worker.settings import broker_url

_PING_SECONDS = 5


def check_broker_and_workers(deployment: Deployment) -> Iterator[Check]:
    if not os.environ.get("BACKSCAN_BROKER_URL"):
        yield _no_broker(deployment)
        return
    from backscan_worker.broker import Queue

    try:
        queue = Queue(broker_url())
        waiting = counted(queue.depth(), "message")
    except Exception as error:
        yield failure("broker", error, "start Redis, or correct the address and the password")
        yield Check("workers", Status.SKIPPED, "they are reached through the broker")
    else:
        yield Check("broker", Status.OK, f"{queue.address}, with {waiting} waiting")
        yield _check_workers()


def _no_broker(deployment: Deployment) -> Check:
    unset = "BACKSCAN_BROKER_URL is not set"
    if not deployment.clusters:
        return Check("broker", Status.SKIPPED, f"{unset}; only workers and the scheduler need it")
    remedy = "for scheduled scans, set it to redis://HOST:6379/0; commands work without it"
    return Check("broker", Status.WARNING, f"{unset}, so nothing is scanned on a schedule", remedy)


def _check_workers() -> Check:
    from celery import Celery

    remedy = "start `backscan worker` with the same BACKSCAN_BROKER_URL"
    try:
        with Celery(broker=broker_url(), set_as_current=False) as app:
            answers = app.control.ping(timeout=_PING_SECONDS, limit=1)
    except Exception as error:
        return failure("workers", error, remedy)
    if not answers:
        return Check("workers", Status.FAILED, f"none answered within {_PING_SECONDS} s", remedy)
    return Check("workers", Status.OK, f"{', '.join(answers[0])} answered first")
