"""Serves /healthz, /readyz and /metrics.

From a process of its own: a worker forks again whenever a child dies, and a thread that held a
lock or a connection at that moment would leave it broken in the new child.
"""

import math
import multiprocessing
import os
import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from backscan.errors import BackscanError, InputError
from backscan_tasks.pipeline.runtime import Runtime
from backscan_worker.metrics import FleetMetrics

_FORKING = multiprocessing.get_context("fork")


class Pulse:
    """Whether a process's loop is turning, in memory that it shares with the probes."""

    def __init__(self, patience_seconds: float) -> None:
        self._patience = patience_seconds
        self._deadline = _FORKING.RawValue("d")
        self.beat()

    def beat(self) -> None:
        self._deadline.value = time.monotonic() + self._patience

    def rest(self) -> None:
        """Until the next beat: the loop is waiting for something that no restart would mend."""
        self._deadline.value = math.inf

    @property
    def is_alive(self) -> bool:
        return bool(time.monotonic() < self._deadline.value)


class _Page(NamedTuple):
    status: HTTPStatus
    body: bytes
    content_type: str = "text/plain; charset=utf-8"


@contextmanager
def serving(address: str, runtime: Runtime, pulse: Pulse) -> Iterator[None]:
    """Does nothing if `address` is empty. Enter it before starting any thread."""
    if not address:
        yield
        return
    pages = {
        "/healthz": lambda: _verdict([] if pulse.is_alive else ["the main loop has stalled"]),
        "/readyz": lambda: _verdict(list(_silent_services(runtime))),
        "/metrics": lambda: _Page(
            HTTPStatus.OK, generate_latest(FleetMetrics(runtime)), CONTENT_TYPE_PLAIN_0_0_4
        ),
    }
    with _bound(address, pages) as server:
        process = _FORKING.Process(target=server.serve_while_parent_lives, name="probes")
        process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()


def _verdict(problems: list[str]) -> _Page:
    status = HTTPStatus.SERVICE_UNAVAILABLE if problems else HTTPStatus.OK
    return _Page(status, "".join(f"{line}\n" for line in problems or ["ok"]).encode())


def _silent_services(runtime: Runtime) -> Iterator[str]:
    """Without the reasons, which name hosts and users: anyone may ask."""
    for name, ask in (("database", runtime.database.ping), ("broker", runtime.broker.depth)):
        try:
            ask()
        except BackscanError:
            yield f"the {name} does not answer"


def _bound(address: str, pages: dict[str, Callable[[], _Page]]) -> "_Server":
    host, colon, port = address.rpartition(":")
    if not (colon and port.isdecimal() and len(port) <= 5 and 0 < int(port) < 2**16):
        remedy = "use HOST:PORT, such as 127.0.0.1:9090"
        raise InputError(f"{address!r} is not an address", field="--listen", remedy=remedy)
    try:
        return _Server(host.strip("[]"), int(port), pages)
    except (OSError, TypeError) as error:
        problem = f"cannot listen on {address}: {error}"
        raise InputError(problem, field="--listen", remedy="choose another address") from None


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, host: str, port: int, pages: dict[str, Callable[[], _Page]]) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.pages = pages
        self._parent = os.getpid()
        super().__init__((host, port), _Handler)

    def serve_while_parent_lives(self) -> None:
        # A signal to the whole process group must not end the probes while the parent drains.
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, signal.SIG_IGN)
        self.serve_forever()

    def service_actions(self) -> None:
        if os.getppid() != self._parent:
            raise SystemExit


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        make = self.server.pages.get(self.path.partition("?")[0])
        page = make() if make else _Page(HTTPStatus.NOT_FOUND, b"not found\n")
        self.send_response(page.status)
        self.send_header("Content-Type", page.content_type)
        self.send_header("Content-Length", str(len(page.body)))
        self.end_headers()
        self.wfile.write(page.body)

    def log_message(self, format: str, *args: Any) -> None:
        """Probes come every few seconds, and would drown the log."""
