"""Small mutating policies and objects, and plans made from them."""

import jsonpatch

from backscan.cluster.files.cluster import FileCluster
from backscan.engine.planner import Planner
from backscan.lookups.lookups import Lookups
from tests.support.classic_policies import policy
from tests.support.evaluation import compiled
from tests.support.samples import api_version_of, parsed, resource, resource_rule


def manifest(kind, path, body="{}", **metadata):
    """`path` is `namespace/name`, or a bare name for a cluster-scoped object."""
    namespace, _, name = path.rpartition("/")
    built = resource(api_version_of(kind), kind, name, namespace)
    built["metadata"] |= metadata
    return built | parsed(body)


def classic(*rules, kind="ConfigMap", name="tidy", namespace="", **spec):
    """Rules are named r0, r1 and so on, and match `kind` unless they have a match."""
    named = [{"name": f"r{at}"} | parsed(each) for at, each in enumerate(rules)]
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return policy(*named, kinds=[kind], metadata=metadata, **spec)


def resources(plural, **fields):
    return {"resourceRules": [resource_rule(plural, **fields)]}


def mutating(*expressions, on="configmaps", name="tidy", namespace="", existing=True, **spec):
    """An expression that is a list is a JSONPatch."""
    mutations = [
        {"patchType": "JSONPatch", "jsonPatch": {"expression": each}}
        if each.startswith("[")
        else {"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": each}}
        for each in expressions
    ]
    evaluation = {"evaluation": {"mutateExisting": {"enabled": True}}} if existing else {}
    return {
        "apiVersion": "policies.kyverno.io/v1",
        "kind": "NamespacedMutatingPolicy" if namespace else "MutatingPolicy",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"matchConstraints": resources(on), "mutations": mutations} | evaluation | spec,
    }


def planner(documents, cluster, **options):
    documents = documents if isinstance(documents, list) else [documents]
    cluster = FileCluster.of(cluster) if isinstance(cluster, list) else cluster
    return Planner(list(compiled(*documents).policies.values()), Lookups(cluster), **options)


def plan(documents, cluster, **options):
    planned = planner(documents, cluster, **options).plan()
    for change in planned.changes:
        assert jsonpatch.apply_patch(change.before, change.patch) == change.after
    return planned


def path_of(ref):
    return f"{ref.namespace}/{ref.name}".lstrip("/")


def labels_after(planned):
    return {path_of(c.resource): c.after["metadata"].get("labels") for c in planned.changes}


def outcomes(planned):
    return {path_of(each.resource): each.verdict.outcome.value for each in planned.results}


def messages(planned):
    return [each.verdict.message for each in planned.results]
