"""A receiver of notifications, for `serving`."""

import json
from email.message import Message
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple


class Received(NamedTuple):
    path: str
    headers: Message
    body: bytes
    status: int | None

    @property
    def json(self):
        return json.loads(self.body)


class Receiving(BaseHTTPRequestHandler):
    """Answers with the server's `status`, if that is set. With None it never answers."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = getattr(self.server, "status", 200)
        self.server.requests.append(Received(self.path, self.headers, body, status))
        if status is None:
            self.server.closing.wait()
            return
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass
