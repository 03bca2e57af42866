"""Kinds and objects for the tests of live clusters."""

from backscan.cluster.builtin import builtin_types
from backscan.cluster.catalog import Catalog
from backscan.cluster.live.calls import TimeLimits

BRISK = TimeLimits(first_pause=0.001, unreachable=0.5)
CANARY = "canary-7f3a"

_catalog = Catalog(builtin_types(), is_live=False)
CONFIG_MAPS = _catalog.for_kind("v1", "ConfigMap")
NAMESPACES = _catalog.for_kind("v1", "Namespace")
PODS = _catalog.for_kind("v1", "Pod")
SECRETS = _catalog.for_kind("v1", "Secret")
DEPLOYMENTS = _catalog.for_kind("apps/v1", "Deployment")
CLUSTER_ROLES = _catalog.for_kind("rbac.authorization.k8s.io/v1", "ClusterRole")


def pod(namespace):
    """It carries the canary in fields that no test changes."""
    container = {"name": "app", "image": "shop/cart:1", "env": [{"name": "KEY", "value": CANARY}]}
    metadata = {"name": "cart", "namespace": namespace, "annotations": {"note": CANARY}}
    spec = {"containers": [container]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def user_of(cluster):
    """Who the server takes the client for."""
    review = cluster.review("/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    return review["status"]["userInfo"]["username"]
