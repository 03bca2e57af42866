"""Small generating and cleanup policies, and what their plans come to."""

from backscan.cluster.files.cluster import FileCluster
from backscan.errors import ForbiddenError
from tests.support.classic_policies import policy
from tests.support.mutating import path_of, planner
from tests.support.samples import cel_conditions, parsed, resource, resource_rule

HERE = "{{ request.object.metadata.name }}"
PREFIX = "generate.kyverno.io/"


def generating(generate, *, on="Namespace", namespace="", spec=None, **rule):
    """The policy `make`, whose rule `each` is by default about the ConfigMap `made`."""
    target = {"apiVersion": "v1", "kind": "ConfigMap", "name": "made", "namespace": HERE}
    match = on if isinstance(on, dict) else {"kinds": [on]}
    written = {"name": "each", "match": {"any": [{"resources": match}]}} | rule
    metadata = {"name": "make"} | ({"namespace": namespace} if namespace else {})
    return policy(
        written | {"generate": target | parsed(generate)}, metadata=metadata, **spec or {}
    )


def generating_policy(*entries, on="namespaces", namespace="", synchronize=False, **spec):
    spec = {
        "evaluation": {"synchronize": {"enabled": synchronize}},
        "matchConstraints": {"resourceRules": [resource_rule(on)]},
        "generate": [e if isinstance(e, dict) else {"expression": e} for e in entries],
    } | spec
    kind = "NamespacedGeneratingPolicy" if namespace else "GeneratingPolicy"
    return resource("policies.kyverno.io/v1", kind, "make", namespace, spec=spec)


def cleanup(match, *, name="tidy", namespace="", **spec):
    spec = {"schedule": "0 * * * *", "match": {"any": [{"resources": parsed(match)}]}} | spec
    kind = "CleanupPolicy" if namespace else "ClusterCleanupPolicy"
    return resource("kyverno.io/v2", kind, name, namespace, spec=spec)


def deleting(*conditions, on="configmaps", namespace="", constraints=None, **spec):
    spec = {
        "schedule": "@hourly",
        "matchConstraints": {"resourceRules": [resource_rule(on)]} | parsed(constraints or {}),
        "conditions": cel_conditions(*conditions),
    } | spec
    kind = "NamespacedDeletingPolicy" if namespace else "DeletingPolicy"
    return resource("policies.kyverno.io/v1", kind, "tidy", namespace, spec=spec)


def planned(documents, cluster, **options):
    return planner(documents, cluster, **options).plan()


def actions(plan):
    return {path_of(each.resource): each.action.value for each in plan.changes}


def forbidding(kind, objects):
    class Forbidding(FileCluster):
        def objects(self, resource_type, namespace=""):
            return super().objects(self._checked(resource_type), namespace)

        def pages(self, resource_type, namespace=""):
            return super().pages(self._checked(resource_type), namespace)

        def _checked(self, resource_type):
            if resource_type.kind == kind:
                raise ForbiddenError(f"the account is forbidden to list {resource_type}")
            return resource_type

    return Forbidding.of(objects)
