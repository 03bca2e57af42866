"""The one retry loop, and the time that a call may take."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

from backscan.cluster.live.credentials import Credentials
from backscan.cluster.live.refusals import Status, refusal
from backscan.cluster.live.transport import (
    NoAnswerError,
    NotSentError,
    Request,
    Response,
    Transport,
)
from backscan.cluster.live.warning_headers import warnings_in
from backscan.errors import ClusterError, ClusterUnavailableError, UnknownOutcomeError


@dataclass(frozen=True, slots=True)
class TimeLimits:
    """Times are in seconds."""

    # The whole of a call, with its retries and pauses.
    call: float = 90
    silence: float = 30
    plugin: float = 30
    # How long to go on trying a server that accepts no connection.
    unreachable: float = 3
    first_pause: float = 0.1
    attempts: int = 6
    # A server that says when to come back is busy rather than broken.
    invited_attempts: int = 20


class Caller:
    def __init__(self, credentials: Credentials, time_limits: TimeLimits) -> None:
        self._address = credentials.address
        self._credentials = credentials
        self._time_limits = time_limits
        self._transport = Transport()

    def call(
        self,
        request: Request,
        action: str,
        *,
        writes: bool = False,
        redact: bool = True,
        on_warning: Callable[[str], None] | None = None,
    ) -> bytes:
        """The body of a successful answer. `action` is like "list pods", for error texts.

        A request that `writes` must carry its own guard, since it is repeated like any other.
        """
        attempts = _Attempts(self._time_limits, self._credentials)
        try:
            response = attempts.run(self._transport, request)
        except ClusterUnavailableError as error:
            failure: ClusterError = ClusterUnavailableError(
                f"cannot {action} at {self._address}: {error}"
            )
        else:
            if on_warning:
                for warning in warnings_in(response.headers.getlist("Warning")):
                    on_warning(warning)
            if 200 <= response.status < 300:
                return response.body
            failure = refusal(Status.of(response), action, self._address, redact=redact)
        # After a lost answer, a conflict may be with this very write.
        if writes and attempts.may_have_landed:
            raise UnknownOutcomeError(f"the write may or may not have landed: {failure}")
        raise failure

    def close(self) -> None:
        self._transport.close()


class _Attempts:
    """The course of one call."""

    def __init__(self, time_limits: TimeLimits, credentials: Credentials) -> None:
        self.may_have_landed = False
        self._time_limits = time_limits
        self._credentials = credentials
        self._deadline = time.monotonic() + time_limits.call
        self._count = 0

    def run(self, transport: Transport, request: Request) -> Response:
        time_limits = self._time_limits
        has_renewed = False
        while True:
            self._count += 1
            allowed = min(time_limits.plugin, self._time_left())
            due = time.monotonic() + allowed
            access = self._credentials.current(allowed)
            # A person at a terminal may take longer to log in.
            self._deadline += max(time.monotonic() - due, 0)
            try:
                response = transport.send(
                    request, access, silence=time_limits.silence, deadline=self._deadline
                )
            except NoAnswerError as error:
                if isinstance(error, NotSentError):
                    spare = time_limits.call - time_limits.unreachable
                else:
                    spare, self.may_have_landed = 0, True
                if not self._waited(None, spare):
                    raise
                continue
            if response.status == 401 and not has_renewed:
                has_renewed = True
                self._credentials.renew()
                continue
            status = Status.of(response)
            self.may_have_landed |= status.may_have_landed
            if not (status.is_transient and self._waited(_retry_after(response))):
                return response

    def _waited(self, asked: float | None, spare: float = 0) -> bool:
        """Pauses before another attempt, if there is to be one with `spare` seconds in hand."""
        time_limits = self._time_limits
        backoff = time_limits.first_pause * random.uniform(0.75, 1)
        if asked is None:
            pause, limit = backoff * 2 ** (self._count - 1), time_limits.attempts
        else:
            pause, limit = asked + backoff, time_limits.invited_attempts
        if self._count >= limit or pause + spare >= self._time_left():
            return False
        time.sleep(pause)
        return True

    def _time_left(self) -> float:
        return self._deadline - time.monotonic()


def _retry_after(response: Response) -> float | None:
    text = response.headers.get("Retry-After", "").strip()
    if text.isdecimal():
        return float(text)
    date = parsedate_tz(text)
    return max(mktime_tz(date) - time.time(), 0) if date else None
