"""A proxy in front of the test API server that records requests and injects faults.

proxy.on("GET", r"/pods\\?.*continue=", answer(410))
proxy.on("PATCH", "/deployments/", lambda exchange: edit_the_object(), times=2)
"""

import base64
import contextlib
import json
import re
import select
import socket
import ssl
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3

from scripts.servers.processes import LOOPBACK
from scripts.servers.services import serving

ALWAYS = float("inf")
_HOP_HEADERS = {"connection", "content-length", "host", "transfer-encoding"}


@dataclass
class Request:
    method: str
    path: str
    headers: urllib3.HTTPHeaderDict
    body: bytes

    def matches(self, method, pattern):
        return method in ("*", self.method) and re.search(pattern, self.path) is not None


@dataclass
class _Fault:
    method: str
    pattern: str
    action: object
    times: float
    after: int


def answer(status, body=b"injected fault", *, headers=None):
    """Answers without asking the server. A body that is not bytes is sent as JSON."""
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    return lambda exchange: exchange.reply(status, content, headers or {})


def drop(exchange):
    """Hangs up before the server sees the request."""
    exchange.hang_up()


def lose_answer(exchange):
    """Lets the server act, then hangs up."""
    exchange.ask_server()
    exchange.hang_up()


def stall(exchange):
    """Says nothing until the proxy closes."""
    exchange.proxy.closing.wait()
    exchange.hang_up()


def drip(exchange):
    """Sends a body that never ends, and is never silent for long."""
    exchange.hang_up()
    exchange.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100000000\r\n\r\n")
    while not exchange.proxy.closing.wait(0.02):
        exchange.wfile.write(b" ")


class FaultProxy:
    """`kubeconfig` leads through it as the administrator."""

    def __init__(self, control_plane):
        self.control_plane = control_plane
        self.requests = []
        self.closing = threading.Event()
        self.upstream = urllib3.PoolManager(
            ca_certs=str(control_plane.authority), retries=False, timeout=60, maxsize=16
        )
        self._faults = []
        self._lock = threading.Lock()
        self._server = _Listener(self)
        self.url = f"https://{LOOPBACK}:{self._server.server_port}"
        self.kubeconfig = self.kubeconfig_for(control_plane)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def kubeconfig_for(self, account):
        return self.control_plane.write_kubeconfig({"token": account.token}, server=self.url)

    def on(self, method, pattern, action, *, times=1, after=0):
        """Calls `action(exchange)` for requests whose path and query contain `pattern`.

        The first `after` of them pass untouched. A request that the action neither answers nor
        drops then goes on to the server. `method` may be "*".
        """
        with self._lock:
            self._faults.append(_Fault(method, pattern, action, times, after))

    def heal(self):
        with self._lock:
            self._faults.clear()

    def seen(self, method="*", pattern=""):
        return [request for request in self.requests if request.matches(method, pattern)]

    def receive(self, request):
        """Records the request, and returns the action that is due for it, if any."""
        with self._lock:
            self.requests.append(request)
            for fault in self._faults:
                if fault.times > 0 and request.matches(fault.method, fault.pattern):
                    fault.after -= 1
                    if fault.after < 0:
                        fault.times -= 1
                        return fault.action
        return None

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        self.upstream.clear()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Listener(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, proxy):
        super().__init__((LOOPBACK, 0), Exchange)
        self.proxy = proxy
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(proxy.control_plane.authority, proxy.control_plane.serving_key)

    def finish_request(self, request, client_address):
        # Clients that give up are the point of most faults.
        with contextlib.suppress(OSError), self._tls.wrap_socket(request, server_side=True) as tls:
            super().finish_request(tls, client_address)


class Exchange(BaseHTTPRequestHandler):
    """What an action is given: `asked` is the Request."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    @property
    def proxy(self):
        return self.server.proxy

    def ask_server(self):
        return self.proxy.upstream.request(
            self.asked.method,
            self.proxy.control_plane.url + self.asked.path,
            body=self.asked.body or None,
            headers=_end_to_end(self.asked.headers),
            decode_content=False,
        )

    def reply(self, status, body, headers):
        self._is_settled = True
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def hang_up(self):
        self._is_settled = self.close_connection = True

    def _serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = urllib3.HTTPHeaderDict(self.headers.items())
        self.asked = Request(self.command, self.path, headers, body)
        self._is_settled = False
        if self.proxy.closing.is_set():
            self.hang_up()
        elif action := self.proxy.receive(self.asked):
            action(self)
        if not self._is_settled:
            self._relay()

    def _relay(self):
        try:
            response = self.ask_server()
        except urllib3.exceptions.HTTPError:
            self.hang_up()
        else:
            self.reply(response.status, response.data, _end_to_end(response.headers))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve


def tunnelling(port, login):
    """An HTTP proxy that wants that login, and leads to that loopback port whatever is asked."""

    class Handler(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            self.server.requests.append(self.path)
            expected = f"Basic {base64.b64encode(login.encode()).decode()}"
            if self.headers["Proxy-Authorization"] != expected:
                self.send_error(407)
                return
            self.send_response(200)
            self.end_headers()
            with contextlib.suppress(OSError), socket.create_connection((LOOPBACK, port)) as server:
                peers = {server: self.connection, self.connection: server}
                while data := (source := select.select(peers, [], [])[0][0]).recv(65536):
                    peers[source].sendall(data)

    return serving(Handler)


def _end_to_end(headers):
    kept = [(name, value) for name, value in headers.items() if name.lower() not in _HOP_HEADERS]
    return urllib3.HTTPHeaderDict(kept)
