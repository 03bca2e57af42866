import base64
import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from backscan.cluster.live import kubeconfig
from backscan.cluster.live.cluster import LiveCluster
from backscan.errors import ClusterUnavailableError, InputError
from scripts.servers.processes import LOOPBACK
from scripts.servers.proxy import answer
from tests.support.live import BRISK, CANARY, EXEC_API, plugin, printing, user_of


@pytest.fixture
def connect(control_plane, proxy):
    def connected(user, time_limits=BRISK):
        path = control_plane.write_kubeconfig(user, server=proxy.url)
        return LiveCluster(path, time_limits=time_limits)

    return connected


def issuing(folder, **status):
    """A plugin that prints a file, and adds what it was asked to `runs`."""
    document = {"apiVersion": EXEC_API, "kind": "ExecCredential", "status": status}
    (folder / "credential").write_text(json.dumps(document))
    return plugin(
        'cd "$FOLDER"; echo "$KUBERNETES_EXEC_INFO" >> runs; cat credential',
        env=[{"name": "FOLDER", "value": str(folder)}],
        provideClusterInfo=True,
    )


def runs(folder):
    return [json.loads(line) for line in (folder / "runs").read_text().splitlines()]


def test_a_token_file_is_read_again(connect, control_plane, tmp_path):
    account, token = control_plane.account(), tmp_path / "token"
    token.write_text(f"{control_plane.token}\n")
    cluster = connect({"tokenFile": str(token)})
    assert user_of(cluster) == "admin"
    token.write_text(account.token)
    assert user_of(cluster) == account.user
    token.write_text("")
    with pytest.raises(ClusterUnavailableError, match="is empty"):
        user_of(cluster)


def test_a_rejected_token_is_read_again_from_the_kubeconfig(control_plane):
    path = control_plane.write_kubeconfig({"token": CANARY})
    cluster = LiveCluster(path)
    with pytest.raises(ClusterUnavailableError, match="rejected the credentials") as caught:
        user_of(cluster)
    assert CANARY not in str(caught.value)
    rotated = json.loads(control_plane.kubeconfig.read_text()) | {"current-context": "elsewhere"}
    path.write_text(json.dumps(rotated))
    assert user_of(cluster) == "admin"


def test_a_token_for_another_server_is_not_taken_up(control_plane, proxy):
    path = control_plane.write_kubeconfig({"token": "expired"}, server=proxy.url)
    cluster = LiveCluster(path)
    path.write_text(control_plane.kubeconfig.read_text())
    with pytest.raises(ClusterUnavailableError):
        user_of(cluster)
    assert {each.headers["Authorization"] for each in proxy.requests} == {"Bearer expired"}


def test_a_plugin_runs_once_and_again_when_its_token_is_rejected(
    connect, control_plane, proxy, tmp_path
):
    cluster = connect(issuing(tmp_path, token=control_plane.token))
    assert [user_of(cluster), user_of(cluster)] == ["admin", "admin"]
    assert [run["spec"]["cluster"]["server"] for run in runs(tmp_path)] == [proxy.url]
    proxy.on("POST", "", answer(401))
    assert user_of(cluster) == "admin"
    assert len(runs(tmp_path)) == 2


def test_a_plugin_runs_again_when_its_token_expires(connect, control_plane, tmp_path):
    past = "2020-01-01T00:00:00Z"
    cluster = connect(issuing(tmp_path, token=control_plane.token, expirationTimestamp=past))
    assert [user_of(cluster), user_of(cluster)] == ["admin", "admin"]
    assert len(runs(tmp_path)) == 2


@pytest.mark.parametrize(
    ("user", "cause"),
    [
        (plugin("echo session expired >&2; exit 3"), "exited with status 3: session expired"),
        (plugin(f"echo at https://me:{CANARY}@sso.example >&2; false"), "at https://sso.example"),
        (plugin(f"echo {CANARY}"), "did not print an ExecCredential"),
        (printing(), "neither a token nor a certificate"),
        (plugin("", command="no-such-plugin", installHint="install it"), "install it"),
    ],
)
def test_a_failing_plugin_is_named_and_nothing_is_sent(connect, proxy, user, cause):
    with pytest.raises(ClusterUnavailableError, match=f"credential plugin .*{cause}") as caught:
        connect(user).catalog()
    assert CANARY not in str(caught.value)
    assert proxy.requests == []


