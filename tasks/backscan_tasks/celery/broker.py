"""Sends the messages that wake workers."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import structlog
from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from backscan.objects import qualified_name
from backscan_models.tables import Action, Job

JOB_TASKS: dict[str, str] = {
    Action.SCAN: "backscan.scan_policy",
    Action.PLAN: "backscan.mutate_existing",
}
PERFORM_TASK = "backscan.internal.perform"
IMPORT_TASK = "backscan.internal.import_policies"
CATCH_UP_TASK = "backscan.internal.catch_up"
_IMPORT_EXPIRES_SECONDS = 60
_CLOCK_SKEW_SECONDS = 60
_SILENT_SECONDS = 5

log = structlog.get_logger()


class CeleryBroker:
    def __init__(self, app: Celery, depth: Callable[[], int]) -> None:
        self._app = app
        self._silent_until = 0.0
        self.depth = depth

    def wake_workers(self, work_ids: Iterable[int]) -> None:
        for work_id in work_ids:
            self._send(PERFORM_TASK, {"work": work_id})

    def send_job(self, job: Job, cluster: str) -> None:
        policy = qualified_name(job.namespace, job.name)
        self._send(JOB_TASKS[job.action], {"policy": policy, "cluster": cluster, "run": job.run_id})

    def request_import(self, cluster: str) -> None:
        self._send(IMPORT_TASK, {"cluster": cluster}, expires=_IMPORT_EXPIRES_SECONDS)

    def request_catch_up(self, cluster: str, seconds: float) -> None:
        # With room for two machines' clocks to differ.
        self._send(CATCH_UP_TASK, {"cluster": cluster}, expires=max(seconds, _CLOCK_SKEW_SECONDS))

    def _send(self, name: str, arguments: dict[str, Any], **options: Any) -> None:
        """After a failure it drops messages for a while, rather than wait for each in turn."""
        if time.monotonic() < self._silent_until:
            return
        try:
            self._app.send_task(name, kwargs=arguments, ignore_result=True, **options)
        except (OperationalError, RedisError) as error:
            log.warning("the broker did not take a message", task=name, error=type(error).__name__)
            self._silent_until = time.monotonic() + _SILENT_SECONDS
