"""What `backscan plan` finds out, stores and shows."""

import pytest

from scripts.servers.control_plane import rule
from scripts.servers.proxy import ALWAYS, answer
from tests.support.remediation import TALLY
from tests.support.samples import OWNER, deployment, namespace_object, patch_existing, pod, resource

NEW_IMAGE = {"spec": {"containers": [{"name": "app", "image": "shop/cart:1.5"}]}}


def test_a_plan_shows_its_changes_and_writes_nothing(site):
    before = site.cluster.create(deployment("cart", site.namespace))

    done = site.run_plan(site.policy({"spec": {"template": NEW_IMAGE}}, "Deployment"))

    assert done.stdout == (
        f"""Plan 1 on test

Deployment {site.namespace}/cart  by tidy/patch
    spec:
      template:
        spec:
          containers:
          - name: app
  -         image: shop/cart:1.4
  +         image: shop/cart:1.5
  warning: it restarts the pods, because it changes the pod template

KIND         NAMESPACE       CHANGES
Deployment   {site.namespace}   1

1 rule result: 1 pass
1 change: 1 planned

Nothing has been written. To go ahead: backscan apply 1
"""
    )
    assert (done.status, site.writes(), site.get("cart", "Deployment")) == (0, [], before)
    assert len(site.proxy.seen("PATCH", "dryRun=All")) == 1
    assert (site.statuses(1), site.results()) == ({"cart": "planned"}, {"cart": "fail"})


def test_a_change_that_the_server_refuses_is_never_sent_for_real(site):
    site.cluster.create(pod("cart", site.namespace))

    done = site.run_plan(site.policy({"spec": {"securityContext": {"runAsUser": 7}}}, "Pod"))

    assert done.status == 1
    assert "refused: the server refuses it" in done.stdout
    assert (site.apply(1).status, site.writes(), site.results()) == (1, [], {"cart": "fail"})


def test_what_the_server_would_normalise_away_is_shown_as_such(site):
    site.cluster.create(deployment("cart", site.namespace))
    nothing = {"spec": {"paused": False}, "status": {"replicas": 3}}

    (whole,) = site.preview(site.policy(nothing, "Deployment"))["changes"]
    assert (whole["status"], site.results()) == ("unchanged", {"cart": "pass"})
    assert "normalise it away" in whole["reason"]

    (part,) = site.preview(site.policy(nothing | OWNER, "Deployment"))["changes"]
    assert part["status"] == "planned"
    assert part["warnings"] == ["the server would drop spec.paused, status.replicas"]


def test_an_account_that_may_not_patch_plans_unchecked_and_fails_to_apply(site):
    site.config_maps("settings")
    account = site.cluster.account(rule("get list"))

    (change,) = site.preview(site.policy(OWNER), kubeconfig=account.kubeconfig)["changes"]

    assert change["warnings"] == [
        "not checked by a server dry run: this account may not patch configmaps"
    ]
    assert (site.apply(1).status, site.statuses(1)) == (1, {"settings": "failed"})
    assert site.apply(1, "--kubeconfig", site.cluster.kubeconfig).status == 0
    assert site.labels("settings") == {"owner": "platform"}


def test_a_dry_run_that_gets_no_answer_is_no_refusal(site):
    site.config_maps("settings")
    site.proxy.on("PATCH", "dryRun", answer(401), times=ALWAYS)

    (change,) = site.preview(site.policy(OWNER))["changes"]

    assert change["status"] == "planned"
    assert change["warnings"][0].startswith("not checked by a server dry run")


def test_a_change_that_does_not_settle_gets_a_warning(site):
    site.config_maps("settings")

    (change,) = site.preview(site.policy(TALLY))["changes"]

    assert change["warnings"][0].startswith("a second pass would change it again")


def plan_files(local, target, patch):
    policy = patch_existing("tidy", "shop", patch, target["kind"], target["apiVersion"])
    return local.run_on([namespace_object("shop"), target], [policy], "-o", "json", command="plan")


def stateful_set(strategy):
    found = deployment("db") | {"kind": "StatefulSet"}
    found["spec"]["updateStrategy"] = {"type": strategy}
    return found


@pytest.mark.parametrize(
    ("target", "patch", "restarts"),
    [
        (pod("cart"), NEW_IMAGE, True),
        (pod("cart"), OWNER, False),
        (deployment("cart"), {"spec": {"replicas": 2}}, False),
        (stateful_set("RollingUpdate"), {"spec": {"template": OWNER}}, True),
        (stateful_set("OnDelete"), {"spec": {"template": OWNER}}, False),
    ],
)
def test_only_a_change_that_restarts_something_says_so(local, target, patch, restarts):
    (change,) = plan_files(local, target, patch).json["changes"]

    assert any("restarts" in each for each in change["warnings"]) is restarts


def test_a_plan_over_files_flags_a_network_policy_that_a_server_would_refuse(local):
    target = resource("networking.k8s.io/v1", "NetworkPolicy", "wall", "shop", spec={})

    done = plan_files(local, target, {"spec": {"ingress": [{"ports": [{"port": 70000}]}]}})

    (change,) = done.json["changes"]
    assert (done.status, change["status"]) == (1, "refused")
    assert "spec.ingress[0].ports[0].port" in change["reason"]


def test_a_plan_over_files_flags_a_dropped_status_edit_and_cannot_be_applied(local):
    planned = plan_files(local, deployment("cart"), {"status": {"replicas": 3}}).json

    assert planned["changes"][0]["warnings"][0].startswith("a server would drop status")
    for command in ("apply", "undo"):
        done = local.run(command, planned["plan"], "--yes")
        assert (done.status, "was made from files" in done.stderr) == (2, True)
    assert "there is no plan 99" in local.run("apply", 99, "--yes").stderr
