import json
from unittest.mock import Mock

import pytest

from backscan.cluster.files.cluster import FileCluster
from backscan.cluster.live.cluster import LiveCluster
from backscan.errors import ClusterUnavailableError, EvaluationError
from backscan.files.yaml_text import parse_yaml
from backscan.lookups.lookups import Lookups
from scripts.servers.control_plane import rule
from tests.support.kinds import CONFIG_MAPS, NODES, SECRETS

CANARY = "Y2FuYXJ5"
OBJECTS = parse_yaml(f"""
- {{apiVersion: v1, kind: Namespace, metadata: {{name: shop, labels: {{tier: gold}}}}}}
- {{apiVersion: v1, kind: Node, metadata: {{name: shop}}}}
- {{apiVersion: v1, kind: ConfigMap, metadata: {{name: a, namespace: shop}}}}
- {{apiVersion: v1, kind: ConfigMap, metadata: {{name: b, namespace: bank}}}}
- apiVersion: v1
  kind: Secret
  metadata:
    name: key
    namespace: shop
    annotations: {{kubectl.kubernetes.io/last-applied-configuration: {CANARY}}}
  data: {{token: {CANARY}}}
- apiVersion: kyverno.io/v2
  kind: GlobalContextEntry
  metadata: {{name: installed}}
  spec: {{apiCall: {{urlPath: /api/v1/namespaces/shop}}}}
""")[0]
[ENTRIES] = parse_yaml("""
maps:
  spec:
    kubernetesResource: {version: v1, resource: configmaps}
    projections: [{name: names, jmesPath: "[].metadata.name"}, {name: broken, jmesPath: "[["}]
secrets:
  spec:
    kubernetesResource: {version: v1, resource: secrets, namespace: shop}
    projections: [{name: tokens, jmesPath: "[].data.token"}]
empty: {spec: {}}
""")


@pytest.fixture
def lookups():
    return Lookups(Mock(wraps=FileCluster.of(OBJECTS)), global_entries=ENTRIES)


@pytest.mark.parametrize(
    "ask",
    [
        lambda lookups: lookups.get(CONFIG_MAPS, "shop", "a", policy_namespace="shop"),
        lambda lookups: lookups.get(CONFIG_MAPS, "shop", "gone", policy_namespace=""),
        lambda lookups: lookups.objects(CONFIG_MAPS, "", policy_namespace=""),
        lambda lookups: lookups.namespace("shop"),
        lambda lookups: lookups.api_call(
            "/api/v1/namespaces/shop/configmaps", policy_namespace="shop"
        ),
        lambda lookups: lookups.api_call("/api/v1/namespaces/shop", policy_namespace="shop"),
        lambda lookups: lookups.global_entry("maps", "names", policy_namespace=""),
    ],
)
def test_an_answer_is_fetched_once_and_counted_every_time(lookups, ask):
    first, reads = ask(lookups), lookups.reads
    assert ask(lookups) is first
    assert len(lookups.cluster.method_calls) == 1
    assert 0 < reads < lookups.reads
    assert lookups.secret_reads == 0


def test_a_failure_is_kept_and_counted_too(lookups):
    for reads in (1, 2):
        with pytest.raises(EvaluationError, match='configmaps "gone" not found'):
            lookups.api_call("/api/v1/namespaces/shop/configmaps/gone", policy_namespace="")
        assert (lookups.reads, lookups.cluster.read.call_count) == (reads, 1)


def test_an_outage_passes_through_and_is_not_kept(lookups):
    lookups.cluster.read.side_effect = ClusterUnavailableError("down")
    with pytest.raises(ClusterUnavailableError):
        lookups.global_entry("maps", policy_namespace="")
    lookups.cluster.read.side_effect = None
    assert len(lookups.global_entry("maps", policy_namespace="")) == 2


def test_namespace_labels_are_not_counted_and_always_have_the_name(lookups):
    name = "kubernetes.io/metadata.name"
    assert lookups.namespace_labels("shop") == {"tier": "gold", name: "shop"}
    assert lookups.namespace_labels("bank") == {name: "bank"}
    assert lookups.namespace_labels("") == {}
    assert lookups.reads == 0


@pytest.mark.parametrize(
    "ask",
    [
        lambda lookups: lookups.get(SECRETS, "shop", "key", policy_namespace=""),
        lambda lookups: lookups.objects(SECRETS, "", policy_namespace=""),
        lambda lookups: lookups.api_call(
            "/api/v1/namespaces/shop/secrets/key", policy_namespace=""
        ),
        lambda lookups: lookups.api_call("/api/v1/%73ecrets", policy_namespace=""),
        lambda lookups: lookups.global_entry("secrets", policy_namespace="shop"),
        lambda lookups: lookups.global_entry("secrets", "tokens", policy_namespace=""),
    ],
)
def test_secrets_are_counted_and_can_be_masked(lookups, ask):
    for _ in range(2):
        before = lookups.secret_reads
        shown = json.dumps(ask(lookups))
        assert CANARY in shown
        assert lookups.secret_reads > before
        for stand_in in ("***", "other"):
            assert json.dumps(ask(lookups.masking(stand_in))) == shown.replace(CANARY, stand_in)
    assert len(lookups.cluster.method_calls) == 1


