import re

import pytest

from tests.support import samples
from tests.support.dashboard import blocks, links, visiting, words
from tests.support.sample_fleet import CART, MARKUP, TOUR, scan

ODD_MAP = f"ConfigMap shop/{MARKUP}"
DEPLOYMENT, DEBUG, SALE = "Deployment shop/cart", "Pod tools/debug", "ConfigMap shop/sale"


def workloads(site, **filters):
    page = site.get("/findings", params={"cluster": "prod"} | filters)
    return blocks(page, "h2") if blocks(page, "article") else []


def test_replicas_read_as_one_problem(site):
    [cart] = blocks(site.get("/findings?q=cart"), "article")
    assert "1 problem high pin-images / no-latest" in cart
    assert "1 Deployment, 200 Pods, 1 ReplicaSet" in cart
    assert "/spec/template/spec/containers/0/image" in cart


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        pytest.param({}, [DEPLOYMENT, DEBUG, ODD_MAP, SALE], id="worst-first"),
        pytest.param({"namespace": "tools"}, [DEBUG], id="namespace"),
        pytest.param({"kind": "Pod"}, [DEPLOYMENT, DEBUG], id="kind"),
        pytest.param({"policy": "require-team"}, [DEBUG], id="policy"),
        pytest.param({"severity": "high"}, [DEPLOYMENT], id="severity"),
        pytest.param({"severity": "unrated", "q": "sale"}, [SALE], id="no-severity"),
        pytest.param({"result": "error"}, [], id="result"),
        pytest.param({"namespace": "tools", "severity": "high"}, [], id="filters-combine"),
        pytest.param({"namespace": "tools", "q": "", "result": ""}, [DEBUG], id="blank-fields"),
        pytest.param({"q": "search"}, [], id="dormant-hidden"),
        pytest.param({"q": "search", "dormant": 1}, ["Deployment shop/search"], id="dormant"),
        pytest.param({"state": "resolved"}, ["Pod shop/gone", "Pod shop/mended"], id="resolved"),
        pytest.param({"q": "CART-rs-199"}, [DEPLOYMENT], id="search-a-pod-in-any-case"),
        pytest.param({"q": "tools/debug"}, [DEBUG], id="search-a-qualified-name"),
        pytest.param({"q": "remove sale"}, [SALE], id="search-message-and-name"),
        pytest.param({"namespace": " tools "}, [DEBUG], id="pasted-with-spaces"),
        pytest.param({"q": "spec/template"}, [DEPLOYMENT], id="search-a-generated-rules-message"),
        pytest.param({"state": "waiting"}, [ODD_MAP], id="waiting-changes"),
        pytest.param({"q": "%"}, [SALE], id="percent-is-text"),
        pytest.param({"q": "_"}, [SALE], id="underscore-is-text"),
        pytest.param({"q": "c_rt"}, [], id="underscore-is-no-wildcard"),
        pytest.param({"q": "\\"}, [], id="backslash-is-text"),
        pytest.param({"q": "'"}, [ODD_MAP], id="quote-is-text"),
    ],
)
def test_filters(site, filters, expected):
    assert workloads(site, **filters) == expected


def test_resolved_findings_say_why(site):
    gone, mended = blocks(site.get("/findings?state=resolved"), "article")
    assert " deleted " in gone
    assert " fixed " in mended


def test_pages_hold_each_workload_once_and_keep_the_filters(on_each_database):
    pods = [samples.pod(f"web-{n:02}") for n in range(30)]
    scan(on_each_database, "prod", pods, samples.require_label())
    with visiting(on_each_database) as site:
        first = site.get("/findings?q=web")
        assert "30 workloads" in words(first)
        assert "/findings?q=web&page=2" in links(first)
        second = site.get("/findings?q=web&page=2")
        assert "ends before this page" in words(site.get("/findings?page=3"))
    assert blocks(first, "h2") + blocks(second, "h2") == [f"Pod shop/web-{n:02}" for n in range(30)]
    assert "/findings?q=web&page=3" not in links(second)


def test_a_workload_lists_its_objects(site):
    rows = [re.sub(r" \S+yaml:\d+", "", e) for e in blocks(site.get(f"/workload?{CART}"), "tr")]
    assert rows[1:3] == ["Deployment cart 1 0 0 0 0", "Pod cart-rs-000 1 0 0 0 0"]
    assert blocks(site.get(f"/workload?{CART}&page=5"), "tr")[-1].startswith("ReplicaSet cart-rs")


def test_a_workload_of_one_object_leads_to_that_object(site):
    page = site.get("/workload?cluster=prod&kind=Pod&namespace=tools&name=debug")
    assert page.url.path == "/object"
    assert "fail require-team / has-label" in words(page)
    assert "1 pass pass pin-images" in words(page)


def test_history_outlives_the_object(site):
    page = site.get("/object?cluster=prod&kind=Pod&namespace=shop&name=gone")
    assert "It has no current results" in words(page)
    assert " deleted " in blocks(page, "tr")[1]


def test_every_link_leads_to_a_page_and_no_page_has_markup_from_a_cluster(site):
    reached = {link for page in TOUR for link in links(site.get(page)) if "cart-rs-0" not in link}
    quoting = 0
    for address in sorted(reached):
        page = site.get(address)
        assert page.status_code == 200, address
        assert "<img src=x" not in page.text
        assert "<b>odd" not in page.text
        quoting += MARKUP in words(page)
    assert quoting >= 4


def test_a_policys_link_keeps_the_filters(site):
    assert "/findings?namespace=tools&policy=require-team" in links(
        site.get("/findings?namespace=tools")
    )


def test_namesakes_in_two_groups_stay_apart(local):
    gateways = [
        samples.resource(f"{group}.example/v1", "Gateway", "edge", "shop") for group in "ab"
    ]
    scan(local, "prod", gateways, samples.require_label(kind="*"))
    with visiting(local) as site:
        first, second = blocks(site.get("/findings"), "article")
        assert {first.split()[2], second.split()[2]} == {"a.example", "b.example"}
        for page in ("/object", "/workload"):
            address = f"{page}?cluster=prod&kind=Gateway&namespace=shop&name=edge"
            assert "in each of a.example, b.example" in words(site.get(address))
            assert "b.example/v1" in words(site.get(f"{address}&group=b.example"))


def test_an_object_is_found_by_its_container_and_shows_its_file(local):
    web = samples.deployment("web")
    web["spec"]["template"]["spec"]["containers"][0]["name"] = "sidecar"
    policy = local.write("policy.yaml", samples.require_label(kind="Deployment"))
    for lead in ([], ["# Moved down."]):
        local.run("scan", policy, "-r", local.write("web.yaml", *lead, web).name, "--name", "prod")
    local.rows("DELETE FROM runs WHERE id = 1")
    with visiting(local) as site:
        assert workloads(site, q="sidecar") == ["Deployment shop/web"]
        page = site.get("/object?cluster=prod&kind=Deployment&namespace=shop&name=web")
    assert "File web.yaml:3" in words(page)
    assert "/runs/1" not in links(page)
