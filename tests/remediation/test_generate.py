"""Generated objects on a real API server: applied, planned again as empty, killed and undone."""

import base64

import pytest
import yaml

from scripts.servers.control_plane import rule
from scripts.servers.paths import EXAMPLES
from scripts.servers.proxy import lose_answer
from tests.support.generating import generating
from tests.support.remediation import WRITE_TO_OBJECT
from tests.support.samples import config_map, deployment, owned, resource

CREATE = ("--allow", "create")
NETWORK = "networking.k8s.io/v1", "NetworkPolicy"
OLD, NEW = (base64.b64encode(each).decode() for each in (b"canary-9c1e-old", b"canary-9c1e-new"))


@pytest.fixture
def teams(site):
    """Three namespaces, which only this test's policies select."""
    return sorted(site.cluster.new_namespace({"test": site.namespace}) for _ in range(3))


def example(site, path):
    policy = yaml.safe_load(
        (EXAMPLES / "generation/policies" / path).read_text().replace("platform", site.namespace)
    )
    policy["metadata"]["name"] = site.namespace
    spec, selector = policy["spec"], {"matchLabels": {"test": site.namespace}}
    if "rules" in spec:
        spec["rules"][0]["match"]["any"][0]["resources"]["selector"] = selector
    else:
        spec["matchConstraints"]["objectSelector"] = selector
    return policy


def own(site, generate, on="ConfigMap"):
    policy = generating(
        generate, on={"kinds": [on], "names": ["t-*"], "namespaces": [site.namespace]}
    )
    policy["metadata"]["name"] = site.namespace
    return policy


def statuses(site, plan):
    query = "SELECT status FROM v_changes WHERE plan = :plan ORDER BY namespace, name"
    return site.backscan.column(query, plan=plan)


def on_triggers(site):
    return site.backscan.column(
        "SELECT result FROM v_results WHERE kind = 'Namespace' ORDER BY name"
    )


def test_a_network_policy_for_each_namespace(site, teams):
    policy = example(site, "default-deny.yaml")
    shown = site.preview(policy)
    plan, (first, second, third) = shown["plan"], teams
    assert [(e["action"], e["holds"], e["warnings"]) for e in shown["changes"]] == [
        ("create", ["create"], [])
    ] * 3
    assert (site.apply(plan).status, on_triggers(site)) == (1, ["fail"] * 3)
    assert site.cluster.list(*NETWORK, first) == []

    site.kill_at_write("apply", plan, "--yes", *CREATE, landed=True, after=1, method="POST")
    assert statuses(site, plan) == ["applied", "applying", "skipped"]
    assert (site.apply(plan, *CREATE).status, on_triggers(site)) == (0, ["pass"] * 3)
    assert site.preview(policy)["changes"] == []

    site.cluster.patch(*NETWORK, first, "default-deny", {"spec": {"ingress": [{}]}})
    drift = site.preview(policy)["plan"]
    assert on_triggers(site) == ["fail", "pass", "pass"]
    assert (site.apply(drift).status, site.preview(policy)["changes"]) == (0, [])

    site.cluster.patch(*NETWORK, third, "default-deny", {"metadata": {"labels": {"a": "theirs"}}})
    assert site.undo(plan).status == 1
    assert statuses(site, plan) == ["undone", "undone", "conflict"]
    assert [len(site.cluster.list(*NETWORK, each)) for each in (first, second, third)] == [0, 0, 1]


def test_a_synchronized_secret(site, teams):
    policy, outputs = example(site, "share-pull-secret.yaml"), []
    source = site.cluster.create(
        resource("v1", "Secret", "pull-secret", site.namespace, data={"token": OLD})
    )

    def clones():
        found = (site.cluster.get("v1", "Secret", each, "pull-secret") for each in teams)
        return [each and each["data"]["token"] for each in found]

    def plan():
        outputs.append(site.run_plan(policy, options=["-o", "json"]))
        return outputs[-1].json["plan"]

    created = plan()
    site.kill_at_write("apply", created, "--yes", *CREATE, landed=True, after=1, method="POST")
    outputs.append(site.apply(created, *CREATE))
    assert (outputs[-1].status, clones(), statuses(site, plan())) == (0, [OLD] * 3, [])
    assert site.get("pull-secret", "Secret") == source
    assert (site.undo(created).status, clones()) == (0, [None] * 3)

    site.apply(plan(), *CREATE)
    site.edit("pull-secret", {"data": {"token": NEW}}, "Secret")
    outputs += [site.run_plan(policy), site.apply(plan(), "--allow", "no-undo")]
    assert (clones(), statuses(site, plan())) == ([NEW] * 3, [])

    site.cluster.delete("v1", "Secret", site.namespace, "pull-secret")
    outputs.append(site.apply(plan(), "--allow", "delete", "--allow", "no-undo"))
    assert clones() == [None] * 3
    stored = b"".join(each.read_bytes() for each in site.backscan.folder.glob("backscan.db*"))
    everything = stored + str(outputs).encode() + site.backscan.logs().encode()
    assert not any(each.encode() in everything for each in (OLD, NEW, "canary-9c1e"))


