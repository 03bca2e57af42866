"""Changes that wait until someone allows them, and objects that are never written."""

import pytest

from backscan.changes.server_warnings import new_warnings
from tests.support.remediation import Site
from tests.support.samples import OWNED, OWNER, deployment

WARN = {"pod-security.kubernetes.io/warn": "baseline"}
HOST_PATH = {
    "spec": {"template": {"spec": {"volumes": [{"name": "logs", "hostPath": {"path": "/var"}}]}}}
}
FLUX = {"kustomize.toolkit.fluxcd.io/name": "apps"}


def test_a_held_change_is_skipped_until_it_is_allowed(site):
    site.config_maps("managed", **FLUX)
    site.config_maps("plain")
    planned = site.preview(site.policy(OWNER))
    plan = planned["plan"]
    assert [(e["action"], e["holds"]) for e in planned["changes"]] == [
        ("patch", ["gitops"]),
        ("patch", []),
    ]

    assert site.apply(plan, "--allow", "no-undo").status == 1
    assert site.statuses(plan) == {"managed": "skipped", "plain": "applied"}
    assert "--allow gitops" in site.changes(plan)["managed"].reason

    assert site.apply(plan, "--allow", "gitops").status == 0
    assert site.labels("managed") == FLUX | OWNED


def test_a_hold_that_arises_after_the_plan_counts(site):
    site.config_maps("settings")
    site.cluster.create(deployment("cart", site.namespace))
    plans = site.plan(), site.plan(HOST_PATH, "Deployment")
    site.label("settings", **FLUX)
    site.cluster.patch("v1", "Namespace", "", site.namespace, {"metadata": {"labels": WARN}})

    assert ([site.apply(plan).status for plan in plans], site.writes()) == ([1, 1], [])
    assert "server-warning" in site.changes(plans[1])["cart"].holds


def test_only_a_new_warning_of_the_server_holds(site):
    site.cluster.patch("v1", "Namespace", "", site.namespace, {"metadata": {"labels": WARN}})
    exposed = deployment("cart", site.namespace)
    exposed["spec"]["template"]["spec"] |= {"hostNetwork": True, "hostPID": True}
    site.cluster.create(exposed)

    def holds(patch):
        return site.preview(site.policy(patch, "Deployment"))["changes"][0]["holdReasons"]

    assert holds(OWNER) == {}
    assert holds({"spec": {"template": {"spec": {"hostPID": False}}}}) == {}
    assert "hostPath volumes" in holds(HOST_PATH)["server-warning"]


def test_a_warning_that_names_more_is_new():
    before = ['would violate PodSecurity "baseline:latest": privileged (container "a")']
    after = ['would violate PodSecurity "baseline:latest": privileged (containers "a", "b")']
    assert (new_warnings(before, before), new_warnings(before, after)) == ([], after)
    assert new_warnings(after, before) == []


def test_workers_pass_the_holds_that_the_settings_allow(fleet, proxy, namespace):
    site = Site(fleet, proxy, namespace)
    site.config_maps("managed", **FLUX)
    fleet.write("policies/tidy.yaml", site.policy(OWNER))
    fleet.start_worker()

    for narrowing, expected in [
        ({"policies": ["other"]}, FLUX),
        ({"kinds": ["Deployment"]}, FLUX),
        ({"clusters": ["staging"]}, FLUX),
        ({}, FLUX | OWNED),
    ]:
        allowance = {"holds": ["gitops"], "policies": ["ti*"]} | narrowing
        fleet.configure(remediation="apply", allow=[allowance])
        assert fleet.call("backscan.mutate_existing", policy="tidy").status == "complete"
        assert site.labels("managed") == expected


@pytest.mark.parametrize("protect", ["kind", "own namespace"])
def test_what_is_protected_is_not_written(site, monkeypatch, protect):
    site.config_maps("settings")
    if protect == "kind":
        site.backscan.configure(protected_kinds=["ConfigMap"])
    else:
        monkeypatch.setenv("BACKSCAN_NAMESPACE", site.namespace)
    plan = site.plan()

    assert (site.apply(plan).status, site.writes()) == (1, [])
    assert "protected" in site.changes(plan)["settings"].reason


def test_yes_has_the_cap_of_workers(site):
    site.config_maps("a", "b")
    site.backscan.configure(max_changes=1)
    plan = site.plan()

    assert (site.apply(plan).status, site.writes()) == (2, [])
    assert site.backscan.run("apply", plan, stdin="y\n").status == 0
