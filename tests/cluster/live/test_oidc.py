"""The provider is a stand-in. Its tokens are a service account's, which the API server accepts."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

import pytest
import yaml
from kubernetes.config import new_client_from_config

from backscan.cluster.live.cluster import LiveCluster
from backscan.errors import ClusterUnavailableError
from scripts.servers.certificates import Authority
from scripts.servers.services import serving
from tests.support.live import BRISK, CANARY, user_of, user_of_kubectl

EXPIRED = "e30." + base64.urlsafe_b64encode(b'{"exp": 1000000000}').decode().rstrip("=") + ".c2ln"


class Provider(BaseHTTPRequestHandler):
    """Each refresh token works once."""

    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path.startswith("/stall"):
            self.server.closing.wait()
        self._reply(200, {"token_endpoint": f"{self.server.url}/token"})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if form["refresh_token"] != f"refresh-{self.server.refreshes}":
            self._reply(400, {"error": "invalid_grant", "error_description": CANARY})
            return
        self.server.refreshes += 1
        tokens = {"id_token": self.server.account.token, "access_token": "unused"}
        self._reply(200, tokens | {"refresh_token": f"refresh-{self.server.refreshes}"})

    def _reply(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


@pytest.fixture
def provider(control_plane, tmp_path):
    authority = Authority()
    (tmp_path / "provider.crt").write_bytes(authority.pem)
    with serving(Provider, authority.serving("provider.invalid", tmp_path)[1]) as server:
        server.account, server.refreshes = control_plane.start().account(), 0
        yield server


@pytest.fixture
def kubeconfig(control_plane, provider, proxy, tmp_path):
    def written(changes):
        config = {
            "idp-issuer-url": provider.url,
            "idp-certificate-authority": str(tmp_path / "provider.crt"),
            "client-id": "cli",
            "id-token": EXPIRED,
            "refresh-token": "refresh-0",
        }
        config = {key: value for key, value in (config | changes).items() if value}
        user = {"auth-provider": {"name": "oidc", "config": config}}
        return control_plane.write_kubeconfig(user, server=proxy.url)

    return written


@pytest.mark.parametrize("changes", [{}, {"client-secret": "shared"}, {"id-token": None}])
def test_a_token_is_refreshed_once_and_saved_for_kubectl(kubeconfig, provider, binaries, changes):
    path = kubeconfig(changes)
    path.chmod(0o640)
    clusters = [LiveCluster(path) for _ in range(3)]
    assert provider.requests == []
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(user_of, clusters)) == [provider.account.user] * 3
    assert user_of_kubectl(binaries, path) == provider.account.user
    saved = yaml.safe_load(path.read_text())["users"][0]["user"]["auth-provider"]["config"]
    assert (saved["refresh-token"], provider.refreshes) == ("refresh-1", 1)
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_token_that_cannot_be_refreshed_is_used_as_it_is(kubeconfig, provider):
    path = kubeconfig({"id-token": provider.account.token, "refresh-token": None})
    before = path.read_bytes()
    assert user_of(LiveCluster(path)) == provider.account.user
    assert (provider.requests, path.read_bytes()) == ([], before)


def test_a_failed_refresh_sends_and_changes_nothing(kubeconfig, provider, proxy):
    for changes, seconds, cause in [
        ({"refresh-token": "revoked"}, 30, "InvalidGrant"),
        ({"refresh-token": None, "id-token": None}, 30, "no token"),
        ({"idp-issuer-url": f"{provider.url}/stall"}, 0.2, "no answer within"),
    ]:
        path = kubeconfig(changes)
        before = path.read_bytes()
        with pytest.raises(ClusterUnavailableError, match=f"OIDC token.*{cause}") as caught:
            LiveCluster(path, time_limits=replace(BRISK, plugin=seconds)).catalog()
        assert CANARY not in str(caught.value)
        assert (proxy.requests, path.read_bytes()) == ([], before)


@pytest.mark.filterwarnings("ignore:Unverified HTTPS request")
def test_an_untrusted_provider_is_not_asked_as_the_library_would(kubeconfig, provider):
    path = kubeconfig({"idp-certificate-authority": None})
    with pytest.raises(ClusterUnavailableError, match="cannot refresh"):
        LiveCluster(path).catalog()
    assert provider.requests == []
    with suppress(Exception):
        new_client_from_config(str(path))
    assert provider.requests == ["/.well-known/openid-configuration"]
