import base64
from dataclasses import replace

import pytest

from backscan.cluster.live.cluster import LiveCluster
from backscan.errors import (
    ClusterUnavailableError,
    ConflictError,
    ForbiddenError,
    NotFoundError,
    RefusedError,
    UnknownOutcomeError,
)
from scripts.servers.control_plane import rule
from scripts.servers.processes import LOOPBACK, free_port, wait_until
from scripts.servers.proxy import ALWAYS, answer, drop, lose_answer, stall
from tests.support.kinds import DEPLOYMENTS, PODS, SECRETS
from tests.support.live import BRISK, CANARY
from tests.support.samples import pod

ADMISSION = "admissionregistration.k8s.io/v1"


def add(path, value):
    return [{"op": "add", "path": path, "value": value}]


LABEL = add("/metadata/labels", {"team": "shop"})


def pod_with_canary(namespace):
    """The canary is in fields that no test changes."""
    container = {"name": "app", "image": "shop/cart:1", "env": [{"name": "KEY", "value": CANARY}]}
    built = pod("cart", namespace, spec={"containers": [container]})
    built["metadata"]["annotations"] = {"note": CANARY}
    return built


@pytest.fixture
def cart(control_plane, namespace):
    return control_plane.create(pod_with_canary(namespace))


@pytest.fixture
def stored(control_plane, namespace):
    return lambda: control_plane.get("v1", "Pod", namespace, "cart")


def patch(cluster, target, operations, resource_type=PODS, **options):
    metadata = target["metadata"]
    guards = {"uid": metadata["uid"], "resource_version": metadata["resourceVersion"]}
    address = (resource_type, metadata["namespace"], metadata["name"])
    return cluster.patch(*address, operations, **guards | options)


def failure_of(*arguments, **options):
    try:
        patch(*arguments, dry_run=True, **options)
    except (RefusedError, ClusterUnavailableError) as error:
        return error
    return None


def test_a_patch_lands_under_its_own_field_manager(cluster, cart, stored):
    result, after = patch(cluster, cart, LABEL), stored()
    assert "backscan" in {each["manager"] for each in after["metadata"].pop("managedFields")}
    assert result == after
    assert after["metadata"]["labels"] == {"team": "shop"}


def test_a_dry_run_shows_the_result_and_writes_nothing(cluster, cart, stored):
    assert patch(cluster, cart, LABEL, dry_run=True)["metadata"]["labels"] == {"team": "shop"}
    assert stored() == cart


def test_status_is_patched_through_its_subresource(cluster, cart, stored):
    patch(cluster, cart, add("/status/message", "checked"), subresource="status")
    assert stored()["status"]["message"] == "checked"


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize(
    "operations",
    [
        pytest.param(LABEL, id="still-fits"),
        pytest.param([{"op": "remove", "path": "/metadata/annotations/note"}], id="no-longer-fits"),
        pytest.param(LABEL + add("/metadata/resourceVersion", ""), id="tries-to-lift-the-guard"),
    ],
)
def test_a_changed_object_is_a_conflict(
    cluster, control_plane, namespace, cart, stored, operations, dry_run
):
    changed = control_plane.patch(
        "v1", "Pod", namespace, "cart", {"metadata": {"annotations": None}}
    )
    with pytest.raises(ConflictError):
        patch(cluster, cart, operations, dry_run=dry_run)
    assert stored() == changed


def test_a_deleted_or_replaced_object_is_not_found(cluster, control_plane, namespace, cart, stored):
    control_plane.delete("v1", "Pod", namespace, "cart")
    with pytest.raises(NotFoundError):
        patch(cluster, cart, LABEL)
    namesake = control_plane.create(pod_with_canary(namespace))
    for seen in (cart, namesake):
        with pytest.raises(NotFoundError, match="replaced"):
            patch(cluster, seen, LABEL, uid=cart["metadata"]["uid"])
    assert stored() == namesake


