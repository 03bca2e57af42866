"""`backscan apply` writes what was planned, and nothing else."""

import pytest

from scripts.servers.proxy import ALWAYS, answer
from tests.support.remediation import Site
from tests.support.samples import (
    OWNED,
    OWNER,
    classic,
    deployment,
    matching,
    namespace_object,
    patch_existing,
    resource,
)

REPORTS = "SELECT name, pass, fail FROM v_policy_reports WHERE kind = 'ConfigMap'"


def test_fifty_triggers_make_one_write_and_leave_nothing_to_plan(
    on_each_database, proxy, namespace
):
    site = Site(on_each_database, proxy, namespace)
    site.config_maps("index")
    names = [f"robot-{number}" for number in range(50)]
    for name in names:
        site.cluster.create(resource("v1", "ServiceAccount", name, namespace))
    mutate = {
        "targets": [{"apiVersion": "v1", "kind": "ConfigMap", "namespace": namespace}],
        "patchStrategicMerge": {"data": {"{{ request.object.metadata.name }}": "seen"}},
    }
    match = matching("ServiceAccount", namespace)
    policy = classic("index", {"name": "list", "match": match, "mutate": mutate})
    plan = site.preview(policy)["plan"]
    assert site.backscan.rows(REPORTS) == [("index", 0, 1)]

    assert [site.apply(plan).status for _ in range(2)] == [0, 0]

    assert site.get("index")["data"] == {"mode": "plain"} | dict.fromkeys(names, "seen")
    (write,) = site.writes()
    assert "fieldManager=backscan" in write.path
    assert site.changes(plan)["index"].applied_at
    assert site.backscan.rows(REPORTS) == [("index", 1, 0)]
    assert site.preview(policy)["changes"] == []


def test_a_concurrent_writer_loses_nothing(site):
    site.config_maps("settings")
    plan, marks = site.plan(), iter("abc")
    site.on_write(lambda _: site.label("settings", **{next(marks): "theirs"}), times=3)

    assert site.apply(plan).status == 0
    assert site.labels("settings") == OWNED | dict.fromkeys("abc", "theirs")


def test_after_a_conflict_an_absent_field_is_not_taken_for_a_written_false(site):
    site.cluster.create(resource("v1", "ServiceAccount", "robot", site.namespace))
    plan = site.plan({"automountServiceAccountToken": False}, "ServiceAccount")
    site.on_write(lambda _: site.label("robot", "ServiceAccount", team="a"))

    assert site.apply(plan).status == 0
    assert site.get("robot", "ServiceAccount")["automountServiceAccountToken"] is False


def test_a_recomputed_change_follows_an_element_that_has_moved(site):
    site.cluster.create(deployment("cart", site.namespace))
    containers = [{"name": "app", "image": "shop/cart:1.5"}]
    plan = site.plan({"spec": {"template": {"spec": {"containers": containers}}}}, "Deployment")
    first = {"path": "/spec/template/spec/containers/0", "value": {"name": "log", "image": "log"}}
    site.edit("cart", [{"op": "add"} | first], "Deployment")

    assert site.apply(plan).status == 0
    stored = site.get("cart", "Deployment")["spec"]["template"]["spec"]["containers"]
    assert [each["image"] for each in stored] == ["log", "shop/cart:1.5"]


def test_an_object_that_needs_another_change_or_none_is_not_written(site):
    site.config_maps("claimed", "done", "gone", "replaced")
    plan = site.plan()
    site.label("claimed", owner="checkout")
    site.label("done", **OWNED)
    for name in ("gone", "replaced"):
        site.cluster.delete("v1", "ConfigMap", site.namespace, name)
    site.config_maps("replaced")

    assert (site.apply(plan).status, site.writes()) == (1, [])
    stale = dict.fromkeys(("claimed", "gone", "replaced"), "stale")
    assert site.statuses(plan) == stale | {"done": "unchanged"}
    assert site.results()["claimed"] == "fail"


