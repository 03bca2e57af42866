"""One HTTP exchange, within bounds of address, size and time."""

import socket
import ssl
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urljoin

import urllib3
from urllib3 import exceptions
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util import Retry, Url

from backscan.errors import InputError
from backscan.network import PORTS, environment_proxy, proxy_login, trusting
from backscan.registry.live.addresses import authority_of, check_addresses, checked_url, entry_for
from backscan.registry.live.once import Once
from backscan.registry.options import RegistryHost
from backscan.registry.protocol import RegistryError
from backscan.version import VERSION

CONNECTIONS_PER_HOST = 8
SILENCE_SECONDS = 10.0
_BODY_SECONDS = 60.0
_REDIRECTS = 5
_ATTEMPTS = 4
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 30.0
# After so many failures in a row, a host is left alone for the rest of the run.
_FAILURES = 3
# Or once its requests, eight at a time, have taken ten minutes.
_SECONDS_PER_HOST = 600 * CONNECTIONS_PER_HOST
_ADDRESSES_TRIED = 3
_BLOCK_BYTES = 2**16
_BUSY = (429, 502, 503, 504)


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes
    # It comes from another origin than was asked, which saw no credentials.
    is_foreign: bool = False


class _PromptConnection(HTTPConnection):
    def getresponse(self) -> Any:
        """A socket's time-out does not stop headers that come a byte at a time."""
        is_late = threading.Event()

        def hang_up(connection: Any) -> None:
            is_late.set()
            with suppress(OSError, AttributeError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

        timer = threading.Timer(2 * SILENCE_SECONDS, hang_up, [self.sock])
        timer.start()
        try:
            response = super().getresponse()
        finally:
            timer.cancel()
        if is_late.is_set():
            raise TimeoutError
        return response


class _PromptTlsConnection(_PromptConnection, HTTPSConnection):
    pass


class Transport:
    """Safe for threads."""

    def __init__(self, hosts: Sequence[RegistryHost]) -> None:
        self._hosts = hosts
        self._once = Once()
        self._failures: Counter[str] = Counter()
        self._seconds: dict[str, float] = defaultdict(float)
        self._given_up: dict[str, str] = {}
        self._paused_until: dict[str, float] = {}

    def request(
        self, method: str, url: str, headers: Mapping[str, str], limit: int, body: str | None = None
    ) -> Reply:
        """Credentials, which a `body` also is, never go along a redirect to another origin."""
        first = target = checked_url(url, self._hosts)
        is_foreign = False
        for _ in range(_REDIRECTS + 1):
            reply = self._patiently(method, target, headers, limit, body)
            location = reply.headers.get("Location")
            if reply.status not in (301, 302, 303, 307, 308) or not location or body:
                return reply._replace(is_foreign=is_foreign)
            try:
                target = checked_url(urljoin(target.url, location), self._hosts)
            except ValueError:
                raise RegistryError(f"{authority_of(target)} gave a bad redirect") from None
            if (target.scheme, authority_of(target)) != (first.scheme, authority_of(first)):
                is_foreign = True
                headers = {name: each for name, each in headers.items() if name != "Authorization"}
        raise RegistryError(f"{authority_of(first)} redirected more than {_REDIRECTS} times")

    def _patiently(
        self, method: str, url: Url, headers: Mapping[str, str], limit: int, body: str | None
    ) -> Reply:
        host, problem = authority_of(url), ""
        for attempt in range(_ATTEMPTS):
            time.sleep(max(0, self._paused_until.get(host, 0) - time.monotonic()))
            if host in self._given_up:
                raise RegistryError(self._given_up[host])
            began = time.monotonic()
            try:
                reply = self._exchange(method, url, headers, limit, body)
            except (exceptions.HTTPError, OSError, ValueError) as error:
                problem = f"{host} cannot be reached: {_cause(error)}"
                # A connection that was kept open may have been closed meanwhile.
                if isinstance(error, exceptions.ProtocolError) and not attempt:
                    continue
                break
            finally:
                self._seconds[host] += time.monotonic() - began
                if self._seconds[host] > _SECONDS_PER_HOST:
                    self._given_up[host] = f"{host} is too slow, and was given up for this run"
            if reply.status not in _BUSY:
                self._failures[host] = 0
                return reply
            problem = f"{host} answered HTTP {reply.status}"
            pause = max(_asked_pause(reply), _FIRST_PAUSE_SECONDS * 2**attempt)
            if pause > _LONGEST_PAUSE_SECONDS:
                self._given_up[host] = problem
            elif attempt + 1 < _ATTEMPTS:
                until = time.monotonic() + pause
                self._paused_until[host] = max(until, self._paused_until.get(host, 0))
        self._failures[host] += 1
        if self._failures[host] >= _FAILURES:
            self._given_up[host] = problem
        raise RegistryError(problem)

    def _exchange(
        self, method: str, url: Url, headers: Mapping[str, str], limit: int, body: str | None
    ) -> Reply:
        pools = self._once.call((url.scheme, authority_of(url)), lambda: self._pools(url))
        sent = {"Host": url.netloc or "", "User-Agent": f"backscan/{VERSION}", **headers}
        for pool in pools:
            try:
                response = pool.urlopen(
                    method,
                    url.url if pool.proxy and url.scheme == "http" else url.request_uri,
                    body=body,
                    headers=sent,
                    timeout=SILENCE_SECONDS,
                    retries=False,
                    redirect=False,
                    assert_same_host=False,
                    preload_content=False,
                )
                break
            except exceptions.ConnectTimeoutError:
                if pool is pools[-1]:
                    raise
        try:
            return Reply(response.status, response.headers, _content(response, limit, url))
        except BaseException:
            response.close()
            raise
        finally:
            response.release_conn()

    def _pools(self, url: Url) -> list[urllib3.HTTPConnectionPool]:
        """They connect to the very addresses that were checked, so DNS gets no second say."""
        name, port = (url.host or "").strip("[]"), url.port or PORTS[url.scheme or ""]
        try:
            proxy = environment_proxy(url)
        except InputError as error:
            raise RegistryError(str(error)) from None
        try:
            found = socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)
        except socket.gaierror:
            if not proxy:
                raise
            # Behind a proxy, public names often do not resolve.
            found = []
        addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
        check_addresses(url, addresses, self._hosts)
        options: dict[str, Any] = {"maxsize": CONNECTIONS_PER_HOST}
        if url.scheme == "https":
            options["ssl_context"] = self._tls(url)
        if proxy:
            manager = urllib3.ProxyManager(proxy.url, proxy_headers=proxy_login(proxy), **options)
            pools = [manager.connection_from_url(url.url)]
        else:
            direct = urllib3.PoolManager(server_hostname=name, **options)
            tried = addresses[:_ADDRESSES_TRIED]
            pools = [direct.connection_from_host(each, port, url.scheme) for each in tried]
        for pool in pools:
            is_tls = pool.scheme == "https"
            pool.ConnectionCls = _PromptTlsConnection if is_tls else _PromptConnection
        return pools

    def _tls(self, url: Url) -> ssl.SSLContext:
        entry = entry_for(url, self._hosts)
        path = entry.ca_file if entry else ""
        try:
            return self._once.call(path, lambda: trusting(path and Path(path).read_text()))
        except (OSError, ValueError, TypeError):
            problem = f"the ca_file of {authority_of(url)} is not a readable PEM certificate"
            raise RegistryError(problem) from None


