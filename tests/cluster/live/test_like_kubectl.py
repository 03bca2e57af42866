"""The same files, given to kubectl, to backscan, and to the client library on its own."""

import base64
import json
import tempfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

import pytest
import yaml
from kubernetes.config import new_client_from_config

from backscan.cluster.live.cluster import LiveCluster
from backscan.errors import BackscanError
from scripts.servers.certificates import Authority
from scripts.servers.services import serving
from tests.support.live import BRISK, plugin, printing, user_of, user_of_kubectl, with_cluster

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


def user_of_backscan(path):
    with suppress(BackscanError), LiveCluster(path, time_limits=BRISK) as cluster:
        return user_of(cluster)
    return None


def user_of_library(path):
    """None if it sends nothing, or the status if the server turns it away."""
    with suppress(Exception), new_client_from_config(str(path)) as client:
        headers = {"Content-Type": "application/json"}
        request = client.param_serialize(
            "POST", REVIEWS, header_params=headers, body={"spec": {}}, auth_settings=["BearerToken"]
        )
        response = client.call_api(*request)
        if response.status != 201:
            return response.status
        return json.loads(response.read())["status"]["userInfo"]["username"]
    return None


@pytest.fixture
def users(control_plane):
    """Named `user` entries, and the files that they refer to."""
    token, folder = control_plane.start().token, control_plane.folder
    certificate, key = control_plane.client_authority.issue("auditor", "security")
    (folder / "auditor.crt").write_bytes(certificate)
    (folder / "auditor.key").write_bytes(key)
    (folder / "token-line").write_text(f"{token}\n")
    (folder / "token-bare").write_text(token)
    (folder / "login").write_text("#!/bin/sh\n" + printing(token=token)["exec"]["args"][1])
    (folder / "login").chmod(0o755)
    files = {"client-certificate": "auditor.crt", "client-key": "auditor.key"}
    pair = {"clientCertificateData": certificate.decode(), "clientKeyData": key.decode()}
    return {
        "certificate-files": files,
        "empty-data-beside-files": files | {"client-certificate-data": "", "client-key-data": ""},
        "token-file-with-newline": {"tokenFile": "token-line"},
        "token-file-and-token": {"tokenFile": "token-bare", "token": "old"},
        "impersonation": {"token": token, "as": "auditor"},
        "plugin-beside-the-file": plugin("", command="./login"),
        "plugin-null-key": printing(token=token, clientKeyData=None, expirationTimestamp=None),
        "plugin-null-token": printing(token=None, **pair),
        "plugin-and-certificate": printing(token="unused") | files,
        "plugin-fails": plugin("exit 1"),
        "plugin-gives-nothing": printing(),
        "plugin-of-another-version": {
            "exec": printing(token=token)["exec"]
            | {"apiVersion": "client.authentication.k8s.io/v1beta1"}
        },
        "provider-and-token": {
            "token": token,
            "auth-provider": {
                "name": "oidc",
                "config": {"idp-issuer-url": "https://127.0.0.1:1", "client-id": "cli"},
            },
        },
    }


@pytest.mark.parametrize(
    ("name", "expected", "library"),
    [
        ("certificate-files", "auditor", "auditor"),
        ("empty-data-beside-files", "auditor", 403),
        ("token-file-with-newline", "admin", None),
        ("token-file-and-token", "admin", 401),
        ("impersonation", "auditor", "admin"),
        ("plugin-beside-the-file", "admin", "admin"),
        ("plugin-null-key", "admin", "admin"),
        ("plugin-null-token", "auditor", 401),
        ("plugin-and-certificate", "auditor", "auditor"),
        ("plugin-fails", None, 403),
        ("plugin-gives-nothing", None, 403),
        ("plugin-of-another-version", None, 403),
        ("provider-and-token", "admin", None),
    ],
)
def test_a_user_signs_in_as_with_kubectl(control_plane, binaries, users, name, expected, library):
    """403 is the answer to a request without credentials."""
    path = control_plane.write_kubeconfig(users[name])
    assert user_of_backscan(path) == user_of_kubectl(binaries, path) == expected
    assert user_of_library(path) == library


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(lambda config: json.dumps(config, indent="\t").encode(), id="tabs"),
        pytest.param(lambda config: f"{yaml.dump(config)}---\n".encode(), id="trailing-dashes"),
        pytest.param(
            lambda config: f"{yaml.dump(config)}---\nusers: []".encode(), id="two-documents"
        ),
        pytest.param(lambda config: yaml.dump(config).encode("utf-16"), id="utf-16"),
    ],
)
def test_a_file_is_read_as_by_kubectl(control_plane, binaries, tmp_path, saved):
    path = tmp_path / "config"
    path.write_bytes(saved(json.loads(control_plane.start().kubeconfig.read_text())))
    assert user_of_backscan(path) == user_of_kubectl(binaries, path) == "admin"
    assert user_of_library(path) is None


def test_a_users_files_are_beside_the_kubeconfig_that_names_them(
    control_plane, binaries, users, tmp_path, monkeypatch
):
    config = json.loads(control_plane.kubeconfig.read_text()) | {"users": []}
    (tmp_path / "config").write_text(json.dumps(config))
    paths = f"{tmp_path / 'config'}:{control_plane.write_kubeconfig(users['certificate-files'])}"
    monkeypatch.setenv("KUBECONFIG", paths)
    assert user_of_backscan(None) == user_of_kubectl(binaries, "") == "auditor"
    assert user_of_library(paths) is None


def test_no_key_is_left_on_disk(control_plane, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    pair = control_plane.start().client_authority.issue("auditor", "security")
    certificate, key = (base64.b64encode(each).decode() for each in pair)
    user = {"client-certificate-data": certificate, "client-key-data": key}
    path = control_plane.write_kubeconfig(user)
    assert user_of_backscan(path) == "auditor"
    assert list(tmp_path.iterdir()) == []
    assert user_of_library(path) == "auditor"
    assert pair[1] in [each.read_bytes() for each in tmp_path.iterdir()]


class Reviewer(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
        self.send_response(201)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review | {"status": {"userInfo": {"username": "me"}}}).encode())


@pytest.mark.parametrize(
    ("trusted", "expected"), [("intermediate", "me"), ("pinned", "me"), ("sibling", None)]
)
def test_an_authority_need_not_be_a_root(control_plane, binaries, tmp_path, trusted, expected):
    root = Authority()
    intermediate = Authority(root)
    certificate, tls = intermediate.serving("cluster.invalid", tmp_path)
    choices = {
        "intermediate": intermediate.pem,
        "pinned": certificate,
        "sibling": Authority(root).pem,
    }
    (tmp_path / "ca.crt").write_bytes(choices[trusted])
    with serving(Reviewer, tls) as server:
        settings = {"server": server.url, "certificate-authority": "ca.crt"}
        path = with_cluster(control_plane.kubeconfig, tmp_path, settings)
        assert user_of_backscan(path) == user_of_kubectl(binaries, path) == expected
