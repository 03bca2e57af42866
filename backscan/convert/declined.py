"""The refusal to convert what has no exact counterpart."""

from collections.abc import Iterator
from contextlib import contextmanager

from backscan.errors import BackscanError
from backscan.fields import Field


class DeclinedError(BackscanError):
    def __init__(self, reason: str, field: Field | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.path = field.path if field else ""


@contextmanager
def at(field: Field) -> Iterator[None]:
    """Names the field in a refusal that has not named a more exact one."""
    try:
        yield
    except DeclinedError as error:
        error.path = error.path or field.path
        raise
