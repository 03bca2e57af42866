"""Turns the API server's error answers into errors that are safe to show and to store.

A server's message may quote a whole object, so only recognised parts of it are kept.
"""

import json
import re
from dataclasses import dataclass, field
from http.client import responses

import msgspec

from backscan.cluster.live.transport import Response
from backscan.errors import (
    ClusterError,
    ClusterUnavailableError,
    ConflictError,
    ForbiddenError,
    ListingExpiredError,
    NotFoundError,
    RefusedError,
)
from backscan.text import storable

_MOST_CAUSES = 5
_LONGEST_VALUE = 80
_LONGEST_EXPLANATION = 300
_NOT_AUTHORISED = re.compile(r' cannot \w+ (resource|path) "')
_ADMISSION = re.compile(
    r"""(admission webhook "[\w.-]+") denied the request:?"""
    r"|(ValidatingAdmissionPolicy '[\w.-]+')(?: with binding '[\w.-]+')? denied request:"
    r'|violates (PodSecurity "[\w:.]+"):'
)
_WEBHOOK_DOWN = re.compile(r'failed calling (webhook "[\w.-]+")')
_QUOTING_CAUSE = re.compile(r"(Invalid value|Unsupported value|Duplicate value|Not found): ")
# How the server refuses a new object that does not fit its kind.
_UNDECODED = re.compile(r'unknown field "[^"]*"|cannot unmarshal \w+ into Go struct field \S+')
_MAP_KEY = re.compile(r"\[(?!\d+\])[^\]]*\]")
_REASONS = {
    "FieldValueDuplicate": "duplicate value",
    "FieldValueForbidden": "may not be set or changed",
    "FieldValueNotSupported": "unsupported value",
    "FieldValueRequired": "required value",
    "FieldValueTooLong": "too long",
    "FieldValueTooMany": "too many items",
}


class _Cause(msgspec.Struct):
    reason: str = ""
    message: str = ""
    field: str = ""


class _Details(msgspec.Struct):
    causes: list[_Cause] = []


class _Body(msgspec.Struct):
    message: str = ""
    details: _Details | None = None


@dataclass(frozen=True, slots=True)
class Status:
    code: int
    message: str = field(default="", repr=False)
    causes: tuple[_Cause, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, response: Response) -> "Status":
        if response.status < 300:
            return cls(response.status)
        try:
            body = msgspec.json.decode(response.body, type=_Body)
        except (ValueError, RecursionError):
            # Throttling, dead aggregated APIs and load balancers answer in plain text.
            return cls(response.status)
        return cls(response.status, body.message, tuple((body.details or _Details()).causes))

    @property
    def denial(self) -> re.Match[str] | None:
        """An admission check may answer with any code. An object quoted later on is not one."""
        return _ADMISSION.search(self.message.partition("Invalid value")[0])

    @property
    def is_transient(self) -> bool:
        return (self.code in (408, 429) or self.code >= 500) and not self.denial

    @property
    def may_have_landed(self) -> bool:
        return self.code >= 500 and not self.denial and not _WEBHOOK_DOWN.search(self.message)


def refusal(status: Status, action: str, address: str, *, redact: bool) -> ClusterError:
    """With `redact`, not even an offending value or a map's key is quoted."""
    answer = f"{status.code} {responses.get(status.code, '')}".strip()
    if denial := status.denial:
        why = "" if redact else _shortened(status.message[denial.end() :])
        denier = next(filter(None, denial.groups()))
        return RefusedError(f"cannot {action}: denied by {denier}" + (f": {why}" if why else ""))
    if status.is_transient:
        webhook = _WEBHOOK_DOWN.search(status.message)
        cause = f"{webhook[1]} is not answering" if webhook else f"the server answered {answer}"
        return ClusterUnavailableError(f"cannot {action} at {address}: {cause}")
    match status.code:
        case 401:
            cause = f"the server rejected the credentials ({answer}); log in or renew the token"
            return ClusterUnavailableError(f"cannot {action} at {address}: {cause}")
        # Quotas and other built-in admission checks answer 403 too.
        case 403 if _NOT_AUTHORISED.search(status.message) or " forbidden: " not in status.message:
            return ForbiddenError(f"the account is forbidden to {action}")
        case 404:
            return NotFoundError(f"cannot {action}: not found")
        case 409:
            return ConflictError(f"cannot {action}: it has changed since it was read")
        case 410:
            return ListingExpiredError(f"cannot {action}: the listing expired before its last page")
    causes = [_cause_text(cause, redact) for cause in status.causes[:_MOST_CAUSES]]
    if status.code == 403 and not causes and not redact:
        causes = [_shortened(status.message.partition(" forbidden: ")[2])]
    if not causes and not redact and (undecoded := _UNDECODED.search(status.message)):
        causes = [_shortened(undecoded[0])]
    return RefusedError(f"cannot {action}: {'; '.join(causes) or f'the server answered {answer}'}")


def _cause_text(cause: _Cause, redact: bool) -> str:
    # Strict decoding blames a field named "patch", whose value is the whole object.
    is_whole = cause.field in ("patch", "", "<nil>")
    if redact:
        text = _REASONS.get(cause.reason, "invalid value")
        if is_whole:
            return "unknown field" if "strict decoding error" in cause.message else text
        return f"{_shortened(_MAP_KEY.sub('[...]', cause.field))}: {text}"
    # Later lines are a diff of the object.
    text = cause.message.partition("\n")[0]
    if quoting := _QUOTING_CAUSE.match(text):
        value, explanation = _value_and_explanation(text[quoting.end() :])
        is_small = len(value) <= _LONGEST_VALUE and not value.startswith(("{", "["))
        shown = value if is_small and not is_whole else ""
        text = ": ".join(filter(None, ("" if is_whole else quoting[1], shown, explanation)))
    return _shortened(text if is_whole else f"{cause.field}: {text}") or "invalid value"


def _value_and_explanation(text: str) -> tuple[str, str]:
    try:
        end = json.JSONDecoder().raw_decode(text)[1]
    except (ValueError, RecursionError):
        # Older servers print values in Go's syntax, whose end cannot be told for certain.
        return "", "field is immutable" if text.endswith(": field is immutable") else ""
    return text[:end], text[end:].removeprefix(": ")


def _shortened(text: str) -> str:
    text = storable(" ".join(text.split()))
    return text if len(text) <= _LONGEST_EXPLANATION else text[:_LONGEST_EXPLANATION] + "…"
