"""Small CEL policies, and their results."""

from tests.support.evaluation import scan
from tests.support.samples import cel_conditions, pod, resource, resource_rule

NATIVE = "admissionregistration.k8s.io/v1"


def _spec(expression, fields):
    validation = expression if isinstance(expression, dict) else {"expression": expression}
    pods = {"resourceRules": [resource_rule("pods")]}
    return {"matchConstraints": pods, "validations": [validation]} | fields


def validating_policy(expression="false", *, namespace="", **fields):
    kind = "NamespacedValidatingPolicy" if namespace else "ValidatingPolicy"
    spec = _spec(expression, fields)
    return resource("policies.kyverno.io/v1", kind, "guard", namespace, spec=spec)


def native_policy(expression="false", **fields):
    return resource(NATIVE, "ValidatingAdmissionPolicy", "guard", spec=_spec(expression, fields))


def binding(name, **spec):
    kind = "ValidatingAdmissionPolicyBinding"
    return resource(NATIVE, kind, name, spec={"policyName": "guard"} | spec)


def cel_exception(name, *expressions, kind="ValidatingPolicy", labels=None, **spec):
    spec |= {
        "policyRefs": [{"kind": kind, "name": "guard"}],
        "matchConditions": cel_conditions(*expressions),
    }
    return resource("policies.kyverno.io/v1", "PolicyException", name, "ops", labels, spec=spec)


def outcomes(documents, objects):
    return {each["resource"]["name"]: each["result"] for each in scan(documents, *objects)}


def answer(*documents, objects=None):
    """The outcome and message of the one result."""
    (result,) = scan(list(documents), *(objects or [pod()]))
    return result["result"], result["message"]