@pytest.mark.parametrize("guard", ["uid", "resource_version"])
def test_an_unguarded_patch_is_never_sent(cluster, proxy, cart, guard):
    with pytest.raises(RefusedError):
        patch(cluster, cart, LABEL, **{guard: ""})
    assert proxy.requests == []


def test_patching_needs_the_patch_verb_and_no_other(control_plane, cart):
    account = control_plane.account(rule("get list", "pods"))
    cluster = LiveCluster(account.kubeconfig)
    with pytest.raises(ForbiddenError, match="patch pods"):
        patch(cluster, cart, LABEL)
    account.grant(rule("patch", "pods"))
    patch(cluster, cart, LABEL)
    with pytest.raises(ConflictError):
        patch(cluster, cart, LABEL)


@pytest.mark.parametrize(
    ("operations", "cause"),
    [
        (add("/spec/hostNetwrok", True), 'unknown field "spec.hostNetwrok"'),
        (add("/spec/hostNetwork", "yes"), "spec.hostNetwork of type bool"),
        (add("/spec/containers/0/env/0/name", "OTHER"), "spec: Forbidden: pod updates may not"),
        (add("/metadata/labels", {"a": "b c"}), 'metadata.labels: Invalid value: "b c": a valid'),
        (add("/spec/missing/parent", 1), "422"),
    ],
)
def test_a_refusal_gives_its_cause_without_the_object(cluster, cart, stored, operations, cause):
    with pytest.raises(RefusedError) as caught:
        patch(cluster, cart, operations)
    assert cause in str(caught.value)
    assert CANARY not in str(caught.value)
    assert stored() == cart


LEAKY_PATCHES = [
    add("/metadata/labels", {"a": f"{CANARY}!"}),
    add("/metadata/annotations", {f"{CANARY}!": "b"}),
    add(f"/{CANARY}", 1),
    add(f"/absent/{CANARY}", 1),
    add("/immutable", CANARY),
    add("/data", {f"{CANARY}!": ""}),
    add("/type", CANARY),
]


@pytest.mark.parametrize("operations", LEAKY_PATCHES)
def test_redaction_withholds_values_and_is_automatic_for_secrets(
    cluster, control_plane, namespace, cart, operations
):
    metadata = {"name": "key", "namespace": namespace}
    secret = control_plane.create(
        {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"a": CANARY}}
    )
    for error in (
        failure_of(cluster, secret, operations, SECRETS),
        failure_of(cluster, cart, operations, redact=True),
    ):
        assert isinstance(error, RefusedError)
        assert CANARY not in str(error)
        assert base64.b64encode(CANARY.encode()).decode() not in str(error)


@pytest.fixture
def admission(control_plane, namespace):
    """Installs admission objects that are named after the test's namespace, until it ends."""
    kinds = []

    def install(kind, **fields):
        kinds.append(kind)
        metadata = {"name": namespace}
        control_plane.apply({"apiVersion": ADMISSION, "kind": kind, "metadata": metadata} | fields)

    yield install
    for kind in kinds:
        control_plane.delete(ADMISSION, kind, "", namespace)


def pod_updates(namespace, key):
    updates = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    selector = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    return {key: [updates | {"operations": ["UPDATE"]}], "namespaceSelector": selector}


def test_a_policys_denial_is_a_refusal_not_a_missing_permission(
    cluster, admission, namespace, cart
):
    check = {"expression": "false", "reason": "Forbidden", "message": "pods are frozen"}
    constraints = pod_updates(namespace, "resourceRules")
    admission(
        "ValidatingAdmissionPolicy", spec={"matchConstraints": constraints, "validations": [check]}
    )
    admission(
        "ValidatingAdmissionPolicyBinding",
        spec={"policyName": namespace, "validationActions": ["Deny"]},
    )
    error = wait_until(lambda: failure_of(cluster, cart, LABEL), "the policy")
    assert isinstance(error, RefusedError)
    assert str(error).endswith(
        f"denied by ValidatingAdmissionPolicy '{namespace}': pods are frozen"
    )
    assert "frozen" not in str(failure_of(cluster, cart, LABEL, redact=True))


