"""The holds that a plan gives its changes."""

import pytest

from backscan.changes.holds import Hold, dropped_data
from backscan.cluster.files.cluster import FileCluster
from backscan.errors import ForbiddenError
from tests.support.mutating import classic, manifest, mutating, plan
from tests.support.samples import resource

LABEL = "mutate: {patchStrategicMerge: {metadata: {labels: {a: b}}}}"
INSTANCE = "app.kubernetes.io/instance"
CART = resource("argoproj.io/v1alpha1", "Application", "cart", "apps")


def holds(policy, cluster):
    [change] = plan(policy, cluster, retrofit=True).changes
    return change.holds


@pytest.mark.parametrize(
    ("metadata", "manager"),
    [
        ({"annotations": {"argocd.argoproj.io/tracking-id": "cart:/ConfigMap:a/b"}}, "Argo CD"),
        ({"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}, "Flux"),
        ({"labels": {"app.kubernetes.io/managed-by": "Helm"}}, "Helm"),
        ({"labels": {INSTANCE: "cart"}}, "Argo CD"),
        ({"labels": {INSTANCE: "apps_cart"}}, "Argo CD"),
        ({"labels": {INSTANCE: "till"}}, None),
        ({}, None),
    ],
)
def test_a_managed_object_is_held(metadata, manager):
    found = holds(classic(LABEL), [CART, manifest("ConfigMap", "shop/web", **metadata)])
    said = {hold: reason.partition(" manages")[0] for hold, reason in found.items()}
    assert said == ({Hold.GITOPS: manager} if manager else {})


def test_the_instance_label_means_nothing_without_argo_cd():
    web = manifest("ConfigMap", "shop/web", labels={INSTANCE: "cart"})
    assert holds(classic(LABEL), [web]) == {}


def test_the_instance_label_holds_where_applications_cannot_be_listed():
    class Forbidding(FileCluster):
        def pages(self, resource_type, namespace=""):
            raise ForbiddenError(f"forbidden to list {resource_type}")

    cluster = Forbidding.of([CART, manifest("ConfigMap", "shop/web", labels={INSTANCE: "till"})])
    assert "could not be listed" in holds(classic(LABEL), cluster)[Hold.GITOPS]


def test_only_a_secrets_values_cannot_be_undone():
    secret = [manifest("Secret", "shop/db", "data: {a: YQ==}")]
    rotate = "mutate: {patchStrategicMerge: {data: {a: Yg==}}}"
    assert list(holds(classic(rotate, kind="Secret"), secret)) == [Hold.NO_UNDO]
    assert holds(classic(LABEL, kind="Secret"), secret) == {}


def merging(spec):
    return classic(f"mutate: {{patchStrategicMerge: {{spec: {spec}}}}}", kind="Pod")


def patching(operation):
    return classic({"mutate": {"patchesJson6902": f"[{operation}]"}}, kind="Pod")


def applying(fields):
    expression = f"Object{{spec: Object.spec{{{fields}}}}}"
    return mutating(expression, on="pods", existing=False, evaluation={"useServerSideApply": True})


@pytest.mark.parametrize(
    ("policy", "dropped"),
    [
        (merging("{tolerations: [{key: b}]}"), "/spec/tolerations"),
        (merging("{tolerations: []}"), "/spec/tolerations"),
        (merging("{tolerations: [{key: b}, {key: a, effect: NoSchedule}]}"), None),
        (merging("{tolerations: [{(key): a, $patch: delete}]}"), None),
        (merging("{containers: [{name: a, args: [q]}]}"), "/spec/containers/0/args"),
        (merging("{containers: [{name: b}]}"), None),
        (merging("{stages: [{name: s, size: 2, image: x}]}"), None),
        (merging("{stages: [{name: s, size: 2}]}"), "/spec/stages"),
        (patching("{op: add, path: /spec/tolerations, value: [{key: b}]}"), "/spec/tolerations"),
        (patching("{op: add, path: /spec/tolerations/0, value: {key: b}}"), None),
        (patching("{op: remove, path: /spec/tolerations/0}"), None),
        (patching("{op: add, path: /spec/nodeSelector, value: {a: b}}"), "/spec/nodeSelector"),
        (patching("{op: replace, path: /spec/nodeSelector, value: {a: b}}"), None),
        (applying("tolerations: [Object.spec.tolerations{key: 'b'}]"), "/spec/tolerations"),
        (applying("tolerations: object.spec.tolerations + [{'key': 'b'}]"), None),
        (applying("nodeSelector: {'a': 'b'}"), "/spec/nodeSelector"),
        (
            mutating("[JSONPatch{op: 'replace', path: '/spec/tolerations', value: []}]", on="pods"),
            "/spec/tolerations",
        ),
    ],
)
def test_a_patch_that_drops_what_it_does_not_name_is_held(policy, dropped):
    spec = """
    spec:
      containers: [{name: a, args: [p]}]
      tolerations: [{key: a}]
      nodeSelector: {disk: ssd}
      stages: [{name: s, size: 1, image: x}]
    """
    expected = {Hold.DROPS_DATA: dropped_data([dropped])} if dropped else {}
    assert holds(policy, [manifest("Pod", "shop/web", spec)]) == expected
