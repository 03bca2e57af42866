"""Everything that a token may not see has `zz` in its name, and no response may have that."""

import re
from urllib.parse import urlencode

import pytest
from sqlalchemy import text
from sqlmodel import SQLModel

from backscan_models.db.connection import Database
from backscan_models.queries.limits import Limits, confine
from backscan_worker.dashboard.site import PAGES
from scripts.servers.installation import Installation
from tests.support import samples
from tests.support.dashboard import blocks, links, visiting, words
from tests.support.sample_fleet import PIN_IMAGES, scan, workload

ALL, OURS = "a" * 16, "b" * 16
LIMITS = {
    "owners": {"owners": ["tills", "it's 100%"]},
    "namespaces": {"namespaces": ["shop"], "clusters": ["prod"]},
}
NAMESPACED = samples.require_label(name="zz-own") | {"kind": "Policy"}
NAMESPACED["metadata"]["namespace"] = "zz-bank"
BROKEN = samples.cel_policy("broken", "zz.(")


def crashed(name, namespace):
    return samples.pod(name, namespace, "a:latest") | {"status": {"phase": "Pending"}}


def populate(site):
    site.configure(owner_label="unit", clusters=[{"name": "prod"}, {"name": "zz-unseen"}])
    site.write("policies/all.yaml", PIN_IMAGES, NAMESPACED, BROKEN)
    objects = [
        samples.namespace_object("shop", unit="tills"),
        samples.namespace_object("zz-bank", unit="zz-vault"),
        *workload("cart", "cart:latest", 2),
        *workload("zz-ledger", "zz:latest", 7, "zz-bank"),
        crashed("crashed", "shop"),
        crashed("zz-crashed", "zz-bank"),
        samples.config_map("prices"),
        samples.config_map("zz-rates", "zz-bank"),
    ]
    scan(site, "prod", [*objects, crashed("gone", "shop"), crashed("zz-gone", "zz-bank")])
    scan(site, "prod", objects)
    everywhere = samples.patch_existing("own", "shop", samples.OWNER)
    del everywhere["spec"]["rules"][0]["mutate"]["targets"][0]["namespace"]
    scan(site, "prod", objects, everywhere, command="plan")
    scan(
        site,
        "prod",
        objects,
        samples.patch_existing("own", "zz-bank", samples.OWNER),
        command="plan",
        options=["-n", "zz-bank"],
    )
    scan(site, "prod", objects, command="health")
    scan(site, "zz-test", [crashed("zz-sketch", "zz-play")])
    site.rows("""UPDATE plans SET errors = '["zz"]', error_count = 1""")
    site.rows("UPDATE changes SET reason = 'the canary zz-rates failed'")
    site.rows("UPDATE listings SET problem = 'no zz here' WHERE run_id = 1")


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def shared(request, tmp_path_factory):
    url = ""
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres_server").start().new_database()
    with Installation(tmp_path_factory.mktemp("shared"), url) as site:
        populate(site)
        yield site


def limit(site, **limits):
    site.configure(dashboard_tokens=[{"name": "team", "token": OURS, **limits}])


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def crawl(client, token):
    pages, waiting = {}, {"/"}
    while waiting:
        address = waiting.pop()
        page = pages[address] = client.get(address, headers=bearing(token))
        assert page.status_code == 200, (address, words(page))
        found = {
            each for each in links(page) if not re.search(r"^/static|days=|findings\?.*&.*&", each)
        }
        waiting |= found - pages.keys()
    return pages