def test_an_object_that_never_rests_is_left_for_later(site):
    site.config_maps("settings")
    plan = site.plan()
    site.on_write(lambda _: site.label("settings", n=str(len(site.writes()))), times=ALWAYS)

    assert site.apply(plan).status == 1
    assert "kept changing" in site.changes(plan)["settings"].reason
    site.proxy.heal()
    assert (site.apply(plan).status, site.labels("settings")["owner"]) == (0, "platform")


def test_an_old_plan_leaves_the_results_of_a_newer_policy_alone(site):
    site.config_maps("settings")
    old = site.plan()
    site.plan({"data": {"mode": "strict"}})

    assert (site.apply(old).status, site.results()) == (0, {"settings": "fail"})


@pytest.mark.parametrize(
    ("subresource", "field"), [("status", "status"), ("scale", "spec")], ids=["status", "scale"]
)
def test_subresources_are_applied_and_undone(site, subresource, field):
    before = site.cluster.create(deployment("cart", site.namespace))
    plan = site.plan({field: {"replicas": 3}}, f"Deployment/{subresource}")

    assert site.apply(plan).status == 0
    assert site.get("cart", "Deployment")[field]["replicas"] == 3
    assert site.undo(plan).status == 0
    assert site.get("cart", "Deployment")[field] == before[field]


def test_a_change_that_lands_only_in_part_is_a_failure_that_can_be_undone(site):
    site.cluster.create(deployment("cart", site.namespace))
    status = site.policy({"status": {"replicas": 3}}, "Deployment/status", "status")
    plan = site.preview(site.policy(OWNER, "Deployment"), status)["plan"]
    site.on_write(lambda _: site.label("cart", "Deployment", team="a"), after=1)

    assert site.apply(plan).status == 1
    assert site.changes(plan)["cart"].reason.startswith("written only in part")
    assert site.results() == {"cart": "fail"}
    assert (site.undo(plan).status, site.labels("cart", "Deployment")) == (0, {"team": "a"})


@pytest.mark.parametrize(
    ("reply", "status", "labels"), [("y\n", 0, OWNED), ("no\n", 2, {}), ("", 2, {})]
)
def test_apply_asks_first(site, reply, status, labels):
    site.config_maps("settings")

    done = site.backscan.run("apply", site.plan(), stdin=reply)

    assert "owner: platform" in done.stdout
    assert "Apply 1 change on 'test'?" in done.stderr
    assert (done.status, site.labels("settings")) == (status, labels)


def test_a_plan_above_the_cap_is_refused_whole(site):
    site.config_maps("a", "b")
    plan = site.plan()

    done = site.apply(plan, "--max-changes", 1)

    assert (done.status, site.writes()) == (2, [])
    assert site.statuses(plan) == {"a": "skipped", "b": "skipped"}
    assert site.apply(plan, "--max-changes", 2).status == 0


def test_kube_system_is_protected_by_default(site):
    name = site.namespace
    site.cluster.create(resource("v1", "ConfigMap", name, "kube-system"))
    policy = patch_existing("tidy", "kube-system", OWNER)
    policy["spec"]["rules"][0]["mutate"]["targets"][0]["name"] = name
    planned = site.preview(policy)

    done = site.apply(planned["plan"])

    site.cluster.delete("v1", "ConfigMap", "kube-system", name)
    assert "kube-system is protected" in planned["changes"][0]["warnings"][0]
    assert (done.status, site.writes(), site.statuses(1)) == (1, [], {name: "skipped"})


def test_a_plan_applies_to_no_other_cluster(site):
    site.config_maps("settings")
    plan = site.plan()
    other = namespace_object("kube-system")
    other["metadata"]["uid"] = "of-another-cluster"
    site.proxy.on("GET", "/namespaces/kube-system$", answer(200, other))

    done = site.apply(plan)

    assert (done.status, site.writes()) == (2, [])
    assert "made on another cluster" in done.stderr
