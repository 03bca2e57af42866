"""Files answer API paths as a real server does for the same objects."""

import pytest

from backscan.cluster.files.cluster import FileCluster
from backscan.cluster.live.cluster import LiveCluster
from backscan.errors import EvaluationError
from backscan.lookups.lookups import Lookups
from backscan.objects import dig
from tests.support.samples import config_map, namespace_object

NAMESPACE = "file-api"
MAPS = f"/api/v1/namespaces/{NAMESPACE}/configmaps"
LABELS = {"a": {"app": "cart", "tier": "1"}, "b": {"app": "till", "tier": "3"}, "c": {}}
OBJECTS = [
    namespace_object(NAMESPACE),
    *(config_map(name, NAMESPACE, **labels) for name, labels in LABELS.items()),
]
ANSWERS = {
    MAPS: ["a", "b", "c"],
    f"{MAPS}/": ["a", "b", "c"],
    f"{MAPS}/b": "b",
    f"{MAPS}/gone": None,
    f"{MAPS}?labelSelector=app=cart": ["a"],
    f"{MAPS}?labelSelector=app%3D%3Dcart%2Ctier!%3D1": [],
    f"{MAPS}?labelSelector=app!=cart": ["b", "c"],
    f"{MAPS}?labelSelector=app in (cart, till),tier notin (3)": ["a"],
    f"{MAPS}?labelSelector=app": ["a", "b"],
    f"{MAPS}?labelSelector=app=": [],
    f"{MAPS}?labelSelector=!app": ["c"],
    f"{MAPS}?labelSelector=tier>2": ["b"],
    f"{MAPS}?labelSelector=app in cart": None,
    f"{MAPS}?labelSelector=app=cart,": None,
    f"{MAPS}?fieldSelector=metadata.name=b": ["b"],
    f"{MAPS}?fieldSelector=metadata.name!=b,metadata.name!=a": ["c"],
    f"{MAPS}?fieldSelector=metadata.name": None,
    f"{MAPS}?limit=2": ["a", "b"],
    f"{MAPS}?limit=1&labelSelector=app=till": ["b"],
    f"{MAPS}?limit=many": None,
    f"/api/v1/configmaps?fieldSelector=metadata.namespace={NAMESPACE}": ["a", "b", "c"],
    f"/api/v1/namespaces//configmaps?fieldSelector=metadata.namespace={NAMESPACE}": ["a", "b", "c"],
    "/api/v1/configmaps/a": None,
    f"/api/v1/namespaces/{NAMESPACE}": NAMESPACE,
    f"/api/v1/namespaces/{NAMESPACE}/status": NAMESPACE,
    f"/api/v1/namespaces/{NAMESPACE}/nodes": None,
    f"/api/v1/namespaces/{NAMESPACE}/confgmaps": None,
    f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments": [],
}


def names_at(cluster, path):
    try:
        answer = Lookups(cluster).api_call(path, policy_namespace="")
    except EvaluationError:
        return None
    if "items" in answer:
        return [item["metadata"]["name"] for item in answer["items"]]
    return answer["metadata"]["name"]


@pytest.mark.parametrize(("path", "expected"), ANSWERS.items())
def test_files_answer(path, expected):
    assert names_at(FileCluster.of(OBJECTS), path) == expected


def test_a_real_server_gives_those_answers(control_plane):
    for each in OBJECTS:
        control_plane.start().apply(each)
    with LiveCluster(control_plane.kubeconfig) as cluster:
        assert {path: names_at(cluster, path) for path in ANSWERS} == ANSWERS


def test_a_limited_listing_can_be_continued():
    cluster = FileCluster.of(OBJECTS)
    first = cluster.read(f"{MAPS}?limit=2")["metadata"]
    assert first["remainingItemCount"] == 1
    assert names_at(cluster, f"{MAPS}?limit=2&continue={first['continue']}") == ["c"]


def test_a_custom_kind_is_served_once_it_occurs():
    gateway = {"apiVersion": "example.com/v1", "kind": "Gateway", "metadata": {"name": "a"}}
    assert names_at(FileCluster.of([]), "/apis/example.com/v1/gateways") is None
    assert names_at(FileCluster.of([gateway]), "/apis/example.com/v1/gateways") == ["a"]


def test_a_workload_has_a_scale():
    head = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}}
    cluster = FileCluster.of([head | {"spec": {"replicas": 3}}])
    scale = cluster.read("/apis/apps/v1/namespaces/default/deployments/a/scale")
    assert (scale["kind"], scale["spec"]) == ("Scale", {"replicas": 3})


def test_discovery_tells_of_the_kinds():
    cluster = FileCluster.of([])
    assert cluster.read("/api")["versions"] == ["v1"]
    assert "apps" in [group["name"] for group in cluster.read("/apis")["groups"]]
    assert dig(cluster.read("/apis/apps"), "preferredVersion", "groupVersion") == "apps/v1"
    assert {"name": "pods", "kind": "Pod", "namespaced": True} in cluster.read("/api/v1")[
        "resources"
    ]


def test_files_have_no_server_version():
    with pytest.raises(EvaluationError, match="only a live cluster"):
        Lookups(FileCluster.of([])).api_call("/version", policy_namespace="")
