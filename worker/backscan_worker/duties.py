"""Background duties that outlive their own failures."""

import threading
import time
from collections.abc import Callable

import structlog

from backscan.errors import safe_description

log = structlog.get_logger()


def repeat(duty: str, action: Callable[[], object], seconds: float) -> None:
    def loop() -> None:
        while True:
            attempt(duty, action)
            time.sleep(seconds)

    threading.Thread(target=loop, name=duty, daemon=True).start()


def attempt(duty: str, action: Callable[[], object]) -> None:
    try:
        action()
    except Exception as error:
        log.error("will try again", duty=duty, reason=safe_description(error))
