from tests.support import samples
from tests.support.dashboard import blocks, visiting, words
from tests.support.sample_fleet import MARKUP, scan


def rows(site, address):
    return blocks(site.get(address), "tr")[1:]


def test_policies_show_their_conditions_and_findings(site):
    by_name = {row.split()[0]: row for row in rows(site, "/policies?cluster=prod")}
    assert "not ready Compiled: False" in by_name["broken"]
    assert "syntax error" in by_name["broken"]
    assert by_name["broken"].endswith("not known")
    assert "Compiled: True" in by_name["pin-images"]
    assert by_name["pin-images"].endswith("1 high")
    assert "given on the command line" in by_name["own"]


def test_a_policy_shows_where_it_is_behind(site):
    [row] = [each for each in rows(site, "/policies") if each.startswith("pin-images")]
    assert "stale up to date on 3 clusters" in row


def test_runs_are_filtered_and_latest_first(site):
    def runs(query):
        return [row.split()[0] for row in rows(site, f"/runs?{query}")]

    assert runs("cluster=prod") == ["#4", "#3", "#2", "#1"]
    assert runs("status=partial") == ["#7"]
    assert runs("action=plan") == ["#3"]
    assert runs("cluster=unseen") == []


def test_a_run_shows_its_coverage_and_gaps(site):
    assert "What this run could not do policy broken is not ready" in words(site.get("/runs/7"))
    assert "Pod all 203" in rows(site, "/runs/1")
    assert "pin-images ClusterPolicy scan complete 1" in rows(site, "/runs/1")


def test_a_plan_shows_its_diffs(site):
    assert rows(site, "/plans")[0].endswith("1 planned")
    [change] = blocks(site.get("/plans/3"), "article")
    assert change.startswith(f"ConfigMap shop/{MARKUP} planned by own / patch")
    assert "+ labels: + owner: shop" in change
    assert "No applied changes" in words(site.get("/plans/3?status=applied"))


def test_a_plan_shows_outcomes_and_no_value_of_a_secret(local):
    secret = samples.resource("v1", "Secret", "key", "shop", data={"old": "aHVudGVyMg=="})
    policy = samples.patch_existing("rotate", "shop", {"data": {"old": "c3dvcmQ="}}, "Secret")
    objects = [samples.namespace_object("shop"), secret]
    scan(local, "prod", objects, policy, command="plan")
    local.rows("UPDATE changes SET status = 'refused', reason = 'the webhook said no'")
    with visiting(local) as site:
        page = site.get("/plans/1")
    assert "refused by rotate / patch the webhook said no" in words(page)
    assert "~ old: '***'" in words(page)
    assert "aHVudGVyMg" not in page.text
    assert "c3dvcmQ" not in page.text


def test_health_lists_the_unhealthy_unless_asked_otherwise(site):
    [crashed] = rows(site, "/health")
    assert crashed.startswith("Pod shop/crashed")
    assert "InProgress" in crashed
    [sale] = rows(site, "/health?status=Current")
    assert sale.startswith("ConfigMap shop/sale")
    assert rows(site, "/health?namespace=tools") == []


def test_a_cluster_without_health_checks_is_not_called_healthy(site):
    assert "Health is not known" in words(site.get("/health?cluster=patchy"))
