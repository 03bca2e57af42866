import signal
import socket
import time

import httpx2
import pytest

from backscan_worker.dashboard.access import SESSION_COOKIE, SESSION_SECONDS
from tests.support.dashboard import start_dashboard, visiting, words
from tests.support.processes import LOOPBACK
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


def test_a_session_ends_in_time_or_with_its_token(locked_site, sqlite_fleet, monkeypatch):
    assert locked_site.post("/", data={"token": TOKEN}).status_code == 200
    ends, signature = locked_site.cookies[SESSION_COOKIE].split(".")
    with visiting(sqlite_fleet, "a new token") as rotated:
        rotated.cookies.set(SESSION_COOKIE, f"{ends}.{signature}")
        assert rotated.get("/").status_code == 401
    prolonged = {"Cookie": f"{SESSION_COOKIE}={int(ends) + 1}.{signature}"}
    assert locked_site.get("/", headers=prolonged).status_code == 401
    later = time.time() + SESSION_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    expired = {"Cookie": f"{SESSION_COOKIE}={ends}.{signature}"}
    assert locked_site.get("/", headers=expired).status_code == 401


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
    local.environment["BACKSCAN_DASHBOARD_TOKEN"] = "open-sesame\n"
    process, url = start_dashboard(local)
    with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
        assert client.get("/?token=open-sesame").status_code == 401
        assert client.get("/", headers={"Authorization": "Bearer open-sesame"}).status_code == 200
    process.popen.send_signal(signal.SIGTERM)
    assert process.popen.wait(60) == 0
    assert "open-sesame" not in local.logs()
