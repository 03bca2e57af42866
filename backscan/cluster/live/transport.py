"""One HTTP exchange with an API server, with an end in time. Retries are the caller's."""

import contextlib
import os
import ssl
import threading
import time
from dataclasses import dataclass, field
from urllib.parse import unquote

import urllib3
from urllib3 import exceptions

from backscan.cluster.live.credentials import Authentication
from backscan.cluster.live.endpoint import Endpoint
from backscan.errors import ClusterUnavailableError
from backscan.version import VERSION

_CONNECTIONS = 16
_CONNECT_SECONDS = 5
_HEADERS = {"Accept-Encoding": "gzip", "User-Agent": f"backscan/{VERSION}"}


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    # The path and query, already escaped.
    target: str
    accept: str = "application/json"
    content_type: str = "application/json"
    body: bytes | None = field(default=None, repr=False)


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
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._lock = threading.Lock()
        self._pool: urllib3.PoolManager | None = None
        self._pool_key = (0, b"")

    def send(
        self, request: Request, authentication: Authentication, *, silence: float, deadline: float
    ) -> Response:
        headers = urllib3.HTTPHeaderDict(authentication.headers, Accept=request.accept, **_HEADERS)
        if request.body is not None:
            headers["Content-Type"] = request.content_type
        try:
            pool = self._pool_for(authentication.certificate)
            left = max(deadline - time.monotonic(), 0.001)
            response = pool.urlopen(
                request.method,
                self._endpoint.address + request.target,
                body=request.body,
                headers=headers,
                timeout=urllib3.Timeout(total=left, connect=_CONNECT_SECONDS, read=silence),
                retries=False,
                redirect=False,
                preload_content=False,
            )
            return Response(response.status, response.headers, _body_by(deadline, response))
        except (exceptions.HTTPError, OSError) as error:
            # The library's text has the whole URL, whose query may quote an object.
            raise _described(error) from None

    def close(self) -> None:
        with self._lock:
            if self._pool is not None:
                self._pool.clear()
            self._pool = None

    def _pool_for(self, certificate: bytes) -> urllib3.PoolManager:
        # A forked child that used its parent's connections would corrupt both TLS streams.
        key = (os.getpid(), certificate)
        with self._lock:
            if self._pool is None or self._pool_key != key:
                self._pool, self._pool_key = _new_pool(self._endpoint, certificate), key
            return self._pool


def _new_pool(endpoint: Endpoint, certificate: bytes) -> urllib3.PoolManager:
    import kubernetes

    configuration = kubernetes.client.Configuration(
        host=endpoint.address,
        proxy=endpoint.proxy,
        # As for kubectl: `proxy-url` always counts, and HTTPS_PROXY never does for loopback.
        no_proxy="" if endpoint.proxy else "*" if endpoint.is_loopback else None,
    )
    if configuration.proxy and (login := urllib3.util.parse_url(configuration.proxy).auth):
        configuration.proxy_headers = urllib3.make_headers(proxy_basic_auth=unquote(login))
    configuration.verify_ssl = endpoint.verifies
    configuration.tls_server_name = endpoint.server_name
    configuration.connection_pool_maxsize = _CONNECTIONS
    configuration.keep_alive = True
    if not endpoint.verifies:
        urllib3.disable_warnings(exceptions.InsecureRequestWarning)
    pool: urllib3.PoolManager = kubernetes.client.rest.RESTClientObject(configuration).pool_manager
    if endpoint.url.scheme == "https":
        pool.connection_pool_kw["ssl_context"] = endpoint.tls_context(certificate)
    return pool


def _body_by(deadline: float, response: urllib3.BaseHTTPResponse) -> bytes:
    """A socket's time-out limits each silence only, so a dripping body is cut off."""

    def cut_off() -> None:
        with contextlib.suppress(RuntimeError, ValueError, OSError):
            response.shutdown()

    timer = threading.Timer(deadline - time.monotonic(), cut_off)
    timer.start()
    try:
        body = response.read()
    except exceptions.HTTPError:
        if time.monotonic() < deadline:
            raise
    finally:
        timer.cancel()
    if time.monotonic() >= deadline:
        raise TimeoutError
    return body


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
