"""HTTP services on loopback, for the product to call."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from scripts.servers.processes import LOOPBACK


@contextmanager
def serving(handler, tls=None):
    """Handlers may note what they get in `requests`, and must return once `closing` is set."""
    with ThreadingHTTPServer((LOOPBACK, 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.requests, server.closing = [], threading.Event()
        server.host = f"{LOOPBACK}:{server.server_port}"
        server.url = f"{'https' if tls else 'http'}://{server.host}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


class Echo(BaseHTTPRequestHandler):
    """Answers with the request's method, its `Tier` header and its JSON body."""

    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        request = {"method": self.command, "tier": self.headers["Tier"], "body": body}
        self.server.requests.append(request)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(request).encode())

    do_POST = do_GET