def test_a_dead_webhook_is_an_outage_that_wrote_nothing(cluster, admission, namespace, cart):
    webhook = pod_updates(namespace, "rules") | {
        "name": "dead.example.com",
        "clientConfig": {"url": f"https://{LOOPBACK}:{free_port()}"},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    admission("ValidatingWebhookConfiguration", webhooks=[webhook])
    wait_until(lambda: failure_of(cluster, cart, LABEL), "the webhook")
    with pytest.raises(ClusterUnavailableError, match=r"dead\.example\.com") as caught:
        patch(cluster, cart, LABEL)
    assert not isinstance(caught.value, UnknownOutcomeError)


@pytest.mark.parametrize("code", [400, 403, 404, 500])
def test_a_webhooks_denial_is_a_refusal_whatever_its_code(cluster, proxy, cart, code):
    message = 'admission webhook "policy.example.com" denied the request: no labels'
    proxy.on("PATCH", "", answer(code, {"message": message}), times=ALWAYS)
    with pytest.raises(RefusedError, match="no labels"):
        patch(cluster, cart, LABEL)
    assert len(proxy.seen("PATCH")) == 1


@pytest.mark.parametrize("fault", [answer(429), answer(503), drop], ids=["429", "503", "drop"])
def test_a_write_that_did_not_land_is_repeated_with_its_guard(cluster, proxy, cart, fault):
    proxy.on("PATCH", "", fault)
    assert patch(cluster, cart, LABEL)["metadata"]["labels"] == {"team": "shop"}
    first, second = proxy.seen("PATCH")
    assert first.body == second.body


def test_a_write_whose_answer_is_lost_lands_once_and_is_no_conflict(cluster, proxy, cart, stored):
    proxy.on("PATCH", "", lose_answer)
    toleration = add("/spec/tolerations/-", {"key": "spot", "operator": "Exists"})
    with pytest.raises(UnknownOutcomeError):
        patch(cluster, cart, toleration)
    assert len(stored()["spec"]["tolerations"]) == len(cart["spec"]["tolerations"]) + 1


def test_a_write_that_is_never_answered_has_an_unknown_outcome(cluster, proxy, cart):
    proxy.on("PATCH", "", answer(429), times=BRISK.attempts)
    with pytest.raises(ClusterUnavailableError) as throttled:
        patch(cluster, cart, LABEL)
    assert not isinstance(throttled.value, UnknownOutcomeError)
    proxy.on("PATCH", "", stall)
    with pytest.raises(UnknownOutcomeError):
        patch(LiveCluster(proxy.kubeconfig, time_limits=replace(BRISK, call=0.3)), cart, LABEL)


@pytest.mark.parametrize("dry_run", [False, True])
def test_the_servers_warnings_are_passed_on(cluster, control_plane, dry_run):
    namespace = control_plane.new_namespace({"pod-security.kubernetes.io/warn": "baseline"})
    labels = {"app": "cart"}
    template = {"metadata": {"labels": labels}, "spec": pod_with_canary(namespace)["spec"]}
    deployment = control_plane.create(
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "cart", "namespace": namespace},
            "spec": {"selector": {"matchLabels": labels}, "template": template},
        }
    )
    warnings = []
    patch(cluster, deployment, LABEL, DEPLOYMENTS, dry_run=True, on_warning=warnings.append)
    assert warnings == []
    privileged = add("/spec/template/spec/containers/0/securityContext", {"privileged": True})
    patch(cluster, deployment, privileged, DEPLOYMENTS, dry_run=dry_run, on_warning=warnings.append)
    assert warnings == [
        'would violate PodSecurity "baseline:latest": '
        'privileged (container "app" must not set securityContext.privileged=true)'
    ]
