"""Generated exceptions outlive a rollout, in backscan and in the real Kyverno CLI."""

import subprocess
from datetime import UTC, datetime

import pytest

from backscan.cluster.files.cluster import FileCluster
from backscan.engine.scanning.direct import scan_directly
from backscan.files.yaml_text import dump_yaml, parse_yaml
from backscan.lookups.lookups import Lookups
from backscan.reports.exceptions import exceptions_for
from backscan.reports.workload_members import controlled_objects
from tests.support.evaluation import only_policy, scan
from tests.support.samples import (
    NO_LATEST_TAG,
    cel_policy,
    classic,
    matching,
    owned,
    pod,
    resource,
)

PINNED = {"pattern": {"spec": {"containers": [{"image": "!*:latest"}]}}}
CONTROLLERS = ["deployments", "replicasets", "statefulsets", "jobs", "cronjobs"]
POLICIES = {
    "classic": classic("pin", {"name": "tag", "match": matching("Pod"), "validate": PINNED})
    | {"metadata": {"name": "pin"}},
    "cel": cel_policy(
        "pin", NO_LATEST_TAG, autogen={"podControllers": {"controllers": CONTROLLERS}}
    ),
}
TEMPLATE = {"template": {"spec": pod(image="shop/cart:latest")["spec"]}}


def made_pod(owner_kind, owner, **labels):
    return owned(pod(f"{owner}-x", image="shop/cart:latest", **labels), owner_kind, owner)


def rollout(name, revision):
    replica_set = resource("apps/v1", "ReplicaSet", f"{name}-{revision}", "shop", spec=TEMPLATE)
    return [
        resource("apps/v1", "Deployment", name, "shop", spec=TEMPLATE),
        owned(replica_set, "Deployment", name),
        made_pod("ReplicaSet", f"{name}-{revision}", **{"pod-template-hash": revision}),
    ]


def scheduled(name, minute):
    job = resource("batch/v1", "Job", f"{name}-{minute}", "shop", spec=TEMPLATE)
    return [
        resource("batch/v1", "CronJob", name, "shop", spec={"jobTemplate": {"spec": TEMPLATE}}),
        owned(job, "CronJob", name, "batch/v1"),
        made_pod("Job", f"{name}-{minute}"),
    ]


STATEFUL = [
    resource("apps/v1", "StatefulSet", "db", "shop", spec=TEMPLATE),
    made_pod("StatefulSet", "db"),
]
RUNNING = [*rollout("cart", "a1"), *scheduled("backup", 29000000), *STATEFUL]
LATER = [*rollout("cart", "b2"), *scheduled("backup", 29000060), *STATEFUL]
OTHERS = [
    *rollout("cart-api", "b2"),
    *scheduled("backup-all", 29000060),
    made_pod("Job", "backup-migrate1"),
    made_pod("DaemonSet", "db")
    | {"metadata": made_pod("DaemonSet", "db")["metadata"] | {"name": "db-y"}},
    made_pod("ReplicaSet", "cart-old"),
    pod("cart", image="shop/cart:latest"),
]


def generated(document, objects):
    policy, cluster = only_policy(document), FileCluster.of(objects)
    reports = list(scan_directly([policy], Lookups(cluster)))
    controlled = controlled_objects(cluster, {each.resource for each in reports})
    return exceptions_for(reports, [policy], datetime(2130, 1, 1, tzinfo=UTC), controlled, "OPS-12")


def expected():
    return {
        (e["kind"], e["metadata"]["name"]): "skip" if e in LATER else "fail" for e in LATER + OTHERS
    }


@pytest.mark.parametrize("policy", POLICIES.values(), ids=POLICIES)
@pytest.mark.parametrize("today", [RUNNING, RUNNING[::3]], ids=["cluster", "manifests"])
def test_they_cover_the_workload_and_no_other(policy, today):
    exceptions = generated(policy, today)
    results = scan([policy, *exceptions], *LATER, *OTHERS)
    found = {(e["resource"]["kind"], e["resource"]["name"]): e["result"] for e in results}
    assert found == expected()
    assert [e["metadata"]["annotations"] for e in exceptions] == [
        {"backscan.io/reason": "OPS-12"}
    ] * 3


@pytest.mark.parametrize("policy", POLICIES.values(), ids=POLICIES)
def test_kyverno_reads_them_alike(policy, binaries, tmp_path):
    files = {
        "policy": [policy],
        "exceptions": generated(policy, RUNNING),
        "objects": LATER + OTHERS,
    }
    for name, documents in files.items():
        (tmp_path / f"{name}.yaml").write_text("---\n".join(map(dump_yaml, documents)))
    arguments = "apply policy.yaml -r objects.yaml --exception exceptions.yaml --policy-report"
    done = subprocess.run(
        [binaries / "kyverno", *arguments.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    (report,) = parse_yaml(done.stdout[done.stdout.index("apiVersion:") :])
    found = {(o["kind"], o["name"]): e["result"] for e in report["results"] for o in e["resources"]}
    assert found == expected()
