"""The vocabulary of health, which is kstatus's."""

from enum import StrEnum
from typing import NamedTuple


class Status(StrEnum):
    CURRENT = "Current"
    IN_PROGRESS = "InProgress"
    FAILED = "Failed"
    TERMINATING = "Terminating"
    # The object is malformed, or an expression could not be evaluated on it.
    UNKNOWN = "Unknown"


# Worst first.
UNHEALTHY = (Status.FAILED, Status.UNKNOWN, Status.IN_PROGRESS, Status.TERMINATING)


class Health(NamedTuple):
    status: Status
    message: str


def current(message: str) -> Health:
    return Health(Status.CURRENT, message)


def in_progress(message: str) -> Health:
    return Health(Status.IN_PROGRESS, message)


def failed(message: str) -> Health:
    return Health(Status.FAILED, message)
