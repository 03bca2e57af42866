"""Builds classic policies, converts them, and runs both forms."""

import yaml

from backscan import api
from backscan.cluster.files.cluster import FileCluster
from backscan.convert import summary
from backscan.convert.conversion import convert
from backscan.convert.kinds import KnownKinds
from backscan.convert.proof import prove
from backscan.convert.yaml_text import as_yaml
from backscan.lookups.lookups import Lookups
from tests.support.evaluation import compiled

NO_AUTOGEN = {"pod-policies.kyverno.io/autogen-controllers": "none"}


def classic(*rules, kinds=("Pod",), annotations=None, **spec):
    """Each rule is a mapping or its YAML."""
    match = {"any": [{"resources": {"kinds": list(kinds)}}]}
    listed = [
        {"name": f"r{number}", "match": match} | (yaml.safe_load(e) if isinstance(e, str) else e)
        for number, e in enumerate(rules)
    ]
    return {
        "apiVersion": "kyverno.io/v1",
        "kind": "ClusterPolicy",
        "metadata": {"name": "shop", "annotations": annotations or {}},
        "spec": {"rules": listed, **spec},
    }


def conversion_of(*documents, **options):
    return convert(compiled(*documents), KnownKinds(), **options)


def converted(*documents):
    """As they come back from the YAML."""
    conversion = conversion_of(*documents)
    assert [str(each) for each in conversion.declined] == []
    return list(yaml.safe_load_all(as_yaml(d for ds in conversion.documents.values() for d in ds)))


def objections(documents, objects):
    results = api.scan(api.Policies(compiled(*documents)), objects)
    found = ((each["resource"]["name"], each["result"]) for each in results)
    return {pair for pair in found if pair[1] in ("fail", "error")}


def assert_proven(documents, objects):
    """The forms agree on the objects and their variations, and each rule acts on one of them."""
    given = compiled(*documents)
    conversion = convert(given, KnownKinds())
    proofs = prove(given, conversion, Lookups(FileCluster.of(objects)), "")
    said = [each for each in summary.lines(given, conversion, proofs) if each[:5] != "note:"][:-1]
    assert said
    assert [each for each in said if not each.startswith("agrees: ")] == []


def workload(kind, name, spec=None, **metadata):
    """A Pod or its controller. `metadata` is the Pod's."""
    spec = {"containers": [{"name": "app", "image": "registry.example/app:1"}]} | (spec or {})
    own, template = {"name": name, "namespace": "shop"}, {"metadata": metadata, "spec": spec}
    if kind == "Pod":
        return {"apiVersion": "v1", "kind": kind, "metadata": own | metadata, "spec": spec}
    body = {"template": template}
    version = {"CronJob": "batch/v1", "ReplicationController": "v1"}.get(kind, "apps/v1")
    body = {"jobTemplate": {"spec": body}} if kind == "CronJob" else body
    return {"apiVersion": version, "kind": kind, "metadata": own, "spec": body}
