"""A retrofit of a Deployment whose controllers are running."""

import subprocess

import pytest

from scripts.servers.control_plane import ControlPlane
from scripts.servers.processes import wait_until
from tests.support.controller_manager import ControllerManager
from tests.support.mutating import classic
from tests.support.samples import deployment

RULE = "mutate: {patchStrategicMerge: {metadata: {labels: {mesh: joined}}}}"


@pytest.fixture
def cluster(binaries):
    with ControlPlane(binaries) as plane, ControllerManager(plane):
        yield plane


def test_a_retrofit_rolls_the_pods_and_can_be_rolled_back(local, cluster, binaries):
    namespace = cluster.new_namespace()

    def pod_labels():
        return [each["metadata"]["labels"] for each in cluster.list("v1", "Pod", namespace)]

    def runs_only(release, mesh):
        found = [(each["release"], each.get("mesh")) for each in pod_labels()]
        return found == [(release, mesh)]

    web = deployment("web", namespace)
    # No kubelet makes a pod ready, and a rolling update would wait for that.
    web["spec"]["strategy"] = {"type": "Recreate"}
    for release in ("one", "two"):
        web["spec"]["template"]["metadata"]["labels"]["release"] = release
        cluster.apply(web)
        wait_until(lambda release=release: runs_only(release, None), f"release {release}")

    local.configure(cluster.kubeconfig)
    policy = local.write("mesh.yaml", classic(RULE, kind="Pod"))
    source = ["--cluster", "--kubeconfig", cluster.kubeconfig]
    planned = local.run("plan", policy, *source, "--retrofit", "-o", "json").json
    assert [each["resource"]["kind"] for each in planned["changes"]] == ["Deployment"]

    assert local.run("apply", planned["plan"], "--yes").status == 0
    wait_until(lambda: runs_only("two", "joined"), "the patched pod")
    assert len(cluster.list("apps/v1", "ReplicaSet", namespace)) == 3

    kubectl = [binaries / "kubectl", "--kubeconfig", cluster.kubeconfig, "-n", namespace]
    subprocess.run([*kubectl, "rollout", "undo", "deployment/web"], check=True)
    wait_until(lambda: runs_only("two", None), "the revision before the retrofit")
