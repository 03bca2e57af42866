import signal
import socket
import time

import httpx2
import pytest
from starlette.testclient import TestClient

from backscan_worker.dashboard.access import SESSION_COOKIE
from backscan_worker.dashboard.guesses import CLIENTS, GUESSES, WINDOW_SECONDS, GuessLimit
from backscan_worker.dashboard.sessions import SESSION_SECONDS
from scripts.servers.processes import LOOPBACK
from scripts.servers.stores import RedisServer
from tests.support.dashboard import start_dashboard, visiting, words
from tests.support.sample_fleet import TOUR

TOKEN = "corrèct horse+battery"


@pytest.fixture
def open_site(sqlite_fleet):
    with visiting(sqlite_fleet) as site:
        yield site


@pytest.fixture
def locked_site(sqlite_fleet):
    with visiting(sqlite_fleet, TOKEN) as site:
        yield site


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8080", 200),
        ("LOCALHOST", 200),
        ("127.0.0.1:9", 200),
        ("[::1]:8080", 200),
        ("rebound.example:8080", 403),
        ("localhost.rebound.example", 403),
        ("127.0.0.1.rebound.example", 403),
        ("[", 403),
        ("", 403),
    ],
)
def test_without_a_token_only_loopback_names_are_served(open_site, host, status):
    assert open_site.get("/", headers={"Host": host}).status_code == status


def test_with_a_token_every_page_needs_it(locked_site):
    bearer = {"Authorization": f"Bearer {TOKEN}".encode(), "Host": "backscan.example"}
    for page in TOUR:
        refusal = locked_site.get(page)
        assert refusal.status_code == 401
        assert "prod" not in refusal.text
        assert locked_site.get(page, headers=bearer).status_code == 200
    assert locked_site.get("/healthz").text == "ok\n"


@pytest.mark.parametrize("header", ["Bearer", "Bearer wrong", f"Bearer {TOKEN}x", f"Basic {TOKEN}"])
def test_other_credentials_are_refused(locked_site, header):
    assert locked_site.get("/", headers={"Authorization": header.encode()}).status_code == 401


def test_a_token_in_the_address_is_not_taken(locked_site):
    page = locked_site.get("/", params={"token": TOKEN})
    assert page.status_code == 401
    assert "battery" not in page.text


def test_signing_in_sets_a_cookie_that_does_not_hold_the_token(locked_site):
    assert "not the token" in words(locked_site.post("/", data={"token": "wrong"}))
    assert not locked_site.cookies
    options = {"headers": {"X-Forwarded-Proto": "https"}, "follow_redirects": False}
    answer = locked_site.post("/findings?q=cart", data={"token": TOKEN}, **options)
    assert answer.headers["location"] == "/findings?q=cart"
    cookie = answer.headers["set-cookie"]
    assert {"HttpOnly", "SameSite=lax", "Secure"} <= set(cookie.split("; "))
    assert "battery" not in cookie


def test_signing_in_never_leads_to_another_site(locked_site):
    address = f"http://{LOOPBACK}//elsewhere.example"
    answer = locked_site.post(address, data={"token": TOKEN}, follow_redirects=False)
    assert answer.headers["location"] == "/elsewhere.example"


def test_a_huge_form_is_refused(locked_site):
    assert locked_site.post("/", data={"token": "x" * 100_000}).status_code == 413


def signed_in(site):
    """The headers of a browser that has signed in."""
    answer = site.post("/", data={"token": TOKEN}, follow_redirects=False)
    cookie = answer.cookies[SESSION_COOKIE]
    site.cookies.clear()
    return {"Cookie": f"{SESSION_COOKIE}={cookie}"}


def test_a_session_ends_in_time(locked_site, monkeypatch):
    browser = signed_in(locked_site)
    assert locked_site.get("/", headers=browser).status_code == 200
    assert locked_site.get("/", headers={"Cookie": browser["Cookie"] + "0"}).status_code == 401
    later = time.time() + SESSION_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert locked_site.get("/", headers=browser).status_code == 401


def test_signing_out_ends_that_session_and_no_other(locked_site):
    leaving, staying = signed_in(locked_site), signed_in(locked_site)
    locked_site.post("/sign-out", headers=leaving)
    assert locked_site.get("/", headers=leaving).status_code == 401
    assert locked_site.get("/", headers=staying).status_code == 200


def test_replicas_share_sessions_and_a_new_token_ends_them(local, broker_url):
    local.environment |= {"BACKSCAN_BROKER_URL": broker_url, "BACKSCAN_DASHBOARD_TOKEN": TOKEN}
    (_, first), (_, second) = start_dashboard(local), start_dashboard(local)
    with httpx2.Client(base_url=first, trust_env=False, timeout=60) as client:
        browser = signed_in(client)
        assert client.get(second, headers=browser).status_code == 200
        with visiting(local, "quite another token") as rotated:
            assert rotated.get("/", headers=browser).status_code == 401
        client.post(f"{second}/sign-out", headers=browser)
        assert client.get(first, headers=browser).status_code == 401


