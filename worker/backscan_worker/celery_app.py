"""The Celery app, and the runtime that its tasks are given."""

from functools import cache

import structlog
from celery import Celery, signals

from backscan.errors import InputError
from backscan_tasks import waiting_threads
from backscan_tasks.celery_broker import CeleryBroker
from backscan_tasks.celery_tasks import register_tasks
from backscan_tasks.deployment import Deployment
from backscan_tasks.runtime import Runtime
from backscan_tasks.sweeping import SWEEP_SECONDS, sweep
from backscan_worker import duties
from backscan_worker.broker import QUEUE, TIMEOUT_SECONDS, Queue
from backscan_worker.settings import broker_url, load_deployment, open_database

_STEP_SECONDS = 3600

log = structlog.get_logger()


@cache
def celery_app() -> Celery:
    url = Queue(broker_url()).url
    app = Celery("backscan", broker=url, backend=url)
    app.conf.update(
        accept_content=["json"],
        result_accept_content=["json"],
        task_serializer="json",
        result_serializer="json",
        result_expires=24 * 3600,
        task_default_queue=QUEUE,
        task_acks_late=True,
        task_time_limit=_STEP_SECONDS,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=True,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            # A lost request comes back within a minute. A repeated step finds its lease taken.
            "visibility_timeout": 45,
            "unacked_restore_interval": 5,
            "unacked_restore_throttle": 1,
            "socket_connect_timeout": TIMEOUT_SECONDS,
            "socket_keepalive": True,
        },
    )
    register_tasks(app, runtime)
    signals.worker_process_init.connect(_start_sweeping)
    signals.worker_process_shutdown.connect(_drain)
    return app


@cache
def runtime() -> Runtime:
    broker = CeleryBroker(celery_app(), Queue(broker_url()).depth)
    return Runtime(open_database(), broker, _LastGoodDeployment())


def _start_sweeping(**_: object) -> None:
    """In each pool child rather than their parent, which must stay free of threads to fork."""
    duties.repeat("sweep", lambda: sweep(runtime()), SWEEP_SECONDS, delay=SWEEP_SECONDS)


def _drain(**_: object) -> None:
    waiting_threads.drain()


class _LastGoodDeployment:
    """A bad edit of the settings file must not stop a process that is already running."""

    def __init__(self) -> None:
        self._deployment = load_deployment()
        self._complaint = ""

    def __call__(self) -> Deployment:
        try:
            self._deployment, self._complaint = load_deployment(), ""
        except InputError as error:
            if str(error) != self._complaint:
                log.error("keeping the last good settings", reason=str(error))
            self._complaint = str(error)
        return self._deployment
