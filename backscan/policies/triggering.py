"""The operation of the triggers that rules are compiled and run for. Nobody has requested it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

CREATE, UPDATE = "CREATE", "UPDATE"

_CURRENT = ContextVar("trigger's operation", default="")
# Empty where rules run on existing objects.
trigger_operation = _CURRENT.get


@contextmanager
def triggered_by(operation: str) -> Iterator[None]:
    token = _CURRENT.set(operation)
    try:
        yield
    finally:
        _CURRENT.reset(token)
