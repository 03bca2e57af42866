"""Plans made from a real API server."""

from base64 import b64encode
from contextlib import closing

import pytest

from backscan.cluster.live.cluster import LiveCluster
from scripts.servers.control_plane import rule
from tests.support.mutating import classic, labels_after, manifest, messages, plan
from tests.support.samples import parsed


def labelling(namespace, *targets, **fields):
    entries = [{"apiVersion": "v1", "namespace": namespace} | parsed(each) for each in targets]
    patch = {"metadata": {"labels": {"a": "b"}}}
    return {"mutate": {"targets": entries, "patchStrategicMerge": patch}} | fields


@pytest.fixture
def plan_as(control_plane, namespace):
    """Plans with a namespaced policy, as an account that has those rules in that namespace."""
    for kind in ("ConfigMap", "ServiceAccount"):
        control_plane.create(manifest(kind, f"{namespace}/web"))
    data = {"data": {"name": b64encode(b"hunter2").decode()}}
    control_plane.create(manifest("Secret", f"{namespace}/db", data))

    def planned(allowed, *rules, kind="ConfigMap"):
        account = control_plane.account(allowed, namespace=namespace)
        with closing(LiveCluster(account.kubeconfig)) as cluster:
            return plan(classic(*rules, kind=kind, namespace=namespace), cluster)

    return planned


def test_a_second_plan_is_empty_once_the_patch_is_applied(plan_as, control_plane, namespace):
    rules = labelling(namespace, "kind: ServiceAccount", "{kind: Secret, name: db}")
    changes = plan_as(rule("get list"), rules).changes
    assert len(changes) == 2
    for change in changes:
        control_plane.patch(*change.resource, change.patch)
    assert plan_as(rule("get list"), rules).changes == ()


def test_a_kind_that_cannot_be_read_is_a_gap_and_the_rest_is_planned(plan_as, namespace):
    rules = labelling(namespace, "{kind: Secret, name: db}", "kind: ServiceAccount")
    planned = plan_as(rule("list", "configmaps serviceaccounts"), rules)
    assert list(labels_after(planned)) == [f"{namespace}/web"]
    assert [gap.partition(":")[0] for gap in planned.gaps] == ["secrets"]
    assert len(planned.results) == 1


def test_unreadable_triggers_are_a_gap(plan_as, namespace):
    planned = plan_as(rule("list", "serviceaccounts"), labelling(namespace, "kind: ServiceAccount"))
    assert (planned.changes, [gap.partition(":")[0] for gap in planned.gaps]) == (
        (),
        ["configmaps"],
    )


def test_a_kind_that_is_not_served_is_an_error(plan_as, namespace):
    planned = plan_as(rule("list"), labelling(namespace, "kind: Gadget"))
    assert messages(planned) == ["the cluster does not serve v1/Gadget"]


def test_rules_that_want_two_versions_of_one_kind_are_a_gap(plan_as, namespace):
    rules = [
        labelling(
            namespace, {"apiVersion": f"autoscaling/{each}", "kind": "HorizontalPodAutoscaler"}
        )
        for each in ("v1", "v2")
    ]
    [gap] = plan_as(rule("list"), *rules).gaps
    assert "plan them separately" in gap


def test_a_gap_does_not_quote_a_secret(plan_as, namespace):
    name = "{{ base64_decode(request.object.data.name) }}"
    call = {"urlPath": f"/api/v1/namespaces/{namespace}/pods/{name}"}
    gated = labelling(
        namespace,
        "kind: Pod",
        context=[{"name": "pod", "apiCall": call}],
        preconditions=[{"key": "{{ pod.kind }}", "operator": "Equals", "value": "Pod"}],
    )
    named = labelling(namespace, {"kind": "Pod", "name": name})
    planned = plan_as(rule("list", "secrets"), gated, named, kind="Secret")
    assert planned.gaps
    assert "hunter2" not in repr(planned)
