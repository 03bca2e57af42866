"""The vocabulary of health, which is kstatus's."""

from enum import StrEnum
from typing import NamedTuple


class HealthStatus(StrEnum):
    CURRENT = "Current"
    IN_PROGRESS = "InProgress"
    FAILED = "Failed"
    TERMINATING = "Terminating"
    # The object is malformed, or an expression could not be evaluated on it.
    UNKNOWN = "Unknown"


# Worst first.
UNHEALTHY = (
    HealthStatus.FAILED,
    HealthStatus.UNKNOWN,
    HealthStatus.IN_PROGRESS,
    HealthStatus.TERMINATING,
)


class Health(NamedTuple):
    status: HealthStatus
    message: str


def current(message: str) -> Health:
    return Health(HealthStatus.CURRENT, message)


def in_progress(message: str) -> Health:
    return Health(HealthStatus.IN_PROGRESS, message)


def failed(message: str) -> Health:
    return Health(HealthStatus.FAILED, message)
