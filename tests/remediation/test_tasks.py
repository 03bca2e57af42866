"""The same steps on workers, from Celery tasks and the scheduler."""

import pytest

from tests.support.remediation import TALLY, Site
from tests.support.samples import OWNED, OWNER


@pytest.fixture
def site(fleet, proxy, namespace):
    site = Site(fleet, proxy, namespace)
    site.config_maps("a", "b")
    fleet.write("policies/tidy.yaml", site.policy(OWNER))
    return site


def test_a_workers_plan_is_applied_and_undone_by_command_or_by_task(site, fleet):
    fleet.start_worker()
    plan = fleet.call("backscan.mutate_existing", policy="tidy").id
    with pytest.raises(Exception, match="only under `remediation: apply`"):
        fleet.send("backscan.apply", plan=plan).get(timeout=120)
    assert site.writes() == []

    assert (site.apply(plan).status, site.labels("a")) == (0, OWNED)
    assert site.results() == {"a": "pass", "b": "pass"}

    fleet.configure(remediation="apply")
    assert fleet.call("backscan.undo", plan=plan).status == "complete"
    assert (site.labels("a"), site.results()) == ({}, {"a": "fail", "b": "fail"})

    fleet.configure(max_changes=1)
    capped = fleet.call("backscan.mutate_existing", policy="tidy")
    assert "above the limit of 1" in fleet.gaps(capped.id)[0]
    assert (site.statuses(capped.id), site.labels("a")) == ({"a": "skipped", "b": "skipped"}, {})

    fleet.configure(max_changes=2)
    assert fleet.call("backscan.apply", plan=capped.id).status == "complete"
    assert site.statuses(capped.id) == {"a": "applied", "b": "applied"}
    assert site.changes(fleet.call("backscan.mutate_existing", policy="tidy").id) == {}


def test_the_scheduler_never_applies_a_change_that_does_not_settle(site, fleet):
    tally = site.policy(TALLY, name="tally")
    tally["spec"]["rules"][0]["mutate"]["targets"][0]["name"] = "b"
    fleet.write("policies/tally.yaml", tally)
    fleet.configure(remediation="apply", schedule="@yearly")
    fleet.start_scheduler()
    fleet.start_worker()

    fleet.await_run(1)

    assert site.statuses(1) == {"a": "applied", "b": "skipped"}
    assert "second pass" in site.changes(1)["b"].reason
    assert (len(site.writes()), site.get("b")["data"]) == (1, {"mode": "plain"})


def test_the_canary_setting_uses_stored_checks_and_a_failure_is_not_repeated(site, fleet):
    failed = "has(metadata.labels) && 'owner' in metadata.labels"
    check = {"apiVersion": "v1", "kind": "ConfigMap", "failed": failed, "current": "true"}
    fleet.write("policies/health.yaml", [check])
    fleet.configure(remediation="apply", canary=1)
    fleet.start_worker()

    first, second = (fleet.call("backscan.mutate_existing", policy="tidy") for _ in range(2))

    assert (first.status, site.statuses(first.id)) == ("partial", {"a": "undone", "b": "cancelled"})
    assert site.statuses(second.id) == {"a": "skipped", "b": "skipped"}
    assert (len(site.writes()), site.labels("a")) == (2, {})


def test_another_worker_finishes_what_a_killed_one_began(site, fleet):
    fleet.configure(remediation="apply")
    started = fleet.send("backscan.mutate_existing", policy="tidy")

    site.kill_at_write("worker", "--concurrency", 1, landed=True)

    plan = started.get(timeout=120)
    assert site.statuses(plan) == {"a": "applying", "b": "planned"}
    fleet.rows("UPDATE work SET leased_until = now() - interval '1 hour'")
    fleet.start_worker()
    assert fleet.await_run(plan).status == "complete"
    assert (site.statuses(plan), len(site.writes())) == ({"a": "applied", "b": "applied"}, 2)