@pytest.mark.parametrize(
    "path",
    [
        "/api/v1/configmaps",
        "/api/v1/nodes/shop",
        "/api/v1/namespaces",
        "/api/v1/namespaces/bank",
        "/api/v1/namespaces/bank/configmaps",
        "/api/v1/namespaces//configmaps",
        "/api/v1/namespaces/shop/../bank/configmaps",
        "/api/v1/namespaces/shop/%2e%2e/bank/configmaps",
        "/api/v1/namespaces/shop/%252e%252e/bank/configmaps",
        "/api/v1/namespaces/shop%2f..%2fbank/configmaps",
        "/api/v1/configmaps?x=/namespaces/shop/",
        "/api/v1/configmaps#/namespaces/shop/",
        "/api/v1/nodes/namespaces/shop/configmaps",
        "/apis/namespaces/shop/configmaps",
        "//elsewhere.invalid/api/v1/namespaces/shop/configmaps",
    ],
)
def test_a_namespaced_policy_cannot_leave_by_any_path(lookups, path):
    with pytest.raises(EvaluationError):
        lookups.api_call(path, policy_namespace="shop")
    assert lookups.cluster.method_calls == []


@pytest.mark.parametrize(
    "ask",
    [
        lambda lookups, policy_namespace: lookups.get(
            CONFIG_MAPS, "bank", "b", policy_namespace=policy_namespace
        ),
        lambda lookups, policy_namespace: lookups.get(
            NODES, "shop", "shop", policy_namespace=policy_namespace
        ),
        lambda lookups, policy_namespace: lookups.objects(
            CONFIG_MAPS, "", policy_namespace=policy_namespace
        ),
        lambda lookups, policy_namespace: lookups.objects(
            NODES, "shop", policy_namespace=policy_namespace
        ),
        lambda lookups, policy_namespace: lookups.api_call(
            "/api/v1/configmaps", policy_namespace=policy_namespace
        ),
        lambda lookups, policy_namespace: lookups.global_entry(
            "maps", policy_namespace=policy_namespace
        ),
    ],
)
def test_a_namespaced_policy_is_not_given_what_another_fetched(lookups, ask):
    assert ask(lookups, "")
    with pytest.raises(EvaluationError, match="can read only that namespace"):
        ask(lookups, "shop")


@pytest.mark.parametrize("name", ["", "..", "../../bank/configmaps/b"])
def test_a_name_is_never_a_path(lookups, name):
    with pytest.raises(EvaluationError, match="valid name"):
        lookups.get(CONFIG_MAPS, "shop", name, policy_namespace="shop")


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", "/api/v1/namespaces/shop/configmaps"),
        ("POST", "/api/v1/namespaces/shop/serviceaccounts/a/token"),
        ("DELETE", "/api/v1/namespaces/shop"),
        ("GET", "/api/v1/namespaces/shop/pods/a/exec?command=true"),
        ("GET", "/api/v1/namespaces/shop/services/a/proxy/reset"),
        ("GET", "/api/v1/pods?watch=true"),
    ],
)
def test_a_look_up_never_writes_connects_or_watches(lookups, method, path):
    with pytest.raises(EvaluationError):
        lookups.api_call(path, policy_namespace="", method=method, body={})
    assert lookups.cluster.method_calls == []


def test_global_entries_come_from_the_policies_or_the_cluster(lookups):
    assert lookups.global_entry("maps", "names", policy_namespace="") == ["b", "a"]
    assert lookups.global_entry("installed", policy_namespace="")["metadata"]["name"] == "shop"


@pytest.mark.parametrize(
    ("name", "projection", "message"),
    [
        ("gone", "", "no GlobalContextEntry named gone"),
        ("maps", "gone", "spec.projections: has none named gone"),
        ("maps", "broken", r"spec.projections\[1\].jmesPath"),
        ("empty", "", "spec.apiCall: is required"),
    ],
)
def test_a_broken_global_entry_is_an_evaluation_error(lookups, name, projection, message):
    with pytest.raises(EvaluationError, match=message):
        lookups.global_entry(name, projection, policy_namespace="")


def test_answers_that_are_not_used_again_are_let_go(lookups, monkeypatch):
    monkeypatch.setattr("backscan.lookups.answers._KEPT_BYTES", 10_000)
    for number in [*range(500), 0]:
        lookups.objects(CONFIG_MAPS, "", policy_namespace="")
        lookups.get(CONFIG_MAPS, "shop", f"map-{number}", policy_namespace="")
    assert (lookups.cluster.objects.call_count, lookups.cluster.get.call_count) == (1, 501)


def test_on_a_real_server_secrets_are_masked_and_refusals_are_gaps(control_plane, namespace):
    secret = {"apiVersion": "v1", "kind": "Secret", "data": {"token": CANARY}}
    control_plane.create(secret | {"metadata": {"name": "key", "namespace": namespace}})
    with LiveCluster(control_plane.account(rule("list", "secrets")).kubeconfig) as cluster:
        lookups = Lookups(cluster)
        path = f"/api/v1/namespaces/{namespace}/secrets"
        [item] = lookups.masking("***").api_call(path, policy_namespace=namespace)["items"]
        assert item["data"] == {"token": "***"}
        with pytest.raises(EvaluationError, match="list configmaps"):
            lookups.objects(CONFIG_MAPS, namespace, policy_namespace="")
        assert ["list configmaps" in gap for gap in lookups.gaps] == [True]
        review = {"spec": {"resourceAttributes": {"verb": "list", "resource": "secrets"}}}
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        assert lookups.api_call(path, policy_namespace="", method="POST", body=review)["status"][
            "allowed"
        ]
