"""What the doctor says about one thing."""

from enum import StrEnum

from msgspec import Struct

from backscan.errors import InputError, safe_description
from backscan.objects import Json


class CheckStatus(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


class Check(Struct, frozen=True):
    check: str
    status: CheckStatus
    message: str
    remedy: str = ""
    cluster: str = ""
    # RBAC rules that would mend it, and the one namespace that they are for, if any.
    rules: list[Json] = []
    namespace: str = ""


def failure(check: str, error: Exception, remedy: str) -> Check:
    """`remedy` is for an error that brings none of its own."""
    message = safe_description(error)
    if isinstance(error, InputError) and error.remedy:
        message, remedy = message.removesuffix(f"; {error.remedy}"), error.remedy
    return Check(check, CheckStatus.FAILED, message, remedy)
