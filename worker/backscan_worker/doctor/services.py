"""Checks the broker, and whether a worker listens to it."""

import os
from collections.abc import Iterator
from typing import Any

from backscan.text import counted
from backscan_tasks.environment import broker_url
from backscan_tasks.settings import Settings
from backscan_worker.doctor.checks import Check, CheckStatus, failure

_PING_SECONDS = 5


def check_broker_and_workers(settings: Settings) -> Iterator[Check]:
    if not os.environ.get("BACKSCAN_BROKER_URL"):
        yield _no_broker(settings)
        return
    from backscan_worker.broker import Queue, ignore_celery_variables

    try:
        queue = Queue(broker_url())
        waiting = counted(queue.depth(), "message")
    except Exception as error:
        yield failure("broker", error, "start Redis, or correct the address and the password")
        yield Check("workers", CheckStatus.SKIPPED, "they are reached through the broker")
    else:
        yield Check("broker", CheckStatus.OK, f"{queue.address}, with {waiting} waiting")
        ignore_celery_variables()
        yield _check_workers(queue.celery_settings)


def _no_broker(settings: Settings) -> Check:
    unset = "BACKSCAN_BROKER_URL is not set"
    if not settings.clusters:
        return Check(
            "broker", CheckStatus.SKIPPED, f"{unset}; only workers and the scheduler need it"
        )
    remedy = "for scheduled scans, set it to redis://HOST:6379/0; commands work without it"
    return Check(
        "broker", CheckStatus.WARNING, f"{unset}, so nothing is scanned on a schedule", remedy
    )


def _check_workers(celery_settings: dict[str, Any]) -> Check:
    from celery import Celery

    remedy = "start `backscan worker` with the same BACKSCAN_BROKER_URL"
    try:
        with Celery(changes=celery_settings, set_as_current=False) as app:
            answers = app.control.ping(timeout=_PING_SECONDS, limit=1)
    except Exception as error:
        return failure("workers", error, remedy)
    if not answers:
        return Check(
            "workers", CheckStatus.FAILED, f"none answered within {_PING_SECONDS} s", remedy
        )
    return Check("workers", CheckStatus.OK, f"{', '.join(answers[0])} answered first")
