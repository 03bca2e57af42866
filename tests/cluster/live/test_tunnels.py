import base64
import json
import select
import socket
from http.server import BaseHTTPRequestHandler

import pytest

from backscan.cluster.live.cluster import LiveCluster
from backscan.errors import ClusterUnavailableError
from tests.support.live import BRISK, CANARY, user_of
from tests.support.processes import LOOPBACK
from tests.support.services import serving

LOGIN = f"me:{CANARY}"


@pytest.fixture
def tunnel(control_plane):
    """The address of an HTTP proxy that wants LOGIN and leads only to the test server."""

    class Handler(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            expected = f"Basic {base64.b64encode(LOGIN.encode()).decode()}"
            if self.headers["Proxy-Authorization"] != expected:
                self.send_error(407)
                return
            self.send_response(200)
            self.end_headers()
            with socket.create_connection((LOOPBACK, control_plane.port)) as server:
                peers = {server: self.connection, self.connection: server}
                while data := (source := select.select(peers, [], [])[0][0]).recv(65536):
                    peers[source].sendall(data)

    with serving(Handler) as listener:
        yield listener.host


def through(proxy_url, control_plane, folder):
    config = json.loads(control_plane.kubeconfig.read_text())
    config["clusters"][0]["cluster"]["proxy-url"] = proxy_url
    (folder / "config").write_text(json.dumps(config))
    return LiveCluster(folder / "config", time_limits=BRISK)


def test_the_kubeconfigs_proxy_is_used_with_its_login(tunnel, control_plane, tmp_path):
    with through(f"http://{LOGIN}@{tunnel}", control_plane, tmp_path) as cluster:
        assert user_of(cluster) == "admin"
    with pytest.raises(ClusterUnavailableError, match="through the proxy") as caught:
        through(f"http://{LOGIN}-old@{tunnel}", control_plane, tmp_path).catalog()
    assert CANARY not in str(caught.value)


def test_the_environments_proxy_is_not_used_for_loopback(tunnel, control_plane, monkeypatch):
    monkeypatch.setenv("https_proxy", f"http://{tunnel}")
    assert user_of(LiveCluster(control_plane.kubeconfig)) == "admin"
