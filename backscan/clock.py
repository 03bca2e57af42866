"""The only source of time and chance for policies, so that a scan can tell who used them."""

import random
from datetime import UTC, datetime

# Only ever grows. A verdict reached while it grew must not be reused.
readings = 0


def now() -> datetime:
    _count_reading()
    return datetime.now(UTC)


def chance() -> random.Random:
    _count_reading()
    return random.SystemRandom()


def _count_reading() -> None:
    global readings
    readings += 1
