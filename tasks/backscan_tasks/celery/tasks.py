"""The Celery tasks: each checks its arguments and calls one plain function."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any, TypeVar

import msgspec
import structlog
from celery import Celery, current_task
from celery.exceptions import Retry
from redis import RedisError

from backscan.errors import BackscanError, InputError, safe_description
from backscan_models.db.connection import DatabaseUnavailableError
from backscan_models.tables import Action
from backscan_tasks.celery.broker import CATCH_UP_TASK, IMPORT_TASK, JOB_TASKS, PERFORM_TASK
from backscan_tasks.pipeline.leased_steps import ATTEMPTS
from backscan_tasks.pipeline.runtime import Runtime
from backscan_tasks.pipeline.worker_driver import WorkerDriver
from backscan_tasks.triggers.catch_up import CatchUps
from backscan_tasks.triggers.requests import RunRequest, check_job, open_requested, start_import

T = TypeVar("T")

_RETRY_SECONDS = 5
_RETRIES = 120
_COUNT_KEPT_SECONDS = 3600

log = structlog.get_logger()


def register_tasks(
    app: Celery, runtime: Callable[[], Runtime], driver: Callable[[], WorkerDriver]
) -> None:
    def task(name: str, **options: Any) -> Callable[[Callable[..., Any]], Any]:
        register = app.task(name=name, shared=False, throws=(BackscanError,), **options)
        return lambda function: register(_redacted(function))

    def request(name: str) -> Callable[[Callable[..., Any]], Any]:
        register = task(name, reject_on_worker_lost=True, max_retries=_RETRIES)
        return lambda function: register(_persistent(function))

    def runs(action: Action, cluster: Any, policies: list[str], namespace: Any = None) -> Any:
        cluster, namespace = _text("cluster", cluster), _text("namespace", namespace)
        ids = open_requested(
            runtime(), _request(), RunRequest(action, cluster, tuple(policies), namespace)
        )
        return ids[0] if len(ids) == 1 else ids

    def job(action: Action, policy: Any, cluster: Any, run: Any) -> Any:
        name = _typed("policy", policy, str)
        with structlog.contextvars.bound_contextvars(policy=name):
            if run is None:
                return runs(action, cluster, [name])
            run_id = _typed("run", run, int)
            if check_job(runtime(), run_id, action, name, _text("cluster", cluster)):
                driver().wake(run_id=run_id)
        return run_id

    def writes(action: Action, plan: Any) -> int:
        asked = RunRequest(action, plan=_typed("plan", plan, int))
        return open_requested(runtime(), _request(), asked)[0]

    @request("backscan.scan")
    def scan(cluster: Any = None, policies: Any = None, namespace: Any = None) -> Any:
        listed = [policies] if isinstance(policies, str) else policies or []
        return runs(Action.SCAN, cluster, _typed("policies", listed, list[str]), namespace)

    @request(JOB_TASKS[Action.SCAN])
    def scan_policy(policy: Any, cluster: Any = None, run: Any = None) -> Any:
        return job(Action.SCAN, policy, cluster, run)

    @request(JOB_TASKS[Action.PLAN])
    def mutate_existing(policy: Any, cluster: Any = None, run: Any = None) -> Any:
        return job(Action.PLAN, policy, cluster, run)

    @request("backscan.apply")
    def apply(plan: Any) -> int:
        return writes(Action.APPLY, plan)

    @request("backscan.undo")
    def undo(plan: Any) -> int:
        return writes(Action.UNDO, plan)

    @task(PERFORM_TASK, ignore_result=True)
    def perform_step(work: int) -> None:
        driver().wake(work_id=work)

    @task(IMPORT_TASK, ignore_result=True)
    def import_policies(cluster: str) -> None:
        start_import(runtime(), cluster)

    catch_ups = cache(lambda: CatchUps(runtime()))

    @task(CATCH_UP_TASK, ignore_result=True)
    def catch_up(cluster: str) -> None:
        catch_ups().start(cluster)


def _persistent(function: Callable[..., T]) -> Callable[..., T]:
    """Until its run is opened, a request is nowhere but in its message."""

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> T:
        # Celery repeats for ever a task that kills its process, and counts none of the repeats.
        redis, key = current_task.backend.client, f"backscan-deliveries-{_request()}"
        try:
            with suppress(RedisError):
                count, _ = redis.pipeline().incr(key).expire(key, _COUNT_KEPT_SECONDS).execute()
                if count > ATTEMPTS:
                    raise BackscanError(f"given up after {ATTEMPTS} attempts: its worker died")
            return function(*args, **kwargs)
        except DatabaseUnavailableError as error:
            log.warning("request will be tried again", reason=str(error))
            raise current_task.retry(exc=error, countdown=_RETRY_SECONDS) from None
        finally:
            with suppress(RedisError):
                redis.delete(key)

    return call


def _redacted(function: Callable[..., T]) -> Callable[..., T]:
    """Celery logs and stores whatever a task raises."""

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> T:
        try:
            return function(*args, **kwargs)
        except Retry:
            raise
        except Exception as error:
            message = safe_description(error)
        log.error("task failed", task=current_task.name, reason=message)
        raise BackscanError(message)

    return call


def _request() -> str:
    return str(current_task.request.id or "")


def _text(name: str, value: Any) -> str:
    return "" if value is None else _typed(name, value, str)


def _typed(name: str, value: Any, wanted: type[T]) -> T:
    try:
        return msgspec.convert(value, wanted, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(str(error), field=f"argument {name}") from None
