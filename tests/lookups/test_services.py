import base64
import contextlib
import json
import ssl
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

import pytest

from backscan.cluster.files.cluster import FileCluster
from backscan.errors import EvaluationError
from backscan.lookups import services
from backscan.lookups.lookups import Lookups
from scripts.servers.certificates import Authority
from scripts.servers.proxy import tunnelling
from scripts.servers.services import serving


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.requests.append((self.command, self.headers, body))
        path, _, query = self.path.partition("?")
        asked = dict(parse_qsl(query))
        if path == "/stall":
            self.server.closing.wait()
            return
        self.send_response(int(asked.get("status", 200)))
        self.send_header("Location", asked.get("to", self.path))
        self.end_headers()
        self.wfile.write(asked.get("text", '{"ok": true}').encode())
        with contextlib.suppress(OSError):
            while path == "/flood":
                self.wfile.write(b" " * 2**20)
            while path == "/drip" and not self.server.closing.wait(0.02):
                self.wfile.write(b" ")

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def service():
    with serving(Handler) as server:
        yield server


@pytest.fixture
def other():
    with serving(Handler) as server:
        yield server


def allowing(*hosts, **options):
    return Lookups(FileCluster.of([]), allowed_hosts=hosts, **options)


@pytest.mark.parametrize("pattern", ["127.0.0.1", "127.0.0.*", "{host}"])
def test_an_allowed_service_is_called_once_and_without_credentials(service, pattern):
    lookups = allowing(pattern.format(host=service.host))
    assert [lookups.service_call(service.url, policy_namespace="") for _ in range(2)] == [
        {"ok": True}
    ] * 2
    [(_, headers, _)] = service.requests
    assert set(headers) == {"Host", "Accept-Encoding", "User-Agent"}
    assert lookups.reads == 2


def test_each_body_is_its_own_call(service):
    lookups = allowing(service.host)
    for number in (1, 2, 1):
        lookups.service_call(service.url, policy_namespace="", method="POST", body={"n": number})
    assert [json.loads(body) for *_, body in service.requests] == [{"n": 1}, {"n": 2}]


def test_a_global_entry_can_call_a_service(service):
    call = {
        "service": {"url": service.url, "headers": [{"key": "X-Team", "value": "shop"}]},
        "method": "POST",
        "data": [{"key": "n", "value": 1}],
    }
    lookups = allowing(service.host, global_entries={"e": {"spec": {"apiCall": call}}})
    assert lookups.global_entry("e", policy_namespace="") == {"ok": True}
    [(method, headers, body)] = service.requests
    assert (method, headers["X-Team"], body) == ("POST", "shop", '{"n":1}')


def test_calls_are_off_by_default_and_for_namespaced_policies(service):
    with pytest.raises(EvaluationError, match=f"calls to {service.host} are off"):
        allowing().service_call(service.url, policy_namespace="")
    with pytest.raises(EvaluationError, match="namespaced policy"):
        allowing(service.host).service_call(service.url, policy_namespace="shop")
    assert service.requests == []


@pytest.mark.parametrize(
    "url",
    [
        "http://{other}/",
        "http://{allowed}@{other}/",
        "http://{other}\\@{allowed}/",
        "http://{other}#@{allowed}/",
        "http://{allowed}/?status=302&to=http://{other}/",
        "http://{allowed}/?status=307&to=//{other}/",
        "ftp://{allowed}/",
    ],
)
def test_no_url_leads_off_the_list(service, other, url):
    address = url.format(allowed=service.host, other=other.host)
    with pytest.raises(EvaluationError):
        allowing(service.host).service_call(address, policy_namespace="")
    assert other.requests == []


def test_a_redirect_on_the_list_is_followed_without_the_credentials(service, other):
    url = f"http://me:p%40ss@{service.host}/?status=302&to={other.url}"
    answer = allowing("127.0.0.1").service_call(url, policy_namespace="", headers={"X-Key": "k"})
    assert answer == {"ok": True}
    assert (
        service.requests[0][1]["Authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    )
    assert [other.requests[0][1][name] for name in ("Authorization", "X-Key")] == [None, None]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("/?status=500&text=hunter2", "answered HTTP 500"),
        ("/?text=hunter2", "usable JSON"),
        ("/?status=302", "redirected more than 5 times"),
        ("/flood?", "more than 16 MiB"),
        ("/stall?", "no answer within"),
        ("/drip?", "no answer within"),
    ],
)
def test_a_misbehaving_service_is_an_error_without_credentials(service, monkeypatch, path, message):
    if "no answer" in message:
        monkeypatch.setattr(services, "_SECONDS", 0.2)
    url = f"http://me:hunter2@{service.host}{path}&token=hunter2"
    with pytest.raises(EvaluationError, match=message) as caught:
        allowing(service.host).service_call(url, policy_namespace="")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "options",
    [
        {"url": "http://hunter2/x@{host}/"},
        {"url": "http://me:hunter2/x@{host}/"},
        {"headers": {"X-Key": "hunter2\r\nX-Other: 1"}},
        {"ca_bundle": "hunter2"},
        {"method": "DELETE"},
    ],
)
def test_a_bad_request_is_neither_sent_nor_quoted(service, options):
    url = options.get("url", service.url).format(host=service.host)
    with pytest.raises(EvaluationError) as caught:
        allowing(service.host).service_call(**options | {"url": url}, policy_namespace="")
    assert "hunter2" not in str(caught.value)
    assert service.requests == []


def test_a_certificate_is_trusted_only_with_its_bundle(control_plane):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(control_plane.start().authority, control_plane.serving_key)
    with serving(Handler, tls) as server:
        lookups, bundle = allowing(server.host), control_plane.authority.read_text()
        assert lookups.service_call(server.url, policy_namespace="", ca_bundle=bundle) == {
            "ok": True
        }
        with pytest.raises(EvaluationError, match="certificate is not trusted"):
            lookups.service_call(server.url, policy_namespace="")


def test_a_bundle_may_be_an_intermediate_or_the_servers_own_certificate(tmp_path):
    intermediate = Authority(Authority())
    certificate, tls = intermediate.serving("service.invalid", tmp_path)
    with serving(Handler, tls) as server:
        for bundle in (intermediate.pem, certificate):
            call = allowing(server.host).service_call
            assert call(server.url, policy_namespace="", ca_bundle=bundle.decode()) == {"ok": True}


def test_the_environments_proxy_is_used(tmp_path, monkeypatch):
    certificate, tls = Authority().serving("service.invalid", tmp_path)

    def call():
        return allowing("service.invalid").service_call(
            "https://service.invalid", policy_namespace="", ca_bundle=certificate.decode()
        )

    with serving(Handler, tls) as server, tunnelling(server.server_port, "me:hunter2") as tunnel:
        monkeypatch.setenv("HTTPS_PROXY", f"me:hunter2@{tunnel.host}")
        assert call() == {"ok": True}
        assert tunnel.requests == ["service.invalid:443"]
        assert "Proxy-Authorization" not in server.requests[0][1]
        for scheme, cause in (("http", "through the proxy"), ("socks5", "HTTPS_PROXY: is not")):
            monkeypatch.setenv("HTTPS_PROXY", f"{scheme}://other:hunter2@{tunnel.host}")
            with pytest.raises(EvaluationError, match=cause) as caught:
                call()
            assert "hunter2" not in str(caught.value)
