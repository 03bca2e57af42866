"""Configuration alone: nothing here makes a request."""

import os
import subprocess
import sys

import pytest
from kubernetes.config import ConfigException, list_kube_config_contexts

from backscan.cluster.live.cluster import LiveCluster
from backscan.cluster.live.credentials import Credentials
from backscan.cluster.live.kubeconfig import load_context
from backscan.errors import InputError
from tests.support.live import CANARY

SERVER = "server: 'https://cluster.invalid'"


def config(name="prod", cluster=SERVER, user="token: abc"):
    return f"""\
current-context: {name}
contexts: [{{name: {name}, context: {{cluster: main, user: me}}}}]
clusters: [{{name: main, cluster: {{{cluster}}}}}]
users: [{{name: me, user: {{{user}}}}}]
"""


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def proof_of(path=None, context=""):
    chosen = load_context(path, context, in_cluster_first=False)
    return Credentials(chosen, lambda: chosen).current(1)


def test_the_first_file_of_a_list_wins(tmp_path, monkeypatch):
    written(tmp_path / "a" / "token", "from-a")
    files = [
        tmp_path / "missing",
        written(tmp_path / "empty", ""),
        written(tmp_path / "blank", "current-context: ''\nclusters: null"),
        written(tmp_path / "a" / "config", config("first", user="tokenFile: token, exec: null")),
        written(tmp_path / "b" / "config", config("second")),
    ]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(["", *map(str, files)]))
    assert LiveCluster().context_name == "first"
    assert proof_of(context="second").headers == (("Authorization", "Bearer from-a"),)
    assert LiveCluster(files[-1]).context_name == "second"


def test_the_client_librarys_merger_prefers_the_last_file_and_quotes_tokens(tmp_path):
    paths = [str(written(tmp_path / name, config(name))) for name in ("first", "second")]
    assert list_kube_config_contexts(os.pathsep.join(paths))[1]["name"] == "second"
    misindented = config().replace("user: {token: abc}", f"token: {CANARY}")
    with pytest.raises(ConfigException, match=CANARY):
        list_kube_config_contexts(str(written(tmp_path / "config", misindented)))


def test_the_home_folder_is_the_last_resort(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KUBECONFIG")
    with pytest.raises(InputError, match="no cluster is configured"):
        LiveCluster(in_cluster_first=True)
    written(tmp_path / ".kube" / "config", config())
    assert LiveCluster(in_cluster_first=True).context_name == "prod"


def test_credentials_never_cross_a_network_in_the_clear(tmp_path):
    path = written(tmp_path / "config", config(cluster="server: 'http://cluster.invalid'"))
    assert proof_of(path).headers == ()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"users: [{{token: {CANARY}\n  - :", "not valid YAML"),
        (f"{CANARY}", "not a valid kubeconfig"),
        ("", "no current-context"),
        (config().replace("context: prod", "context: prd"), "no context named 'prd'.*prod"),
        (config().replace("cluster: main", "cluster: x"), "no cluster named 'x'"),
        (config().replace("user: me", "user: x"), "no user named 'x'"),
        (config(cluster=""), "missing required field `server`"),
        (config(cluster="server: ''"), "server: is not an https"),
        (config(cluster=f"server: 'https://me:{CANARY}@host:port'"), "server: is not an https"),
        (config(cluster=f"server: 'https://me:1/{CANARY}@host'"), "server: is not an https"),
        (config(cluster=f"{SERVER}, proxy-url: 'ftp://me:{CANARY}@host'"), "proxy-url: is not"),
        (config(cluster=f"{SERVER}, certificate-authority: ca.crt"), "cannot read ca.crt"),
        (config(cluster=f"{SERVER}, certificate-authority-data: '!'"), "is not base64"),
        (config(cluster=f"{SERVER}, certificate-authority-data: YQ=="), "not a PEM certificate"),
        (config(user="client-certificate-data: YQ=="), "not a PEM certificate"),
        (config(user="tokenFile: absent"), "cannot read absent"),
        (config(user=f"token: [{CANARY}]"), "user 'me'.*token"),
        (config(user=f'token: "a\\n{CANARY}"'), "not one line"),
        (config(user="auth-provider: {name: azure}"), "use an exec plugin"),
        (config(user="exec: {command: a, apiVersion: b, interactiveMode: Always}"), "terminal"),
    ],
)
def test_a_bad_kubeconfig_names_its_file_and_cause_but_no_secret(tmp_path, text, cause):
    path = written(tmp_path / "config", text)
    with pytest.raises(InputError, match=cause) as caught:
        LiveCluster(path)
    assert caught.value.file == str(path)
    assert CANARY not in str(caught.value)


def test_a_named_file_must_be_readable(tmp_path):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(InputError, match="cannot read the kubeconfig"):
            LiveCluster(path)


def test_the_client_library_is_loaded_only_for_a_cluster_and_without_its_models(tmp_path):
    script = """
import pathlib, sys
from backscan.cluster.live.cluster import LiveCluster
print("kubernetes" in sys.modules)
LiveCluster(pathlib.Path(sys.argv[1]))
print("kubernetes.client.models.v1_pod" in sys.modules)
"""
    command = [sys.executable, "-c", script, written(tmp_path / "config", config())]
    assert subprocess.check_output(command) == b"False\nFalse\n"
