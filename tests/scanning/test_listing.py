"""The load on the API server does not grow with the number of policies."""

from collections import Counter

from tests.support.samples import config_map, pod, require_label


def test_a_hundred_policies_list_each_kind_once(local, control_plane, namespace, proxy):
    control_plane.create(pod("cart", namespace))
    control_plane.create(config_map("settings", namespace))
    policies = [require_label(f"l{n}", ("Pod", "ConfigMap")[n % 2]) for n in range(100)]
    source = "--cluster", "--kubeconfig", proxy.kubeconfig, "-n", namespace

    done = local.run("scan", local.write("policies.yaml", *policies), *source, "-o", "json")

    assert done.json["summary"]["fail"] == 100
    paths = Counter(each.path.partition("?")[0] for each in proxy.seen("GET", "limit="))
    assert paths == {f"/api/v1/namespaces/{namespace}/{kind}": 1 for kind in ("pods", "configmaps")}
