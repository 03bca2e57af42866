import pytest

from backscan.cluster.live.cluster import LiveCluster
from backscan.errors import ClusterUnavailableError, InputError
from scripts.servers.proxy import tunnelling
from tests.support.live import BRISK, CANARY, user_of, user_of_kubectl, with_cluster

LOGIN = f"me:{CANARY}"


@pytest.fixture
def tunnel(control_plane):
    with tunnelling(control_plane.start().port, LOGIN) as listener:
        yield listener.host


def through(proxy_url, control_plane, folder):
    path = with_cluster(control_plane.kubeconfig, folder, {"proxy-url": proxy_url})
    return LiveCluster(path, time_limits=BRISK)


def test_the_kubeconfigs_proxy_is_used_with_its_login(tunnel, control_plane, tmp_path):
    with through(f"http://{LOGIN}@{tunnel}", control_plane, tmp_path) as cluster:
        assert user_of(cluster) == "admin"
    with pytest.raises(ClusterUnavailableError, match="through the proxy") as caught:
        through(f"http://{LOGIN}-old@{tunnel}", control_plane, tmp_path).catalog()
    assert CANARY not in str(caught.value)


def test_the_environments_proxy_is_not_used_for_loopback(tunnel, control_plane, monkeypatch):
    monkeypatch.setenv("https_proxy", f"http://{tunnel}")
    assert user_of(LiveCluster(control_plane.kubeconfig)) == "admin"


def test_the_environments_proxy_needs_no_scheme(
    tunnel, control_plane, binaries, tmp_path, monkeypatch
):
    remote = {"server": "https://cluster.invalid", "tls-server-name": "kubernetes.default"}
    path = with_cluster(control_plane.kubeconfig, tmp_path, remote)
    monkeypatch.setenv("HTTPS_PROXY", f"{LOGIN}@{tunnel}")
    monkeypatch.setenv("NO_PROXY", "*.cluster.invalid")
    monkeypatch.setenv("ALL_PROXY", f"socks5://{tunnel}")
    assert user_of(LiveCluster(path)) == user_of_kubectl(binaries, path) == "admin"
    monkeypatch.setenv("HTTPS_PROXY", f"socks5://{LOGIN}@{tunnel}")
    with pytest.raises(InputError, match=r"^HTTPS_PROXY: is not an https or http address$"):
        LiveCluster(path)
