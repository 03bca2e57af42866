"""The chart, installed by Helm in a real API server."""

import re

import pytest
import yaml

from backscan.cluster.builtin import builtin_types
from backscan.policies.roles import CEL_GROUP, CLASSIC_GROUP, KINDS
from scripts.servers.admin import Admin, ApiError
from scripts.servers.control_plane import ControlPlane
from scripts.servers.installation import Installation
from tests.support.chart import SERVICE_ACCOUNT, Release
from tests.support.samples import (
    OWNER,
    config_map,
    definition,
    patch_existing,
    pod,
    require_label,
    resource,
)

COMPONENTS = ("worker", "scheduler", "dashboard")
TOKEN = "a-token-that-is-long-enough-for-the-dashboard"


@pytest.fixture(scope="module")
def control_plane(binaries):
    """Not the session's: by default the chart runs every policy that is installed there."""
    with ControlPlane(binaries) as server:
        yield server


@pytest.fixture
def release(control_plane):
    return Release(control_plane)


def plural(kind):
    return re.sub("y$", "ie", kind.lower()) + "s"


def test_the_server_accepts_it_and_admits_its_pods_as_restricted(control_plane, release):
    assert release.install(secrets={"kubeconfigs": "fleet"}, policies={"configMaps": ["a.b"]}) == ""

    for component in COMPONENTS:
        body = resource("v1", "Pod", component, spec=release.template(component)["spec"])
        path = f"/api/v1/namespaces/{release.namespace}/pods?dryRun=All"
        assert control_plane.request("POST", path, body)["status"]["phase"] == "Pending"


def test_by_default_it_reads_everything_but_secrets_and_writes_nothing(control_plane, release):
    release.install()
    release.await_permission("list", "pods")
    kinds = {(each.plural, each.group) for each in builtin_types() if each.listable}
    kinds |= {(plural(kind), group) for group, kind in KINDS if group in (CLASSIC_GROUP, CEL_GROUP)}

    assert {kind for kind in kinds if not release.allows("list", *kind)} == {("secrets", "")}
    for closed in ("secrets", "pods/exec", "pods/log", "nodes/proxy"):
        assert not release.allows("get", closed)
    roles = control_plane.list("rbac.authorization.k8s.io/v1", "ClusterRole")
    (role,) = (each for each in roles if release.namespace in each["metadata"]["name"])
    assert {verb for rule in role["rules"] for verb in rule["verbs"]} == {"get", "list", "watch"}


def test_secrets_custom_kinds_and_writing_are_separate_choices(control_plane):
    reader, writer = Release(control_plane), Release(control_plane)
    certificates = {"apiGroups": ["cert-manager.io"], "resources": ["*"]}
    reader.install(rbac={"secrets": True, "read": [certificates]})
    kinds = {
        "write": [{"apiGroups": ["apps"], "resources": ["deployments"]}],
        "generate": [{"apiGroups": [""], "resources": ["limitranges"]}],
        "cleanup": [{"apiGroups": ["batch"], "resources": ["jobs"]}],
    }
    writer.install(rbac=kinds)

    reader.await_permission("list", "secrets")
    reader.await_permission("list", "certificates", "cert-manager.io")
    writer.await_permission("patch", "deployments", "apps")
    writer.await_permission("create", "limitranges")
    writer.await_permission("delete", "jobs", "batch")
    assert not writer.allows("create", "jobs", "batch")
    assert not reader.allows("patch", "secrets")
    assert not reader.allows("patch", "certificates", "cert-manager.io")
    assert not reader.allows("patch", "deployments", "apps")
    assert not writer.allows("get", "secrets")
    assert not writer.allows("patch", "configmaps")
    assert not writer.allows("delete", "deployments", "apps")


@pytest.fixture
def stores(control_plane, release, tmp_path, postgres_url, broker_url):
    """The database and the broker, which a Secret names."""
    texts = {"database-url": postgres_url, "broker-url": broker_url, "dashboard-token": TOKEN}
    control_plane.create(resource("v1", "Secret", "backscan", release.namespace, stringData=texts))
    with Installation(tmp_path, postgres_url, broker_url) as installation:
        yield installation


def test_its_pods_scan_and_follow_upgrades_but_patch_only_once_allowed(
    control_plane, release, stores, namespace, tmp_path
):
    control_plane.create(pod("cart", namespace, team="checkout"))
    control_plane.create(config_map("settings", namespace))
    control_plane.apply(definition("kyverno.io/v1", "ClusterPolicy", "clusterpolicies", "Cluster"))
    control_plane.create(require_label("tier"))
    team = {"team.yaml": yaml.safe_dump(require_label())}
    control_plane.create(config_map("team-policies", release.namespace, team))
    values = {
        "settings": {"schedule": "@yearly", "steady_seconds": 1},
        "policies": {"configMaps": ["team-policies"]},
    }
    release.install(**values)
    release.await_permission("list", "pods")
    pods = {component: release.pod(component, tmp_path) for component in COMPONENTS}
    stores.processes += [each.run() for each in pods.values()]
    for each in pods.values():
        each.await_probes()

    def upgrade():
        release.install(**values)
        for each in pods.values():
            each.update_volumes()

    def labels():
        return control_plane.get("v1", "ConfigMap", namespace, "settings")["metadata"].get("labels")

    assert stores.await_run(1).status == "complete"
    results = stores.rows("SELECT cluster, policy, result FROM v_results WHERE name = 'cart'")
    assert set(results) == {("local", "require-team", "pass"), ("local", "require-tier", "fail")}
    assert pods["dashboard"].status("/", Authorization=f"Bearer {TOKEN}") == 200
    assert pods["dashboard"].status("/") == 401

    owner = patch_existing("add-owner", namespace, OWNER)
    values["policies"]["files"] = {"owner.yaml": yaml.safe_dump(owner)}
    values["settings"]["remediation"] = "apply"
    upgrade()
    assert stores.await_run(2).status != "complete"
    assert "may not patch configmaps" in " ".join(stores.gaps(2))
    token = pods["worker"].path(f"{SERVICE_ACCOUNT}/token").read_text()
    holder = Admin(control_plane.url, token, control_plane.authority)
    with pytest.raises(ApiError, match=r"403.*cannot patch"):
        holder.patch("v1", "ConfigMap", namespace, "settings", OWNER)
    assert labels() is None

    values["rbac"] = {"write": [{"apiGroups": [""], "resources": ["configmaps"]}]}
    upgrade()
    release.await_permission("patch", "configmaps")
    assert stores.call("backscan.mutate_existing", policy="add-owner").status == "complete"
    assert labels() == {"owner": "platform"}
    system = control_plane.get("v1", "Namespace", "", "kube-system")
    assert stores.column("SELECT DISTINCT identity FROM plans") == [system["metadata"]["uid"]]
    assert "Read-only file system" not in stores.logs()