def test_a_hanging_plugin_is_ended(connect, proxy):
    with pytest.raises(ClusterUnavailableError, match="did not finish"):
        connect(plugin("sleep 600 & wait"), replace(BRISK, plugin=0.1)).catalog()
    assert proxy.requests == []


def test_a_login_prompt_reaches_the_terminal_and_may_take_its_time(control_plane):
    login = 'echo "enter code WXYZ" >&2; read reply; test "$reply" = done || exit 1; sleep 0.7'
    path = control_plane.write_kubeconfig(printing(login, token=control_plane.token))
    script = """
import fcntl, pathlib, sys, termios
from backscan.cluster.live.cluster import LiveCluster, TimeLimits
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
cluster = LiveCluster(pathlib.Path(sys.argv[1]), time_limits=TimeLimits(plugin=0.1))
print(cluster.read("/api/v1/namespaces/default")["kind"])
"""
    person, terminal = os.openpty()
    os.write(person, b"done\n")
    command = [sys.executable, "-c", script, path]
    output = subprocess.check_output(
        command, stdin=terminal, stderr=terminal, start_new_session=True
    )
    assert output == b"Namespace\n"
    assert b"enter code WXYZ" in os.read(person, 4096)
    os.close(person)
    os.close(terminal)


def test_client_certificates_come_from_the_file_or_a_plugin(control_plane, tmp_path):
    certificate, key = control_plane.client_authority.issue("auditor", "security")
    in_place = {
        "client-certificate-data": base64.b64encode(certificate).decode(),
        "client-key-data": base64.b64encode(key).decode(),
    }
    issued = issuing(
        tmp_path, clientCertificateData=certificate.decode(), clientKeyData=key.decode()
    )
    for user in (in_place, issued):
        assert user_of(LiveCluster(control_plane.write_kubeconfig(user))) == "auditor"


def test_impersonation_is_honoured(connect, control_plane):
    user = {"token": control_plane.token, "as": "zoë", "as-groups": ["one", "two"]}
    review = connect(user).review("/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    assert review["status"]["userInfo"] == {
        "username": "zoë",
        "groups": ["one", "two", "system:authenticated"],
    }


@pytest.mark.parametrize(
    "settings", [{"insecure-skip-tls-verify": True}, {"tls-server-name": "kubernetes.default"}]
)
def test_tls_settings_are_honoured(control_plane, tmp_path, settings):
    config = json.loads(control_plane.kubeconfig.read_text())
    config["clusters"][0]["cluster"] |= settings
    if "insecure-skip-tls-verify" in settings:
        del config["clusters"][0]["cluster"]["certificate-authority"]
    (tmp_path / "config").write_text(json.dumps(config))
    assert user_of(LiveCluster(tmp_path / "config")) == "admin"


def test_a_pods_own_account_comes_first_only_when_asked(control_plane, tmp_path, monkeypatch):
    account = control_plane.account()
    (tmp_path / "token").write_text(account.token)
    (tmp_path / "ca.crt").write_bytes(control_plane.authority.read_bytes())
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", LOOPBACK)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(control_plane.port))
    with pytest.raises(InputError, match="no cluster is configured"):
        LiveCluster()
    monkeypatch.setenv("KUBECONFIG", str(control_plane.kubeconfig))
    assert user_of(LiveCluster(in_cluster_first=True)) == account.user
    assert user_of(LiveCluster()) == "admin"
    assert user_of(LiveCluster(context="test", in_cluster_first=True)) == "admin"
    assert user_of(LiveCluster(control_plane.kubeconfig, in_cluster_first=True)) == "admin"
    monkeypatch.delenv("KUBECONFIG")
    assert LiveCluster().context_name == "in-cluster"
