"""Built-in kinds, as the product describes them."""

from backscan.cluster.builtin import builtin_shape, builtin_types
from backscan.cluster.catalog import Catalog

_catalog = Catalog(builtin_types(), is_live=False)
CONFIG_MAPS = _catalog.for_kind("v1", "ConfigMap")
NAMESPACES = _catalog.for_kind("v1", "Namespace")
NODES = _catalog.for_kind("v1", "Node")
PODS = _catalog.for_kind("v1", "Pod")
SECRETS = _catalog.for_kind("v1", "Secret")
DEPLOYMENTS = _catalog.for_kind("apps/v1", "Deployment")
CLUSTER_ROLES = _catalog.for_kind("rbac.authorization.k8s.io/v1", "ClusterRole")

POD_SHAPE = builtin_shape(PODS)
