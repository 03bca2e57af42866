"""`backscan undo` takes back the plan's fields and no others."""

from scripts.servers.proxy import lose_answer
from tests.support.samples import OWNER, deployment

SIDECAR = {"name": "log", "image": "log:1", "resources": {"limits": {"cpu": "0.5"}}}


def applied(site, patch=OWNER, kind="ConfigMap"):
    plan = site.plan(patch, kind)
    assert site.apply(plan).status == 0
    return plan


def test_undo_restores_despite_defaults_and_lost_answers(site):
    before = site.cluster.create(deployment("cart", site.namespace))
    patch = {"spec": {"replicas": 4, "template": {"spec": {"containers": [SIDECAR]}}}}
    site.on_write(lose_answer)
    plan = applied(site, patch, "Deployment")
    site.on_write(lose_answer)

    assert site.backscan.run("undo", plan, stdin="n\n").status == 2
    assert [site.undo(plan).status for _ in range(2)] == [0, 0]

    assert site.get("cart", "Deployment")["spec"] == before["spec"]
    assert (site.statuses(plan), site.results()) == ({"cart": "undone"}, {"cart": "fail"})


def test_undo_keeps_others_edits_and_reports_a_field_changed_since(site):
    site.config_maps("settings")
    plan = applied(site, OWNER | {"data": {"mode": "strict"}})
    site.edit("settings", {"data": {"mode": "theirs"}})
    site.on_write(lambda _: site.label("settings", team="checkout"))

    done = site.undo(plan)

    assert (done.status, site.statuses(plan)) == (1, {"settings": "conflict"})
    assert "changed since, and left as it is: data.mode" in done.stdout
    assert site.labels("settings") == {"team": "checkout"}
    assert site.get("settings")["data"] == {"mode": "theirs"}


def test_undo_leaves_a_namesake_alone(site):
    site.config_maps("settings")
    plan = applied(site)
    site.cluster.delete("v1", "ConfigMap", site.namespace, "settings")
    site.config_maps("settings", owner="platform")

    assert (site.undo(plan).status, site.labels("settings")) == (1, {"owner": "platform"})


def test_undo_respects_protected_namespaces(site):
    site.config_maps("settings")
    plan = applied(site)
    site.backscan.configure(protected_namespaces=["test-*"])

    assert (site.undo(plan).status, site.statuses(plan)) == (1, {"settings": "applied"})
    assert len(site.writes()) == 1
