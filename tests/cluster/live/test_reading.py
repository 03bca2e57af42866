import json
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest

from backscan.cluster.builtin import builtin_shape, builtin_types
from backscan.cluster.catalog import ResourceType
from backscan.cluster.files.cluster import FileCluster
from backscan.cluster.live.cluster import LiveCluster
from backscan.errors import ClusterUnavailableError, ForbiddenError, NotFoundError, RefusedError
from backscan.objects import ref_of
from scripts.servers.control_plane import ControlPlane, rule
from scripts.servers.processes import wait_until
from scripts.servers.proxy import ALWAYS, answer
from tests.support.kinds import CLUSTER_ROLES, CONFIG_MAPS, DEPLOYMENTS, NAMESPACES, PODS, SECRETS
from tests.support.samples import config_map, dead_api_service, definition, resource


def names(objects):
    return [each["metadata"]["name"] for each in objects]


def test_pages_hold_whole_objects_without_managed_fields(
    cluster, proxy, control_plane, namespace, config_maps
):
    pages = list(cluster.pages(CONFIG_MAPS, namespace))
    stored = [control_plane.get("v1", "ConfigMap", namespace, name) for name in config_maps]
    assert all(each["metadata"].pop("managedFields") for each in stored)
    assert [len(page) for page in pages] == [2, 2, 1]
    assert [json.loads(text) for page in pages for text in page] == stored
    assert cluster.objects(CONFIG_MAPS, namespace) == stored
    assert cluster.get(CONFIG_MAPS, namespace, config_maps[0]) == stored[0]
    assert cluster.read(f"/api/v1/namespaces/{namespace}/configmaps")["items"] == stored
    assert {request.headers["Accept-Encoding"] for request in proxy.requests} == {"gzip"}


def test_a_page_large_enough_to_be_compressed_is_read(cluster, control_plane, namespace):
    data = {"text": "x" * 500_000}
    control_plane.create(config_map("large", namespace, data))
    assert cluster.objects(CONFIG_MAPS, namespace)[0]["data"] == data


def test_pages_of_heavy_objects_are_short(proxy, control_plane, namespace, monkeypatch):
    monkeypatch.setattr("backscan.cluster.live.paging.PAGE_BYTES", 110_000)
    for number in range(12):
        control_plane.create(config_map(f"heavy-{number:02}", namespace, {"text": "x" * 50_000}))
    with LiveCluster(proxy.kubeconfig) as cluster:
        pages = [names(map(json.loads, page)) for page in cluster.pages(CONFIG_MAPS, namespace)]
    assert [name for page in pages for name in page] == [f"heavy-{n:02}" for n in range(12)]
    assert max(map(len, pages)) == 2


def test_a_custom_kind_is_discovered_listed_and_shaped(cluster, control_plane, namespace):
    group = f"{namespace}.example.com"
    tags = {"type": "array", "items": {"type": "string"}, "x-kubernetes-list-type": "set"}
    schema = {"type": "object", "properties": {"tags": tags}}
    mice = definition(f"{group}/v1", "Mouse", "mice", schema=schema)
    versions, address = mice["spec"]["versions"], ref_of(mice)
    versions.insert(0, versions[0] | {"name": "v1beta1", "storage": False})
    control_plane.apply(mice)
    control_plane.create(resource(f"{group}/v1", "Mouse", "grey", namespace))
    preferred, older = (each for each in cluster.catalog().types if each.group == group)
    assert preferred == ResourceType(group, "v1", "Mouse", "mice", namespaced=True)
    assert [each["apiVersion"] for each in cluster.objects(older)] == [f"{group}/v1beta1"]
    shape = wait_until(lambda: cluster.catalog() and cluster.shape(preferred), "the schema")
    assert shape.fields["tags"].list_type == "set"
    finalizers = shape.child("metadata").child("finalizers")
    assert (finalizers.list_type, finalizers.merges) == ("set", False)
    from_files = FileCluster.of([control_plane.get(*address)])
    assert asdict(from_files.shape(preferred)) == asdict(shape)
    control_plane.delete(*address)
    wait_until(lambda: control_plane.get(*address) is None, "the kind to go")


def test_a_dead_aggregated_api_is_stale_rather_than_absent(cluster, control_plane, namespace):
    group = f"{namespace}.example.com"
    address = ref_of(control_plane.create(dead_api_service(group)))
    try:
        wait_until(lambda: group in cluster.catalog().stale_groups, "discovery")
        with pytest.raises(ClusterUnavailableError, match="503"):
            cluster.objects(ResourceType(group, "v1", "Metric", "metrics", namespaced=True))
    finally:
        control_plane.delete(*address)
        wait_until(lambda: group not in cluster.catalog().stale_groups, "discovery")


def test_the_tables_agree_with_the_server(cluster):
    known = {(each.api_version, each.kind) for each in builtin_types()}
    served = [each for each in cluster.catalog().types if (each.api_version, each.kind) in known]
    assert {PODS.kind, DEPLOYMENTS.kind} < {each.kind for each in served}
    assert set(served) <= set(builtin_types())
    for each in (PODS, DEPLOYMENTS, CLUSTER_ROLES):
        assert asdict(cluster.shape(each)) == asdict(builtin_shape(each))


def test_a_hidden_schema_is_taken_from_the_table(cluster, proxy):
    proxy.on("GET", "/openapi", answer(403))
    assert cluster.shape(PODS) is builtin_shape(PODS)


