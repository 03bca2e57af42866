"""The documents of small test suites."""

from backscan.policies.origin import SOURCE_ANNOTATION

PODS = {"any": [{"resources": {"kinds": ["Pod"]}}]}
HAS_TEAM = {"pattern": {"metadata": {"labels": {"team": "?*"}}}}


def thing(kind, name, labels=None, **fields):
    metadata = {"name": name} | ({"labels": labels} if labels else {})
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields}


def pod(name="cart", **labels):
    containers = [{"name": each, "image": f"shop/{each}:1"} for each in ("app", "proxy")]
    return thing("Pod", name, labels, spec={"containers": containers})


def classic(name="p", **rule):
    spec = {"background": False, "rules": [{"name": "r", "match": PODS} | rule]}
    return thing("ClusterPolicy", name, spec=spec) | {"apiVersion": "kyverno.io/v1"}


def deny_if(key, value):
    return {"deny": {"conditions": {"all": [{"key": key, "operator": "Equals", "value": value}]}}}


def cel(expression=None, kind="ValidatingPolicy", operations=("*",), source="", **spec):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    spec = {"matchConstraints": {"resourceRules": [rule | {"operations": list(operations)}]}} | spec
    if expression:
        spec["validations"] = [{"expression": expression}]
    metadata = (
        {"name": "p-r", "annotations": {SOURCE_ANNOTATION: source}} if source else {"name": "p"}
    )
    return {
        "apiVersion": "policies.kyverno.io/v1",
        "kind": kind,
        "metadata": metadata,
        "spec": spec,
    }


def expect(result, *resources, **fields):
    about = {"policy": "p", "rule": "r", "kind": "Pod", "resources": list(resources or ["cart"])}
    return about | {"result": result} | fields


def outcomes(result):
    return [case.got for case in result.cases]


def holding(result):
    return [case.holds for case in result.cases]
