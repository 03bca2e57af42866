"""Serves the requests that wait in the database."""

import threading

import msgspec
import structlog

from backscan.errors import safe_description
from backscan_models.db.connection import DatabaseUnavailableError
from backscan_models.runs import requests
from backscan_models.tables import RequestRow
from backscan_tasks.pipeline.leased_steps import ATTEMPTS
from backscan_tasks.pipeline.runtime import Runtime
from backscan_tasks.triggers.requests import RunRequest, open_requested

log = structlog.get_logger()


def serve_recorded_requests(runtime: Runtime) -> None:
    """Each in a thread, since it may wait for a policy folder or a cluster."""
    with runtime.database.reading() as session:
        if not requests.any_waiting(session):
            return
    with runtime.database.writing() as session:
        claimed = requests.claim_waiting(session)
    for row in claimed:
        threading.Thread(target=_serve, args=(runtime, row), name=row.id, daemon=True).start()


def _serve(runtime: Runtime, row: RequestRow) -> None:
    try:
        problem = _open(runtime, row)
        with runtime.database.writing() as session:
            requests.answer(session, row.id, problem)
    except Exception as error:
        log.warning("request will be tried again", reason=safe_description(error))


def _open(runtime: Runtime, row: RequestRow) -> str:
    if row.attempts > ATTEMPTS:
        return f"given up after {ATTEMPTS} attempts: its worker died"
    try:
        open_requested(runtime, row.id, msgspec.convert(row.arguments, RunRequest))
    except DatabaseUnavailableError:
        raise
    except Exception as error:
        return safe_description(error)
    return ""
