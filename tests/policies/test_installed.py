"""Policies that are installed in a cluster, on a real API server."""

from tests.support.samples import (
    definition,
    exception,
    pod,
    require_label,
)


def test_installed_policies_run_on_their_own_cluster_only(fleet, control_plane, namespace):
    control_plane.apply(definition("kyverno.io/v1", "ClusterPolicy", "clusterpolicies", "Cluster"))
    control_plane.apply(definition("kyverno.io/v2", "PolicyException", "policyexceptions"))
    control_plane.create(require_label(namespace=namespace, name=namespace))
    waiver = exception(namespace, "cart")
    waiver["metadata"]["namespace"] = namespace
    control_plane.create(waiver)
    control_plane.create(pod("cart", namespace))
    path = str(control_plane.kubeconfig)
    asking = {"name": "asking", "kubeconfig": path, "installed_policies": True}
    fleet.configure(clusters=[asking, {"name": "other", "kubeconfig": path}])
    fleet.start_worker()
    results = "SELECT cluster, result FROM v_results"

    assert fleet.call("backscan.scan_policy", policy=namespace).cluster == "asking"
    assert fleet.rows(results) == [("asking", "fail")]
    fleet.configure(exception_namespaces=[namespace])
    fleet.call("backscan.scan", cluster="asking")
    assert fleet.rows(results) == [("asking", "skip")]

    command = "scan", "--cluster", "--kubeconfig", path, "--name", "asking", "-n", namespace
    done = fleet.run(*command, "--installed", "--policy", namespace, "-o", "json")
    assert [(e["policy"], e["result"]) for e in done.json["results"]] == [(namespace, "skip")]

    control_plane.delete("kyverno.io/v1", "ClusterPolicy", "", namespace)
    fleet.call("backscan.scan", cluster="asking")
    assert fleet.rows(results) == fleet.rows("SELECT * FROM v_policies") == []