def test_without_redis_one_can_sign_in_and_is_told_of_a_failed_sign_out(local, binaries):
    with RedisServer(binaries) as redis:
        local.environment["BACKSCAN_BROKER_URL"] = redis.url
        with visiting(local, TOKEN) as site:
            before = signed_in(site)
            redis.stop()
            assert site.get("/", headers=before).status_code == 401
            assert site.post("/sign-out", headers=before).status_code == 503
            during = signed_in(site)
            assert site.get("/", headers=during).status_code == 200
            site.post("/sign-out", headers=during)
            assert site.get("/", headers=during).status_code == 401


def by_form(site, token):
    return site.post("/", data={"token": token}, follow_redirects=False)


def by_header(site, token):
    return site.get("/", headers={"Authorization": f"Bearer {token}".encode()})


@pytest.mark.parametrize("guess", [by_form, by_header])
def test_guesses_are_limited_and_lock_nobody_else_out(locked_site, guess):
    browser = signed_in(locked_site)
    assert {guess(locked_site, "wrong").status_code for _ in range(GUESSES)} == {401}
    # Were the right token let in, a guesser would still learn from every try.
    for offer in (by_form, by_header):
        refusal = offer(locked_site, TOKEN)
        assert refusal.status_code == 429
        assert 0 < int(refusal.headers["retry-after"]) <= WINDOW_SECONDS
        assert "Too many wrong tokens" in words(refusal)
    assert locked_site.get("/", headers=browser).status_code == 200
    elsewhere = TestClient(locked_site.app, client=("127.0.0.2", 1))
    assert by_header(elsewhere, TOKEN).status_code == 200


def test_the_limit_lifts_and_many_addresses_share_one(monkeypatch):
    limit = GuessLimit()
    for number in range(CLIENTS + GUESSES):
        address = f"127.1.{number // 256}.{number % 256}"
        assert not limit.seconds_to_wait(address)
        limit.count(address)
    assert limit.seconds_to_wait("127.2.0.1")
    later = time.monotonic() + WINDOW_SECONDS + 1
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert not limit.seconds_to_wait("127.2.0.1")


def test_an_ipv6_network_is_one_client():
    limit = GuessLimit()
    for number in range(GUESSES):
        limit.count(f"2001:db8::{number}")
    assert limit.seconds_to_wait("2001:db8::ffff")
    assert not limit.seconds_to_wait("2001:db8:1::1")


def test_a_short_token_is_refused_at_start(local, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it tried to listen"))
    local.environment["BACKSCAN_DASHBOARD_TOKEN"] = "hunter2" + " " * 20
    done = local.run("dashboard")
    assert done.status == 2
    assert "BACKSCAN_DASHBOARD_TOKEN" in done.stderr
    assert "openssl rand -hex 24" in done.stderr
    assert "hunter2" not in done.stderr


def test_refusals_carry_the_content_policy_too(open_site, locked_site):
    for page in (open_site.get("/"), open_site.get("/nowhere"), locked_site.get("/")):
        assert page.headers["content-security-policy"].startswith("default-src 'none'")
        assert page.headers["cache-control"] == "no-store"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "backscan.example"])
@pytest.mark.parametrize("token", ["", " \n"])
def test_another_address_is_refused_without_a_token(local, monkeypatch, host, token):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it tried to listen"))
    local.environment["BACKSCAN_DASHBOARD_TOKEN"] = token
    done = local.run("dashboard", "--host", host)
    assert done.status == 2
    assert "not a loopback address; set BACKSCAN_DASHBOARD_TOKEN" in done.stderr


def test_a_port_in_use_gets_one_message(local):
    with socket.create_server((LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        done = local.run("dashboard", "--port", port)
    assert done.status == 2
    assert done.stderr == (
        f"backscan: cannot listen on {LOOPBACK}:{port}: the port is in use; "
        "choose another with --port\n"
    )


def test_the_command_serves_logs_no_token_and_stops_cleanly(local):
    local.environment["BACKSCAN_DASHBOARD_TOKEN"] = "open-sesame-and-barley\n"
    process, url = start_dashboard(local)
    with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
        assert client.get("/?token=open-sesame-and-barley").status_code == 401
        assert (
            client.get("/", headers={"Authorization": "Bearer open-sesame-and-barley"}).status_code
            == 200
        )
    process.popen.send_signal(signal.SIGTERM)
    assert process.popen.wait(60) == 0
    assert "open-sesame-and-barley" not in local.logs()
