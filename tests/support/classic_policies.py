"""Small classic policies and objects, and a scan of them in this process."""

from backscan import api
from backscan.files.documents import Document
from backscan.files.yaml_text import parse_yaml
from backscan.policies.policy_set import PolicySet


def parsed(text):
    return parse_yaml(text)[0] if isinstance(text, str) else text


def policy(*rules, kinds=("Pod",), metadata=None, **spec):
    """Each rule is YAML or a mapping. It is named `check` and matches `kinds`, unless it says."""
    defaults = {"name": "check", "match": {"any": [{"resources": {"kinds": list(kinds)}}]}}
    return {
        "apiVersion": "kyverno.io/v1",
        "kind": "Policy" if "namespace" in (metadata or {}) else "ClusterPolicy",
        "metadata": {"name": "guard"} | (metadata or {}),
        "spec": {"rules": [defaults | parsed(rule) for rule in rules]} | spec,
    }


def resource(kind="Pod", spec="{}", api_version="v1", **metadata):
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": "web", "namespace": "shop"} | metadata,
        "spec": parsed(spec),
    }


def compiled(*documents):
    return PolicySet.compile([Document(each) for each in documents])


def validation(document):
    return next(iter(compiled(document).policies.values())).validation


def scan(documents, *objects):
    listed = documents if isinstance(documents, list) else [documents]
    return api.scan(api.Policies(compiled(*listed)), objects)


def judge(rule, spec="{}", *others, **metadata):
    """The rule's one result for a Pod, or None."""
    results = scan(policy(rule), resource(spec=spec, **metadata), *others)
    assert len(results) <= 1
    return results[0] if results else None


def outcome(rule, spec="{}", *others, **metadata):
    result = judge(rule, spec, *others, **metadata)
    return result and result["result"]


def denying(key, operator="Equals", value=True):
    return {"deny": {"conditions": {"all": [{"key": key, "operator": operator, "value": value}]}}}


def saying(message, **rule):
    """A rule that always fails with that message."""
    return {"validate": {"message": message, "deny": {}}} | rule
