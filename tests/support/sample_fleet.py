"""A small fleet with some history, for the dashboard to show."""

from scripts.servers.installation import LONG_AGO
from tests.support import samples

MARKUP = """<img src=x onerror="alert(1)">'&amp;"""
ODD_CLUSTER = "arn:eks/<b>odd</b>?x=1&y"
REPLICAS = 200
CART = "cluster=prod&kind=Deployment&namespace=shop&name=cart"
# One address for each kind of page that `populate` fills.
TOUR = (
    "/",
    "/findings",
    "/findings?state=resolved",
    f"/workload?{CART}",
    f"/object?{CART}&group=apps",
    "/policies",
    "/runs",
    "/runs/7",
    "/plans",
    "/plans/3",
    "/health",
)
PIN_IMAGES = """
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: pin-images
  annotations: {policies.kyverno.io/severity: high}
spec:
  rules:
    - name: no-latest
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        message: pin the tag
        pattern: {spec: {containers: [{image: "!*:latest"}]}}
"""
NO_NOTES = samples.classic(
    "no-notes",
    {
        "name": "empty",
        "match": samples.matching("ConfigMap"),
        "validate": {"message": "remove {{ request.object.data.note }}", "deny": {}},
    },
)
BROKEN = samples.cel_policy("broken", "object.(")


def workload(name, image, replicas, namespace="shop", **labels):
    """A Deployment, its ReplicaSet and their pods."""
    deployment = samples.deployment(name, namespace)
    deployment["spec"]["template"]["spec"] = samples.pod(name, image=image)["spec"]
    spec = deployment["spec"] | {"replicas": replicas}
    replica_set = samples.resource("apps/v1", "ReplicaSet", f"{name}-rs", namespace, spec=spec)
    pods = [samples.pod(f"{name}-rs-{n:03}", namespace, image, **labels) for n in range(replicas)]
    return [
        deployment,
        samples.owned(replica_set, "Deployment", name),
        *(samples.owned(pod, "ReplicaSet", f"{name}-rs") for pod in pods),
    ]


def scan(installation, cluster, objects, *policies, command="scan", options=()):
    arguments = "--name", cluster, "-o", "json", *options
    done = installation.run_on(objects, policies, *arguments, command=command)
    assert done.status != 2, done.stderr
    return done.json


def populate(installation):
    """Runs 1 and 2 scan prod, 3 plans on it and 4 checks its health; the rest are one a cluster."""
    installation.configure(clusters=[{"name": "prod"}, {"name": "unseen"}])
    team = samples.require_label(namespace="tools", severity="low")
    installation.write("policies/all.yaml", PIN_IMAGES, NO_NOTES, team)
    # Only its old ReplicaSet breaks a rule.
    search = [workload("search", "search:2", 0)[0], workload("search", "search:latest", 0)[1]]
    lasting = [
        *workload("cart", "cart:latest", REPLICAS),
        *search,
        samples.pod("debug", "tools"),
        samples.config_map("sale", data={"note": "100%_off"}),
        samples.config_map(MARKUP, data={"note": MARKUP}),
    ]
    before = [samples.pod(name, image="a:latest") for name in ("mended", "gone")]
    scan(installation, "prod", lasting + before)
    scan(installation, "prod", [*lasting, samples.pod("mended")])
    label = samples.patch_existing("own", "shop", {"metadata": {"labels": {"owner": "shop"}}})
    targets = [samples.namespace_object("shop"), lasting[-1]]
    scan(installation, "prod", targets, label, command="plan")
    crashed = samples.pod("crashed") | {"status": {"phase": "Pending"}}
    scan(installation, "prod", [crashed, lasting[-2]], command="health")
    scan(installation, "empty", targets[:1])
    scan(installation, ODD_CLUSTER, [samples.pod("web", image="web:latest")])
    installation.rows("UPDATE coverage SET stale_at = :then WHERE run_id = 6", then=LONG_AGO)
    installation.write("policies/broken.yaml", BROKEN)
    scan(installation, "patchy", [samples.pod("web")])
