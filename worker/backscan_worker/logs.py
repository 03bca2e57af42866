"""One structured line per event, on standard error: JSON, or text on a terminal."""

import logging
import sys

import structlog
from structlog.typing import EventDict, Processor

from backscan.mishaps import describe


def configure_logs(level: str = "INFO") -> None:
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _without_exception_text,
    ]
    wrap = structlog.stdlib.ProcessorFormatter
    structlog.configure(
        [*shared, wrap.wrap_for_formatter], logger_factory=structlog.stdlib.LoggerFactory()
    )
    renderer: Processor = structlog.processors.JSONRenderer()
    if sys.stderr.isatty():
        renderer = structlog.dev.ConsoleRenderer()
    handler = logging.StreamHandler()
    handler.setFormatter(wrap(renderer, foreign_pre_chain=shared))
    # Libraries stay at WARNING whatever is asked: their debugging output quotes requests.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for package in ("backscan_tasks", "backscan_worker"):
        logging.getLogger(package).setLevel(level)


def _without_exception_text(_logger: object, _method: str, event: EventDict) -> EventDict:
    details = event.pop("exc_info", None)
    if isinstance(details, tuple) and details[1]:
        event["error"] = describe(details[1])
    return event
