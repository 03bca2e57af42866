"""Whatever tells workers to stop, stops the next write."""

import pytest

from tests.support.remediation import Site
from tests.support.samples import OWNER, exception

STOPS = {
    "file-deleted": lambda site: (site.backscan.folder / "policies/tidy.yaml").unlink(),
    "file-emptied": lambda site: (site.backscan.folder / "policies/other.yaml").write_text(""),
    "policy-deleted": lambda site: site.backscan.run("policy", "delete", "tidy"),
    "excepted": lambda site: site.backscan.write(
        "policies/other.yaml", exception("tidy", site.namespace, kind="Namespace")
    ),
    "plan-only": lambda site: site.backscan.configure(remediation="plan"),
    "protected": lambda site: site.backscan.configure(protected_namespaces=[site.namespace]),
}


@pytest.fixture
def site(fleet, proxy, namespace):
    site = Site(fleet, proxy, namespace)
    site.config_maps(*"abcd")
    fleet.start_worker()
    return site


def test_each_way_to_stop(site, fleet):
    for number, (name, stop) in enumerate(STOPS.items()):
        fleet.configure(remediation="apply", protected_namespaces=[])
        fleet.write("policies/tidy.yaml", site.policy({"data": {"round": str(number)}}))
        fleet.write("policies/other.yaml", "# nothing yet")
        site.proxy.requests.clear()
        site.on_write(lambda _exchange, stop=stop: stop(site), after=1)

        plan = fleet.call("backscan.mutate_existing", policy="tidy").plan

        statuses = sorted(site.statuses(plan).values())
        assert (len(site.writes()), statuses) == (2, ["applied"] * 2 + ["skipped"] * 2), name


def test_undo_cancels_a_plan_that_has_written_nothing(local, proxy, namespace):
    site = Site(local, proxy, namespace)
    site.config_maps("a")
    plan = site.plan(OWNER)

    assert [site.undo(plan).status, site.apply(plan).status] == [0, 1]
    assert (site.statuses(plan), site.writes()) == ({"a": "cancelled"}, [])


def test_apply_and_undo_are_runs(local, proxy, namespace):
    site = Site(local, proxy, namespace)
    site.config_maps("a")
    plan = site.plan(OWNER)
    site.apply(plan)
    site.undo(plan)

    assert local.rows("SELECT action, plan, status FROM v_runs ORDER BY id") == [
        (action, plan, "complete") for action in ("plan", "apply", "undo")
    ]
    history = "SELECT first_run, resolved_run FROM v_findings ORDER BY first_run"
    assert local.rows(history) == [(1, 2), (3, None)]