def test_what_is_missing(cluster, namespace):
    assert cluster.get(PODS, namespace, "absent") is None
    assert list(cluster.pages(PODS, "absent")) == []
    with pytest.raises(NotFoundError):
        cluster.objects(ResourceType("absent.example.com", "v1", "Gone", "gones", namespaced=True))
    with pytest.raises(NotFoundError):
        cluster.read(f"/api/v1/namespaces/{namespace}/pods/absent")


def test_a_name_is_escaped(cluster, control_plane, namespace):
    name = f"{namespace}: ü?watch=1#x"
    control_plane.create(
        {"apiVersion": CLUSTER_ROLES.api_version, "kind": "ClusterRole", "metadata": {"name": name}}
    )
    assert cluster.get(CLUSTER_ROLES, "", name)["metadata"]["name"] == name


@pytest.mark.parametrize("name", ["", ".", "..", "cart/log", "cart%2Flog", "../secrets/key"])
def test_a_name_never_leads_elsewhere(cluster, proxy, name):
    assert cluster.get(PODS, "shop", name) is None
    assert cluster.get(PODS, name, "cart") is None
    assert proxy.requests == []


@pytest.mark.parametrize(
    "path",
    [
        "/api/v1/namespaces/shop/pods/cart/exec?command=id",
        "/api/v1/namespaces/shop/pods/cart/%65xec",
        "/api/v1/namespaces/shop/pods/cart%2Flog",
        "/api/v1/namespaces/shop/pods/cart/attach",
        "/api/v1/namespaces/shop/pods/cart/portforward",
        "/api/v1/namespaces/shop/services/cart:80/proxy/admin",
        "/api/v1/nodes/one/proxy/pods",
        "/api/v1/nodes/one/status/../proxy",
        "/api/v1/watch/pods",
        "/apis/apps/v1/deployments?w%61tch=",
        "/logs/syslog",
        "/debug/pprof/profile",
        "{url}/api/v1/pods",
        "",
    ],
)
def test_only_plain_reads_are_sent(cluster, proxy, path):
    with pytest.raises(RefusedError):
        cluster.read(path.format(url=proxy.url))
    assert proxy.requests == []


def test_reads_take_queries_and_names_that_look_like_verbs(cluster, namespace):
    found = cluster.read(
        f"/api/v1/namespaces?labelSelector=kubernetes.io/metadata.name={namespace}"
    )
    assert names(found["items"]) == [namespace]
    assert cluster.read("/api/v1/namespaces/proxy/pods?watch=false")["items"] == []
    assert cluster.read("/version")["major"] == "1"


def test_a_redirect_is_not_followed(cluster, proxy):
    proxy.on("GET", "/version", answer(302, headers={"Location": f"{proxy.url}/api"}))
    with pytest.raises(RefusedError, match="302"):
        cluster.read("/version")
    assert len(proxy.requests) == 1


def test_only_reviews_are_posted(cluster, proxy, control_plane):
    with pytest.raises(RefusedError):
        cluster.review("/api/v1/namespaces/default/serviceaccounts/default/token", {})
    assert proxy.requests == []
    body = {"spec": {"token": control_plane.token}}
    assert cluster.review("/apis/authentication.k8s.io/v1/tokenreviews", body)["status"]["user"]


def test_a_forbidden_kind_names_the_verb_and_spares_the_others(control_plane, namespace):
    account = control_plane.account(rule("list", "pods"), namespace=namespace)
    with LiveCluster(account.kubeconfig) as cluster:
        with pytest.raises(ForbiddenError, match=r"list deployments\.apps"):
            cluster.objects(DEPLOYMENTS)
        assert cluster.objects(PODS, namespace) == []
        assert cluster.allows("list", PODS, namespace)
        assert not cluster.allows("list", PODS)
        assert not cluster.allows("list", PODS, namespace, "status")
        assert not cluster.allows("list", SECRETS, namespace)


def test_identity_is_the_same_by_any_road(cluster, control_plane):
    uid = cluster.get(NAMESPACES, "", "kube-system")["metadata"]["uid"]
    lister = control_plane.account(rule("list", "namespaces"))
    assert cluster.identity() == LiveCluster(lister.kubeconfig).identity() == uid


def test_identity_tells_clusters_apart_whatever_the_account(binaries, control_plane):
    with ControlPlane(binaries) as other:
        admin, blind, other_admin, other_blind = (
            LiveCluster(account.kubeconfig)
            for plane in (control_plane, other)
            for account in (plane, plane.account())
        )
        assert blind.identity() == LiveCluster(control_plane.account().kubeconfig).identity()
        assert admin.has_identity(blind.identity())
        for foreign in (other_admin.identity(), other_blind.identity()):
            assert not admin.has_identity(foreign)
            assert not blind.has_identity(foreign)


def test_an_outage_does_not_change_the_identity(cluster, proxy):
    proxy.on("GET", "", answer(503), times=ALWAYS)
    with pytest.raises(ClusterUnavailableError):
        cluster.identity()


def test_threads_share_a_cluster(cluster, namespace, config_maps):
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda name: cluster.get(CONFIG_MAPS, namespace, name), config_maps * 8)
        assert names(found) == config_maps * 8


def test_a_forked_child_and_its_parent_both_go_on(control_plane, namespace, config_maps):
    cluster = LiveCluster(control_plane.kubeconfig)

    def read_each():
        for name in config_maps * 4:
            assert cluster.get(CONFIG_MAPS, namespace, name)["metadata"]["name"] == name

    read_each()
    child = multiprocessing.get_context("fork").Process(target=read_each)
    child.start()
    read_each()
    child.join()
    assert child.exitcode == 0
