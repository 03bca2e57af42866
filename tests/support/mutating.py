"""Small mutating policies and objects, and plans made from them."""

import jsonpatch
import yaml

from backscan.cluster.files.cluster import FileCluster
from backscan.files.documents import Document
from backscan.lookups.lookups import Lookups
from backscan.mutation.planner import Planner
from backscan.policies.policy_set import PolicySet

_VERSIONS = {"Deployment": "apps/v1", "CronJob": "batch/v1", "Widget": "example.com/v1"}


def load(text):
    return yaml.safe_load(text) if isinstance(text, str) else text


def thing(kind, path, body="{}", **metadata):
    """`path` is `namespace/name`, or a bare name for a cluster-scoped object."""
    namespace, _, name = path.rpartition("/")
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | metadata
    return {"apiVersion": _VERSIONS.get(kind, "v1"), "kind": kind, "metadata": metadata} | load(
        body
    )


def classic(*rules, kind="ConfigMap", name="tidy", namespace="", **spec):
    """Rules are named r0, r1 and so on, and match `kind` unless they have a match."""
    match = {"any": [{"resources": {"kinds": [kind]}}]}
    rules = [{"name": f"r{at}", "match": match} | load(each) for at, each in enumerate(rules)]
    return {
        "apiVersion": "kyverno.io/v1",
        "kind": "Policy" if namespace else "ClusterPolicy",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"rules": rules} | spec,
    }


def resources(plural, group="", **more):
    rule = {"apiGroups": [group], "apiVersions": ["v1"], "operations": ["CREATE"]}
    return {"resourceRules": [rule | {"resources": [plural]} | more]}


def conditions(*expressions):
    return [{"name": f"c{at}", "expression": each} for at, each in enumerate(expressions)]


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


def compiled(*documents):
    return list(PolicySet.compile(map(Document, documents)).policies.values())


def planner(documents, cluster, **options):
    documents = documents if isinstance(documents, list) else [documents]
    cluster = FileCluster.of(cluster) if isinstance(cluster, list) else cluster
    return Planner(compiled(*documents), Lookups(cluster), **options)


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
