"""Small CEL policies and objects, and their results."""

from backscan import api
from backscan.files.documents import Document
from backscan.policies.policy_set import PolicySet

NATIVE = "admissionregistration.k8s.io/v1"


def manifest(api_version, kind, name, namespace="", labels=None, **body):
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    metadata = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def pod(name="cart", namespace="shop", labels=None, **spec):
    containers = [{"name": "main", "image": "shop/cart:1"}]
    return manifest("v1", "Pod", name, namespace, labels, spec={"containers": containers} | spec)


def namespace_object(name, **labels):
    return manifest("v1", "Namespace", name, labels=labels)


def config_map(name, namespace="shop", labels=None, **data):
    return manifest("v1", "ConfigMap", name, namespace, labels, data=data)


def resource_rule(*resources, groups=("",), **fields):
    return {
        "apiGroups": list(groups),
        "apiVersions": ["v1"],
        "operations": ["CREATE"],
        "resources": list(resources),
    } | fields


def conditions(*expressions):
    return [{"name": f"c{index}", "expression": each} for index, each in enumerate(expressions)]


def _spec(expression, fields):
    validation = expression if isinstance(expression, dict) else {"expression": expression}
    pods = {"resourceRules": [resource_rule("pods")]}
    return {"matchConstraints": pods, "validations": [validation]} | fields


def validating_policy(expression="false", *, namespace="", **fields):
    kind = "NamespacedValidatingPolicy" if namespace else "ValidatingPolicy"
    spec = _spec(expression, fields)
    return manifest("policies.kyverno.io/v1", kind, "guard", namespace, spec=spec)


def native_policy(expression="false", **fields):
    return manifest(NATIVE, "ValidatingAdmissionPolicy", "guard", spec=_spec(expression, fields))


def binding(name, **spec):
    kind = "ValidatingAdmissionPolicyBinding"
    return manifest(NATIVE, kind, name, spec={"policyName": "guard"} | spec)


def cel_exception(name, *expressions, kind="ValidatingPolicy", labels=None, **spec):
    spec |= {
        "policyRefs": [{"kind": kind, "name": "guard"}],
        "matchConditions": conditions(*expressions),
    }
    return manifest("policies.kyverno.io/v1", "PolicyException", name, "ops", labels, spec=spec)


def compiled(*documents, now=None):
    return PolicySet.compile(map(Document, documents), now=now)


def validation_of(*documents):
    (policy,) = compiled(*documents).policies.values()
    return policy.validation


def results(documents, objects):
    return api.scan(api.Policies(compiled(*documents)), objects)


def outcomes(documents, objects):
    return {each["resource"]["name"]: each["result"] for each in results(documents, objects)}


def answer(*documents, objects=None):
    """The outcome and message of the one result."""
    (result,) = results(documents, objects or [pod()])
    return result["result"], result["message"]
