"""Deletions on a real API server: what goes, what is spared, and what returns."""

import json

import pytest
import yaml

from backscan.policies.ttl import TTL_LABEL
from scripts.servers.paths import EXAMPLES
from tests.support.generating import cleanup
from tests.support.remediation import Site
from tests.support.samples import condition, config_map, deployment, pod, resource

DELETE = ("--allow", "delete")
FOR_GOOD = (*DELETE, "--allow", "no-undo")
AT = "2024-01-01T00:00:00Z"


def tidy(site, kinds="ConfigMap", **spec):
    return cleanup(f"kinds: [{kinds}]", namespace=site.namespace, **spec)


def make_job(site, name, *, is_done):
    template = {"spec": pod(spec={"restartPolicy": "Never"})["spec"]}
    site.cluster.create(
        resource("batch/v1", "Job", name, site.namespace, spec={"template": template})
    )
    conditions = [{"type": each, "status": "True"} for each in ("SuccessCriteriaMet", "Complete")]
    status = {"conditions": conditions, "startTime": AT, "completionTime": AT, "succeeded": 1}
    if is_done:
        site.edit(name, {"status": status}, "Job", "status")


@pytest.mark.parametrize("landed", [False, True], ids=["before-it-lands", "after-it-lands"])
def test_finished_jobs_go_for_good(site, landed):
    for name in ("a", "b", "c", "running"):
        make_job(site, name, is_done=name != "running")
    policy = yaml.safe_load((EXAMPLES / "generation/policies/tidy-jobs.yaml").read_text())
    options = ["-o", "json", "-n", site.namespace]
    shown = site.run_plan(policy, options=options).json
    plan = shown["plan"]
    assert [each["holds"] for each in shown["changes"]] == [["delete", "no-undo"]] * 3
    assert (site.apply(plan, *DELETE).status, site.results()["a"]) == (1, "fail")

    site.kill_at_write("apply", plan, "--yes", *FOR_GOOD, landed=landed, after=1, method="DELETE")
    assert site.statuses(plan) == {"a": "applied", "b": "applying", "c": "skipped"}
    assert site.apply(plan, *FOR_GOOD).status == 0
    sent = json.loads(site.proxy.seen("DELETE")[-1].body)
    assert (set(sent["preconditions"]), sent["propagationPolicy"]) == (
        {"uid", "resourceVersion"},
        "Background",
    )
    assert site.run_plan(policy, options=options).json["changes"] == []

    undone = site.undo(plan)
    assert (undone.status, "it would run again" in undone.stdout) == (1, True)
    left = site.cluster.list("batch/v1", "Job", site.namespace)
    assert [each["metadata"]["name"] for each in left] == ["running"]


def test_what_has_changed_is_spared_and_what_went_returns(site):
    site.config_maps("changed", "raced", "recreated", "tidied", "vanished", team="shop")
    plan = site.preview(tidy(site))["plan"]
    site.label("changed", keep="yes")
    for name in ("recreated", "vanished"):
        site.cluster.delete("v1", "ConfigMap", site.namespace, name)
    site.config_maps("recreated")
    site.proxy.on("DELETE", "/raced", lambda _: site.label("raced", keep="yes"), after=1)

    assert site.apply(plan, *DELETE).status == 1
    assert site.statuses(plan) == {
        **dict.fromkeys(("changed", "raced", "recreated"), "stale"),
        **{"tidied": "applied", "vanished": "unchanged"},
    }
    assert len(site.cluster.list("v1", "ConfigMap", site.namespace)) == 3

    site.kill_at_write("undo", plan, "--yes", landed=True, method="POST")
    assert (site.undo(plan).status, site.statuses(plan)["tidied"]) == (0, "undone")
    assert (site.labels("tidied"), site.get("tidied")["data"]) == (
        {"team": "shop"},
        {"mode": "plain"},
    )


def test_conditions_are_checked_again_before_each_deletion(site):
    site.config_maps("a", "b")
    site.cluster.create(config_map("switch", site.namespace, {"tidy": "on"}))
    context = [{"name": "switch", "configMap": {"name": "switch", "namespace": site.namespace}}]
    policy = cleanup(
        "{kinds: [ConfigMap], names: [a, b]}",
        namespace=site.namespace,
        context=context,
        conditions=condition("{{ switch.data.tidy }}", value="on"),
    )
    plan = site.preview(policy)["plan"]
    site.proxy.on(
        "DELETE", "/a$", lambda _: site.edit("switch", {"data": {"tidy": "off"}}), after=1
    )
    site.apply(plan, *DELETE)
    assert site.statuses(plan) == {"a": "applied", "b": "stale"}


def test_an_owner_returns_without_what_it_owned(site):
    owner = site.cluster.create(deployment("cart", site.namespace))["metadata"]
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "cart", "uid": owner["uid"]}
    plan = site.preview(tidy(site, "Deployment"))["plan"]
    settings = config_map("settings", site.namespace)
    settings["metadata"]["ownerReferences"] = [reference]
    site.cluster.create(settings)

    assert "it takes with it: 1 ConfigMap" in site.apply(plan, *DELETE).stdout
    assert site.apply(plan, *FOR_GOOD, "--canary", "1").status == 0
    assert "not all returns" in site.undo(plan).stdout
    assert site.get("cart", "Deployment")["metadata"]["uid"] != owner["uid"]


def test_the_ttl_label_by_flag_and_protected_namespaces(site):
    site.config_maps("expired", **{TTL_LABEL: "2020-01-01"})
    site.config_maps("young", **{TTL_LABEL: "30d"})
    source = "--cluster", "--kubeconfig", site.proxy.kubeconfig, "-n", site.namespace
    plan = site.backscan.run("plan", "--ttl", *source, "-o", "json").json["plan"]
    site.backscan.configure(protected_namespaces=[site.namespace])
    assert (site.apply(plan, *DELETE).status, site.statuses(plan)) == (1, {"expired": "skipped"})
    site.backscan.configure(protected_namespaces=[])
    assert (site.apply(plan, *DELETE).status, site.get("expired")) == (0, None)


def test_workers_delete_only_what_is_allowed(fleet, proxy, namespace):
    site = Site(fleet, proxy, namespace)
    site.config_maps("a", **{TTL_LABEL: "2020-01-01"})
    fleet.configure(remediation="apply", ttl=True, ttl_kinds=["v1/ConfigMap"])
    fleet.start_worker()
    first = fleet.call("backscan.mutate_existing", policy="ttl").id
    assert site.statuses(first) == {"a": "skipped"}
    fleet.configure(allow=[{"holds": ["delete"], "policies": ["ttl"]}])
    fleet.call("backscan.mutate_existing", policy="ttl")
    assert (site.statuses(first), site.get("a")) == ({"a": "applied"}, None)
