import pytest

from scripts.servers.installation import LONG_AGO, days_ago
from tests.support import samples
from tests.support.dashboard import blocks, visiting, words
from tests.support.sample_fleet import ODD_CLUSTER, scan


def card(site, cluster, address="/"):
    [found] = [e for e in blocks(site.get(address), "article") if e.startswith(f"{cluster} ")]
    return found


@pytest.mark.parametrize(
    ("cluster", "doubt"),
    [
        ("unseen", "never scanned"),
        ("empty", "no results"),
        ("patchy", "partial"),
        (ODD_CLUSTER, "stale"),
    ],
)
def test_a_doubtful_cluster_never_looks_clean(site, cluster, doubt):
    assert card(site, cluster).startswith(f"{cluster} {doubt}")
    for page in ("/findings", "/policies"):
        assert f"out of date {cluster} {doubt}" in words(
            site.get(page, params={"cluster": cluster})
        )


def test_doubtful_clusters_come_first(site):
    page = site.get("/")
    assert "4 of 5 clusters have no fresh, complete results" in words(page)
    assert blocks(page, "article")[-1].startswith("prod complete")
    assert "out of date" not in words(site.get("/findings?cluster=prod"))


def test_counts_leave_out_dormant_replica_sets(site):
    assert "4 open problems down 2" in card(site, "prod")
    assert "1 waiting change" in card(site, "prod")
    assert "1 high 1 low 2 unrated" in card(site, "prod")


def test_an_empty_database_says_so_on_every_page(on_each_database):
    expected = {
        "/": "Nothing has been scanned yet",
        "/findings": "Nothing has been scanned yet",
        "/policies": "No policies yet",
        "/runs": "No run matches",
        "/plans": "No plans yet",
        "/health": "Health is not known",
    }
    with visiting(on_each_database) as site:
        for page, text in expected.items():
            assert text in words(site.get(page))


def test_a_scan_of_one_namespace_does_not_vouch_for_the_cluster(local):
    policy = samples.require_label()
    scan(local, "prod", [samples.pod("web", team="a")], policy, options=["-n", "shop"])
    with visiting(local) as site:
        assert card(site, "prod").startswith("prod never scanned")


def test_a_failed_scan_is_told_with_the_last_complete_one(local):
    scan(local, "prod", [samples.pod("web")], samples.require_label())
    local.rows("UPDATE coverage SET status = 'failed', complete_at = :then", then=LONG_AGO)
    with visiting(local) as site:
        assert card(site, "prod").startswith("prod failed")
        assert "days ago" in card(site, "prod").partition("Results were last complete")[2]


def test_the_trend_covers_the_days_that_are_asked_for(on_each_database):
    policy = samples.require_label()
    for pods, age in ((9, 60), (5, 20), (1, 3), (2, 0)):
        objects = [samples.pod(f"web-{n}") for n in range(pods)]
        run = scan(on_each_database, "prod", objects, policy)["run"]["id"]
        then = days_ago(age)
        ended = "(SELECT finished_at FROM runs WHERE id = :id)"
        for column in ("opened_at", "resolved_at"):
            statement = f"UPDATE problems SET {column} = :t WHERE {column} = {ended}"
            on_each_database.rows(statement, t=then, id=run)
        on_each_database.rows("UPDATE runs SET finished_at = :t WHERE id = :id", t=then, id=run)
    with visiting(on_each_database) as site:
        assert "2 open problems down 7" in card(site, "prod", "/?days=90")
        assert "2 open problems down 3" in card(site, "prod")
        assert "2 open problems up 1" in card(site, "prod", "/?days=7")
        assert "A trend needs two runs" in card(site, "prod", "/?days=1")
        samples_shown = blocks(site.get("/"), "rect")
    assert [each.split(": ")[1].split()[0] for each in samples_shown] == ["5", "1", "2"]


def test_the_worst_cluster_comes_first_and_its_tiles_follow_a_deleted_policy(local):
    pods = [samples.pod("web"), samples.pod("cart")]
    scan(local, "a", pods, samples.require_label(severity="low"))
    scan(local, "b", pods[:1], samples.require_label("tier", severity="critical"))
    with visiting(local) as site:
        assert [each[0] for each in blocks(site.get("/"), "article")] == ["b", "a"]
        assert "critical 1 high 0 medium 0 low 2" in words(site.get("/"))
        local.run("policy", "delete", "require-tier")
        assert "critical 0 high 0 medium 0 low 2" in words(site.get("/"))


def test_stale_names_the_policy_and_the_remedy(local):
    scan(local, "prod", [samples.pod("web")], samples.require_label(name="before"))
    local.rows("UPDATE coverage SET stale_at = :then", then=LONG_AGO)
    scan(local, "prod", [samples.pod("web")], samples.require_label(name="after"))
    with visiting(local) as site:
        assert "overdue for before ." in card(site, "prod")
        assert "backscan policy delete before" in card(site, "prod")
        assert "a scan with before; scan again, or end" in local.run("report").stdout
        local.run("policy", "delete", "before")
        assert card(site, "prod").startswith("prod complete")
