"""The Celery app, and the runtime that its tasks are given."""

from functools import cache

from celery import Celery, signals

from backscan_tasks.celery.broker import CeleryBroker
from backscan_tasks.celery.tasks import register_tasks
from backscan_tasks.delivery.notifier import NOTIFY_SECONDS, Notifier
from backscan_tasks.delivery.publishing import Publishers
from backscan_tasks.environment import LastGoodSettings, broker_url, open_database
from backscan_tasks.pipeline.runtime import Runtime
from backscan_tasks.pipeline.worker_driver import SWEEP_SECONDS, WorkerDriver
from backscan_tasks.triggers.recorded_requests import serve_recorded_requests
from backscan_worker import duties
from backscan_worker.broker import QUEUE, TIMEOUT_SECONDS, Queue, ignore_celery_variables

_TASK_SECONDS = 600


@cache
def celery_app() -> Celery:
    ignore_celery_variables()
    app = Celery("backscan", changes=Queue(broker_url()).celery_settings)
    app.conf.update(
        accept_content=["json"],
        result_accept_content=["json"],
        task_serializer="json",
        result_serializer="json",
        result_expires=24 * 3600,
        task_default_queue=QUEUE,
        task_acks_late=True,
        task_time_limit=_TASK_SECONDS,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=True,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            **app.conf.broker_transport_options,
            # A lost request comes back within a minute. A repeated step finds its lease taken.
            "visibility_timeout": 45,
            "unacked_restore_interval": 5,
            "unacked_restore_throttle": 1,
            "socket_connect_timeout": TIMEOUT_SECONDS,
            "socket_keepalive": True,
        },
    )
    register_tasks(app, runtime, driver)
    signals.worker_process_init.connect(_start_sweeping)
    signals.worker_process_shutdown.connect(_drain)
    return app


@cache
def runtime() -> Runtime:
    broker = CeleryBroker(celery_app(), Queue(broker_url()).depth)
    return Runtime(open_database(), broker, LastGoodSettings())


@cache
def driver() -> WorkerDriver:
    return WorkerDriver(runtime())


def _start_sweeping(**_: object) -> None:
    """In each pool child rather than their parent, which must stay free of threads to fork."""
    duties.repeat("sweep", driver().sweep, SWEEP_SECONDS)
    duties.repeat("requests", lambda: serve_recorded_requests(runtime()), SWEEP_SECONDS / 2)
    publishers = Publishers(runtime().database, runtime().settings)
    duties.repeat("publishing", publishers.sweep, SWEEP_SECONDS)
    duties.repeat("notify", Notifier(runtime().database, runtime().settings).tick, NOTIFY_SECONDS)


def _drain(**_: object) -> None:
    driver().drain()