@pytest.mark.parametrize("limits", LIMITS)
def test_no_route_shows_anything_else(shared, limits):
    limit(shared, **LIMITS[limits])
    with visiting(shared, ALL) as client:
        ours = crawl(client, OURS)
        assert {re.sub(r"\d+", "{id}", e.url.path) for e in ours.values()} == set(PAGES)
        assert [address for address, page in ours.items() if "zz" in page.text] == []

        theirs = "cluster=prod&namespace=zz-bank&kind"
        for address in (
            f"/workload?{theirs}=Deployment&name=zz-ledger",
            f"/object?{theirs}=Deployment&name=zz-ledger",
            f"/object?{theirs}=Pod&name=zz-crashed",
            "/findings?namespace=zz-bank",
            "/findings?policy=zz-bank/zz-own",
            "/findings?owner=zz-vault",
            "/findings?cluster=zz-test",
            "/findings?cluster=zz-unseen",
            "/health?namespace=zz-bank",
            "/plans/4",
            "/runs/4",
            "/runs/6",
        ):
            assert client.get(address, headers=bearing(ALL)).status_code == 200, address
            # Word for word what a name that nobody has would get.
            page = client.get(address, headers=bearing(OURS))
            absent = client.get(
                re.sub(r"/\d$", "/9", address.replace("zz", "yy")), headers=bearing(OURS)
            )
            assert page.status_code == 404, address
            assert re.sub(r"zz|yy|\d", "", words(page)) == re.sub(r"zz|yy|\d", "", words(absent))

        def said(address):
            return words(client.get(address, headers=bearing(OURS)))

        assert "2 open problems down 1 2 high" in said("/")
        assert "1 waiting change" in said("/")
        assert "% of results" not in said("/")
        assert "2 open problems in 2 workloads" in said("/findings")
        assert "1 resolved problem in" in said("/findings?state=resolved")
        assert "No open problem matches" in said("/findings?q=zz")
        assert "1 in all" in said("/plans/3")
        assert "does not show the details" in said("/runs/2")
        assert [row.split()[-1] for row in blocks(ours["/runs"], "tr")[1:]] == ["2", "2", "2", "3"]


def test_a_token_for_a_cluster_sees_all_of_that_one(shared):
    limit(shared, clusters=["zz-test"])
    with visiting(shared, ALL) as client:
        everything = " ".join(map(words, crawl(client, OURS).values()))
    assert "zz-sketch" in everything
    assert not re.search(r"prod|cart|ledger|unseen", everything)


def test_every_table_and_view_is_confined(shared):
    with Database(shared.database_url).reading() as session:
        confine(session, Limits(owners=("tills",)))
        for name in [*SQLModel.metadata.tables, "v_findings", "v_results", "v_clusters", "v_gaps"]:
            rows = session.connection().execute(text(f"SELECT * FROM {name}")).all()
            assert "zz" not in re.sub(r"""b(['"]).*?(?<!\\)\1""", "", repr(rows)), name


def test_a_session_keeps_its_limits_and_ends_with_its_token(shared):
    limit(shared, owners=["tills"])
    with visiting(shared, ALL) as client:
        assert "2 open problems" in words(client.post("/", data={"token": OURS}))
        assert "limited to owners tills" in client.get("/").text
        shared.configure(schedule="zz")
        assert client.get("/").status_code == 401
        shared.configure(schedule="@daily", dashboard_tokens=[])
        assert client.get("/").status_code == 401


def test_limited_tokens_rule_out_an_open_dashboard(local):
    limit(local, clusters=["prod"])
    assert "set BACKSCAN_DASHBOARD_TOKEN too" in local.run("dashboard").stderr
    with visiting(local) as client:
        assert client.get("/").status_code == 503


def test_the_owner_filter_counts_as_the_owners_token_does(shared):
    limit(shared, owners=["tills"])
    with visiting(shared, ALL) as client:
        query = urlencode({"owner": "tills"})
        for address in ("/findings", "/policies"):
            filtered = client.get(f"{address}?{query}", headers=bearing(ALL))
            assert re.findall(r"\d+ high|\d+ open problems", words(filtered)) == re.findall(
                r"\d+ high|\d+ open problems", words(client.get(address, headers=bearing(OURS)))
            )
        assert "2 open problems down 1" in words(client.get(f"/?{query}", headers=bearing(ALL)))
