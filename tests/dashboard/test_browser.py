"""The real command, in real Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from scripts.servers.installation import Installation
from scripts.servers.processes import PATIENCE_SECONDS
from tests.support.dashboard import start_dashboard
from tests.support.sample_fleet import MARKUP, TOUR
from tests.support.skipping import skip_unless_in_ci

TOKEN = "open-sesame-and-barley"
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        skip_unless_in_ci("NOT TESTED IN A BROWSER: chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture(scope="module")
def url(browser, sqlite_fleet, tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("served"), sqlite_fleet.database_url) as installation:
        installation.environment = sqlite_fleet.environment | {"BACKSCAN_DASHBOARD_TOKEN": TOKEN}
        yield start_dashboard(installation)[1]


@pytest.fixture
def stranger(browser, url):
    with browser.new_context(base_url=url) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        yield context.new_page()


@pytest.fixture
def page(stranger):
    stranger.set_extra_http_headers({"Authorization": f"Bearer {TOKEN}"})
    return stranger


def test_a_shared_link_survives_signing_in(stranger, url):
    stranger.goto("/findings?q=cart")
    stranger.get_by_label("Token").fill(TOKEN)
    stranger.keyboard.press("Enter")
    expect(stranger.get_by_role("link", name="shop/cart")).to_be_visible()
    assert stranger.url == f"{url}/findings?q=cart"
    stranger.get_by_role("button", name="Sign out").click()
    expect(stranger.get_by_label("Token")).to_be_visible()


@pytest.mark.parametrize("width", [320, 1280])
def test_pages_fit_and_load_only_their_own_files(page, url, width):
    fetched, complaints = [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.set_viewport_size({"width": width, "height": 800})
    for address in TOUR:
        assert page.goto(address).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
        assert page.locator("script").count() == 0
    assert all(each.startswith(f"{url}/") for each in fetched)
    assert complaints == []


def test_the_keyboard_gets_from_a_search_to_an_object(page):
    page.goto("/findings?cluster=prod")
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.get_by_label("Search")).to_be_focused()
    page.keyboard.type("onerror")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.locator("article")).to_have_count(1)
    page.get_by_role("button", name="Filter").focus()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text(f"ConfigMap shop/{MARKUP}")
    assert page.locator("main img").count() == 0


def test_colours_follow_the_system(page):
    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return sum(map(int, colour.strip("rgb()").split(","))) / 3

    page.goto("/")
    assert brightness("dark") < 50
    assert brightness("light") > 200


def test_the_trend_is_drawn(page):
    page.goto("/")
    chart = page.get_by_role("img", name="Open problems went from 6 to 4")
    assert chart.locator("polygon.high").bounding_box()["height"] > 20