def _content(response: urllib3.BaseHTTPResponse, limit: int, url: Url) -> bytes:
    content, deadline = bytearray(), time.monotonic() + _BODY_SECONDS
    while block := response.read1(_BLOCK_BYTES, decode_content=False):
        content += block
        if len(content) > limit:
            raise RegistryError(f"{authority_of(url)} sent more than {limit // 2**20} MiB")
        if time.monotonic() > deadline:
            raise TimeoutError
    # Only this marks an empty body as read, and so frees its connection for the next request.
    response.drain_conn()
    return bytes(content)


def _asked_pause(reply: Reply) -> float:
    try:
        return Retry().parse_retry_after(reply.headers.get("Retry-After", "0"))
    except (exceptions.InvalidHeader, ValueError, OverflowError):
        return 0


def _cause(error: Exception) -> str:
    if isinstance(error, socket.gaierror):
        return "its name is not known"
    if isinstance(error, exceptions.ProxyError):
        return "no connection through the proxy"
    if isinstance(error, exceptions.NewConnectionError):
        return "no connection"
    if isinstance(error, exceptions.TimeoutError | TimeoutError):
        return "no answer in time"
    if isinstance(error, exceptions.SSLError):
        return "its certificate is not trusted, or it speaks plain HTTP; see `registries`"
    return "the connection broke"