BODIES = """
v1 LimitRange: {spec: {limits: [{type: Container, max: {cpu: 2000m, memory: 1024Mi}}]}}
v1 ResourceQuota: {spec: {hard: {requests.cpu: 0.5, pods: 10}}}
v1 Secret: {stringData: {a: b}}
v1 ServiceAccount: {automountServiceAccountToken: false, imagePullSecrets: []}
v1 Service: {spec: {ports: [{port: 80}], selector: {app: a}, publishNotReadyAddresses: false}}
policy/v1 PodDisruptionBudget: {spec: {minAvailable: 1, selector: {matchLabels: {}}}}
rbac.authorization.k8s.io/v1 Role: {rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
rbac.authorization.k8s.io/v1 RoleBinding:
  roleRef: {kind: ClusterRole, name: view}
  subjects: [{kind: ServiceAccount, name: a, namespace: a, apiGroup: ""}, {kind: Group, name: a}]
networking.k8s.io/v1 NetworkPolicy:
  spec: {podSelector: {}, egress: [{to: [{namespaceSelector: {}}], ports: [{port: 53}]}]}
apps/v1 Deployment:
  spec:
    selector: {matchLabels: {app: a}}
    template:
      metadata: {labels: {app: a}, annotations: {}}
      spec:
        hostNetwork: false
        volumes: [{name: a, emptyDir: {}}]
        containers:
          - name: a
            image: a
            resources: {limits: {cpu: 1}}
            volumeMounts: [{name: a, mountPath: /a, readOnly: false}]
"""


def test_what_the_server_fills_in_or_leaves_out_is_no_drift(site):
    site.config_maps("t-all")
    place = {"list": "['x']", "name": "made", "namespace": site.namespace}
    targets = [
        place | {"apiVersion": name.split()[0], "kind": name.split()[1], "data": body}
        for name, body in yaml.safe_load(BODIES).items()
    ]
    policy = own(site, {"foreach": targets, "synchronize": True})
    assert site.apply(site.preview(policy)["plan"], *CREATE).status == 0
    assert [(e["resource"]["kind"], e["patch"]) for e in site.preview(policy)["changes"]] == []


def test_what_has_changed_since_the_plan_is_spared(site):
    site.config_maps("t-gone", "t-lost", "t-taken")
    name = "for-{{ request.object.metadata.name }}"
    policy = own(site, {"name": name, "namespace": site.namespace, "synchronize": True})
    plan = site.preview(policy)["plan"]
    site.cluster.delete("v1", "ConfigMap", site.namespace, "t-gone")
    site.config_maps("for-t-taken")
    site.proxy.on("POST", WRITE_TO_OBJECT, lose_answer)

    site.apply(plan, *CREATE)
    assert statuses(site, plan) == ["stale", "applied", "stale"]
    assert (site.get("for-t-gone"), site.labels("for-t-taken")) == (None, {})

    site.cluster.delete("v1", "ConfigMap", site.namespace, "t-lost")
    orphaned = site.preview(policy)
    assert [each["action"] for each in orphaned["changes"]] == ["delete"]
    site.config_maps("t-lost")
    site.apply(orphaned["plan"], "--allow", "delete")
    assert (statuses(site, orphaned["plan"]), bool(site.get("for-t-lost"))) == (["stale"], True)


def test_a_namespace_comes_first_and_outlives_an_undo(site):
    site.config_maps("t-order")
    name = f"{site.namespace}-new"
    targets = [
        {"list": "['x']", "apiVersion": "v1", "kind": "ConfigMap", "name": "a", "namespace": name},
        {"list": "['x']", "apiVersion": "v1", "kind": "Namespace", "name": name},
    ]
    plan = site.preview(own(site, {"foreach": targets}))["plan"]
    assert site.apply(plan, *CREATE, "--canary", "1").status == 0
    assert site.results() == {"t-order": "pass"}
    undone = site.undo(plan)
    assert f"Namespace {name} may hold data" in undone.stdout
    assert statuses(site, plan) == ["applied", "undone"]


def test_an_undo_leaves_what_has_come_to_own_a_claim(site):
    site.config_maps("t-store")
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": site.namespace}
    plan = site.preview(own(site, target | {"data": deployment("made")}))["plan"]
    assert site.apply(plan, *CREATE).status == 0
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = resource("v1", "PersistentVolumeClaim", "disk", site.namespace, spec=spec)
    owner = owned(claim, "Deployment", "made")["metadata"]["ownerReferences"][0]
    owner["uid"] = site.get("made", "Deployment")["metadata"]["uid"]
    site.cluster.create(claim)
    assert "may hold data" in site.undo(plan).stdout
    assert site.get("made", "Deployment")


def test_a_dry_run_refuses_and_doctor_knows_the_verbs(site):
    site.cluster.create(config_map("t-one", site.namespace))
    generate = {"namespace": site.namespace, "generateExisting": True, "data": {"dat": {}}}
    (change,) = site.preview(own(site, generate))["changes"]
    assert (change["status"], 'unknown field "dat"' in change["reason"]) == ("refused", True)

    site.backscan.write("policies/make.yaml", own(site, generate))
    reader = site.cluster.account(rule("get"), rule("list"), rule("watch"))
    site.backscan.configure(reader.kubeconfig, remediation="apply")
    assert "may not create configmaps" in site.backscan.run("doctor").stdout
