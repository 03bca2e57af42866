from dataclasses import replace
from email.utils import formatdate

import pytest

from backscan.cluster.live import calls
from backscan.cluster.live.cluster import LiveCluster
from backscan.errors import ClusterError, ClusterUnavailableError, ListingExpiredError
from scripts.servers.certificates import Authority
from scripts.servers.processes import LOOPBACK, free_port
from scripts.servers.proxy import ALWAYS, answer, drip, drop, lose_answer, stall
from tests.support.kinds import CONFIG_MAPS, PODS
from tests.support.live import BRISK, CANARY


def cut_short(exchange):
    exchange.hang_up()
    exchange.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\n{"items": [')


@pytest.fixture
def pauses(monkeypatch):
    """The retry loop's pauses, recorded rather than taken."""
    taken = []

    class Clock:
        monotonic, time, sleep = calls.time.monotonic, calls.time.time, taken.append

    monkeypatch.setattr(calls, "time", Clock)
    return taken


@pytest.mark.parametrize(
    "fault",
    [
        *(pytest.param(answer(code), id=str(code)) for code in (429, 500, 502, 503, 504)),
        pytest.param(answer(200, headers={"Content-Encoding": "gzip"}), id="bad-gzip"),
        drop,
        lose_answer,
        cut_short,
    ],
)
def test_a_fault_in_mid_list_changes_nothing(cluster, proxy, namespace, config_maps, fault):
    undisturbed = cluster.objects(CONFIG_MAPS, namespace)
    proxy.on("GET", "continue=", fault, times=2)
    assert cluster.objects(CONFIG_MAPS, namespace) == undisturbed
    assert len(proxy.requests) == 3 + 3 + 2


def test_a_stalled_request_is_made_again(proxy, namespace):
    proxy.on("GET", "/pods", stall)
    cluster = LiveCluster(proxy.kubeconfig, time_limits=replace(BRISK, silence=0.5))
    assert cluster.objects(PODS, namespace) == []
    assert len(proxy.requests) >= 2


@pytest.mark.parametrize("fault", [stall, drip])
def test_a_call_has_an_end(proxy, fault):
    proxy.on("GET", "/pods", fault, times=ALWAYS)
    with pytest.raises(ClusterUnavailableError, match="timed out"):
        LiveCluster(proxy.kubeconfig, time_limits=replace(BRISK, call=0.3)).objects(PODS)


def test_a_broken_server_is_given_up_on(cluster, proxy):
    proxy.on("GET", "/pods", answer(500, {"message": CANARY}), times=ALWAYS)
    with pytest.raises(ClusterUnavailableError, match=r"list pods.*500") as caught:
        cluster.objects(PODS)
    assert len(proxy.requests) == BRISK.attempts
    assert CANARY not in str(caught.value)


def test_retry_after_is_honoured_beyond_the_usual_attempts(cluster, proxy, namespace, pauses):
    proxy.on("GET", "/pods", answer(429, headers={"Retry-After": "2"}), times=8)
    assert cluster.objects(PODS, namespace) == []
    assert pauses == pytest.approx([2] * 8, abs=0.01)


@pytest.mark.parametrize("when", ["3600", formatdate(2**33, usegmt=True)])
def test_a_wait_longer_than_the_call_is_not_begun(cluster, proxy, pauses, when):
    proxy.on("GET", "/pods", answer(429, headers={"Retry-After": when}))
    with pytest.raises(ClusterUnavailableError, match="429"):
        cluster.objects(PODS)
    assert pauses == []


def test_an_expired_listing_is_reported_or_begun_again(cluster, proxy, namespace, config_maps):
    proxy.on("GET", "continue=", answer(410), times=2)
    with pytest.raises(ListingExpiredError):
        list(cluster.pages(CONFIG_MAPS, namespace))
    listed = cluster.objects(CONFIG_MAPS, namespace)
    assert [each["metadata"]["name"] for each in listed] == config_maps
    proxy.on("GET", "continue=", answer(410), times=ALWAYS)
    with pytest.raises(ListingExpiredError):
        cluster.objects(CONFIG_MAPS, namespace)


@pytest.mark.parametrize("tokens", ["aa", "aba"])
@pytest.mark.usefixtures("capped")
def test_a_continue_token_that_repeats_is_not_followed(cluster, proxy, tokens):
    for token in tokens:
        proxy.on("GET", "/pods", answer(200, {"metadata": {"continue": token}, "items": []}))
    with pytest.raises(ClusterUnavailableError, match=r"list pods.*repeated a continue token"):
        cluster.objects(PODS)
    assert len(proxy.requests) == len(tokens)


def test_a_redirect_is_not_followed(cluster, proxy):
    proxy.on("GET", "/pods", answer(307, headers={"Location": f"{proxy.url}/api"}))
    with pytest.raises(ClusterError, match="307"):
        cluster.objects(PODS)
    assert len(proxy.requests) == 1


@pytest.mark.parametrize(
    "body", [b"<html>Sign in</html>", b"", {}, [], {"metadata": {}, "items": [{}]}]
)
def test_a_foreign_answer_is_not_an_empty_cluster(cluster, proxy, body):
    proxy.on("GET", "", answer(200, body), times=ALWAYS)
    with pytest.raises(ClusterUnavailableError, match="not a Kubernetes API server"):
        cluster.objects(PODS)
    with pytest.raises(ClusterError):
        cluster.catalog()


def test_a_refused_connection_names_the_address_and_no_password(control_plane):
    address = f"{LOOPBACK}:{free_port()}"
    kubeconfig = control_plane.write_kubeconfig({}, server=f"https://me:{CANARY}@{address}")
    with pytest.raises(ClusterUnavailableError) as caught:
        LiveCluster(kubeconfig, time_limits=BRISK).catalog()
    assert str(caught.value) == (
        f"cannot discover the API at https://{address}: cannot connect: Connection refused"
    )


def test_a_restarted_server_is_reached_again(control_plane, namespace):
    cluster = LiveCluster(control_plane.kubeconfig, time_limits=BRISK)
    identity = cluster.identity()
    control_plane.stop()
    with pytest.raises(ClusterUnavailableError):
        cluster.objects(PODS, namespace)
    control_plane.start()
    assert cluster.identity() == identity


def test_an_untrusted_server_is_sent_nothing(proxy, control_plane, tmp_path):
    (tmp_path / "other.crt").write_bytes(Authority().pem)
    text = proxy.kubeconfig.read_text().replace(str(control_plane.authority), "other.crt")
    (tmp_path / "config").write_text(text)
    with pytest.raises(ClusterUnavailableError, match="certificate is not trusted"):
        LiveCluster(tmp_path / "config").catalog()
    assert proxy.requests == []
