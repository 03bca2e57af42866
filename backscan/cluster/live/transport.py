"""One HTTP exchange with an API server, with an end in time. Retries are the caller's."""

import contextlib
import io
import os
import ssl
import threading
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import urllib3
from urllib3 import exceptions

from backscan.errors import ClusterUnavailableError
from backscan.version import VERSION

if TYPE_CHECKING:
    from backscan.cluster.live.access import Access

_BLOCK_BYTES = 2**20
_CONNECTIONS = 64
_CONNECT_SECONDS = 5
_HEADERS = {"Accept-Encoding": "gzip", "User-Agent": f"backscan/{VERSION}"}


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    # The path and query, already escaped.
    target: str
    accept: str = "application/json"
    content_type: str = "application/json"
    # The client library encodes it as JSON.
    body: Any = field(default=None, repr=False)
    # The answer's body is cut off there.
    most_bytes: int | None = None


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: urllib3.HTTPHeaderDict = field(repr=False)
    body: bytes = field(repr=False)


class NoAnswerError(ClusterUnavailableError):
    """The request may have reached the server."""


class NotSentError(NoAnswerError):
    """No connection was made."""


class Transport:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._client: Any = None
        self._client_key: object = None

    def send(
        self, request: Request, access: "Access", *, silence: float, deadline: float
    ) -> Response:
        from kubernetes.client.exceptions import ApiException

        headers = urllib3.HTTPHeaderDict(access.headers, Accept=request.accept, **_HEADERS)
        if request.body is not None:
            headers["Content-Type"] = request.content_type
        left = max(deadline - time.monotonic(), 0.001)
        try:
            response = self._client_for(access).request(
                request.method,
                access.address + request.target,
                headers,
                request.body,
                _request_timeout=(min(_CONNECT_SECONDS, left), min(silence, left)),
            )
            body = _body_by(deadline, response.response, request.most_bytes)
            return Response(response.status, response.headers, body)
        except (ApiException, exceptions.HTTPError, OSError) as error:
            # The library's text has the whole URL, whose query may quote an object.
            raise _described(error) from None

    def close(self) -> None:
        with self._lock:
            if self._client is not None:
                self._client.close()

    def _client_for(self, access: "Access") -> Any:
        from kubernetes.client.rest import RESTClientObject

        # A forked child that used its parent's connections would corrupt both TLS streams.
        key = (os.getpid(), access.tls)
        with self._lock:
            if self._client_key != key:
                configuration = access.configuration
                configuration.connection_pool_maxsize, configuration.keep_alive = _CONNECTIONS, True
                if not configuration.verify_ssl:
                    urllib3.disable_warnings(exceptions.InsecureRequestWarning)
                self._client, self._client_key = RESTClientObject(configuration), key
                self._client.pool_manager.connection_pool_kw["ssl_context"] = key[1]
            return self._client


def _body_by(deadline: float, response: urllib3.BaseHTTPResponse, most: int | None) -> bytes:
    """A socket's time-out limits each silence only, so a dripping body is cut off."""

    def cut_off() -> None:
        with contextlib.suppress(RuntimeError, ValueError, OSError):
            response.shutdown()

    timer = threading.Timer(deadline - time.monotonic(), cut_off)
    timer.start()
    body = io.BytesIO()
    try:
        # In blocks, since the library holds several copies of what it is asked for.
        while block := response.read(_BLOCK_BYTES):
            body.write(block)
            if most and body.tell() >= most:
                body.truncate(most)
                response.close()
                break
    except exceptions.HTTPError:
        if time.monotonic() < deadline:
            raise
    finally:
        timer.cancel()
    if time.monotonic() >= deadline:
        raise TimeoutError
    return body.getvalue()


def _described(error: BaseException) -> ClusterUnavailableError:
    chain = [error]
    while inner := chain[-1].__cause__ or chain[-1].__context__:
        chain.append(inner)
    for each in chain:
        if isinstance(each, ssl.SSLCertVerificationError):
            return ClusterUnavailableError(
                f"the server's certificate is not trusted ({each.verify_message}); "
                "check certificate-authority in the kubeconfig"
            )
    system_cause = next((each.strerror for each in chain if isinstance(each, OSError)), None)
    if isinstance(error, exceptions.ProxyError):
        return NotSentError(f"cannot connect through the proxy: {system_cause or 'it refused'}")
    if isinstance(error, exceptions.ConnectTimeoutError):
        return NotSentError(f"cannot connect: {system_cause or 'timed out'}")
    if isinstance(error, exceptions.TimeoutError | TimeoutError):
        return NoAnswerError("timed out waiting for the answer")
    return NoAnswerError(f"the connection failed: {system_cause or type(chain[-1]).__name__}")
