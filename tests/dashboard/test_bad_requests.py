import pytest
from hypothesis import given, settings, strategies as st

from scripts.servers.installation import Installation
from scripts.servers.processes import LOOPBACK, free_port
from tests.support.dashboard import visiting, words
from tests.support.sample_fleet import CART


@pytest.mark.parametrize(
    ("address", "status", "advice"),
    [
        ("/findings?page=0", 400, "parameter page is not valid"),
        ("/findings?page=two", 400, "parameter page is not valid"),
        (f"/findings?page={10**30}", 400, "parameter page is not valid"),
        ("/findings?dormant=maybe", 400, "parameter dormant is not valid"),
        ("/findings?severity=dire", 400, "must be one of critical, high"),
        ("/findings?result=pass", 400, "must be one of fail, warn, error"),
        ("/findings?sevrity=high", 400, "no parameter 'sevrity'"),
        ("/findings?q=a&q=b", 400, "given twice"),
        ("/findings?q=%00", 400, "NUL"),
        ("/findings?q=" + "a+" * 11, 400, "at most 10 words"),
        ("/?days=-1", 400, "parameter days is not valid"),
        ("/object?cluster=prod&kind=Pod", 400, "needs the parameter name"),
        ("/runs/latest", 400, "parameter id is not valid"),
        (f"/plans/{2**63}", 400, "parameter id is not valid"),
        ("/findings?cluster=prdo", 404, "No cluster is named 'prdo'"),
        ("/object?cluster=unseen&kind=Pod&name=a", 404, "never been scanned"),
        (f"/object?{CART}&group=batch", 404, "Nothing is stored about Deployment shop/cart"),
        (f"/workload?{CART}s", 404, "Nothing is stored about Deployment shop/carts"),
        ("/runs/99", 404, "no run 99"),
        ("/plans/1", 404, "no plan 1"),
        ("/nowhere", 404, "no page at this address"),
        ("/static/none.css", 404, "no page at this address"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_odd_address_gets_a_clear_page(site, address, status, advice):
    page = site.get(address)
    assert page.status_code == status
    assert advice in words(page)


@settings(max_examples=60)
@given(
    st.sampled_from(["/findings", "/health", "/runs", "/plans/3", "/object", "/workload"]),
    st.sampled_from(["q", "namespace", "policy", "status", "page", "days", "group"]),
    st.text(max_size=8) | st.integers().map(str) | st.floats().map(str),
)
def test_no_parameter_breaks_a_page(site, path, name, value):
    needed = {"cluster": "prod", "kind": "Pod", "name": "a"} if path[1] in "ow" else {}
    assert site.get(path, params=needed | {name: value}).status_code in (200, 400, 404)


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
def test_nothing_can_be_written(site, method):
    page = site.request(method, "/plans/3")
    assert page.status_code == 405
    assert "read-only" in words(page)


def test_an_unreachable_database_gets_a_clear_page(tmp_path):
    url = f"postgresql://backscan:hunter2@{LOOPBACK}:{free_port()}/backscan"
    with visiting(Installation(tmp_path, url)) as site:
        page = site.get("/")
        assert site.get("/healthz").status_code == 200
    assert page.status_code == 503
    assert "cannot use the database" in words(page)
    assert "hunter2" not in page.text


def test_settings_are_read_for_each_page(local):
    local.configure(clusters=[{"name": "prod"}])
    with visiting(local) as site:
        assert "prod never scanned" in words(site.get("/"))
        local.configure(schedule="often")
        page = site.get("/")
    assert page.status_code == 503
    assert "backscan.yaml: schedule" in words(page)
