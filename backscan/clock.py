"""The only source of time and chance for policies, so that a scan can tell who used them."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta

# Only ever grows. A verdict reached while it grew must not be reused.
readings = 0

_lead: ContextVar[timedelta] = ContextVar("lead", default=timedelta())


def now() -> datetime:
    _count_reading()
    return datetime.now(UTC) + _lead.get()


@contextmanager
def advanced(lead: timedelta) -> Iterator[None]:
    """Lets a plan see what its rules would do a little later."""
    token = _lead.set(lead)
    try:
        yield
    finally:
        _lead.reset(token)


def chance() -> random.Random:
    _count_reading()
    return random.SystemRandom()


def _count_reading() -> None:
    global readings
    readings += 1
