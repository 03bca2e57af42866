"""One structured line per event, on standard error: JSON, or text on a terminal."""

import logging
import re
import sys
import time

import structlog
from structlog.typing import EventDict, Processor

from backscan.errors import safe_description

_QUIET_SECONDS = 300
_REMEMBERED_COMPLAINTS = 1000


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
    handler.addFilter(Repeats(_QUIET_SECONDS))
    rendering: list[Processor] = [_with_record_fields, wrap.remove_processors_meta, renderer]
    handler.setFormatter(wrap(processors=rendering, foreign_pre_chain=shared))
    # Libraries stay at WARNING whatever is asked: their debugging output quotes requests.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for package in ("backscan_tasks", "backscan_worker"):
        logging.getLogger(package).setLevel(level)


class Repeats(logging.Filter):
    """Lets a warning or an error through once a period, with how often it was held back."""

    def __init__(self, quiet_seconds: float) -> None:
        super().__init__()
        self._quiet_seconds = quiet_seconds
        self._heard: dict[str, tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        gist, moment = _gist(record), time.monotonic()
        quiet_until, repeats = self._heard.get(gist, (moment, 0))
        if moment < quiet_until:
            self._heard[gist] = quiet_until, repeats + 1
            return False
        if len(self._heard) >= _REMEMBERED_COMPLAINTS:
            self._heard.clear()
        self._heard[gist] = moment + self._quiet_seconds, 0
        if repeats:
            record.fields = getattr(record, "fields", {}) | {"repeats": repeats}
        return True


def _gist(record: logging.LogRecord) -> str:
    if isinstance(record.msg, dict):
        return repr(record.msg | {"timestamp": None})
    # Libraries count their attempts in the message.
    wording = re.sub(r"\d+", "", record.getMessage())
    return repr((wording, getattr(record, "fields", None)))


def _with_record_fields(_logger: object, _method: str, event: EventDict) -> EventDict:
    return {**event, **getattr(event["_record"], "fields", {})}


def _without_exception_text(_logger: object, _method: str, event: EventDict) -> EventDict:
    details = event.pop("exc_info", None)
    # One that was never raised is Celery's notice of a killed process, and no internal error.
    if isinstance(details, tuple) and details[1] and details[1].__traceback__:
        event["error"] = safe_description(details[1])
    return event
