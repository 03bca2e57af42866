"""Workers' plans follow on from each other."""

from tests.support.remediation import Site
from tests.support.samples import OWNED, OWNER


def test_an_unchanged_plan_is_kept_and_a_changed_one_supersedes_what_it_covered(
    fleet, proxy, namespace
):
    site = Site(fleet, proxy, namespace)
    site.config_maps("a", "b")
    fleet.write(
        "policies/all.yaml",
        site.policy(OWNER),
        site.policy({"data": {"mode": "quiet"}}, name="other"),
    )
    fleet.start_worker()

    def plan(policy="tidy"):
        proxy.requests.clear()
        return fleet.call("backscan.mutate_existing", policy=policy)

    first, others = plan().id, plan("other").id
    site.edit("a", {"metadata": {"annotations": {"moved": "on"}}})
    again = plan()
    assert (again.plan, site.changes(again.id), proxy.seen("PATCH")) == (first, {}, [])

    site.config_maps("c")
    newer = plan().plan
    assert len(proxy.seen("PATCH")) == 1
    assert site.statuses(first) == {"a": "superseded", "b": "superseded"}
    assert site.statuses(others) == {"a": "planned", "b": "planned"}
    assert (site.apply(first).status, site.writes()) == (1, [])

    assert site.apply(plan().id).status == 0
    assert (set(site.statuses(newer).values()), site.labels("a")) == ({"applied"}, OWNED)
