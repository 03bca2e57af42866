"""Small classic policies and objects, and their results."""

from tests.support.evaluation import scan
from tests.support.samples import parsed


def policy(*rules, kinds=("Pod",), metadata=None, **spec):
    """Each rule is YAML or a mapping. It is named `check` and matches `kinds`, unless it says."""
    defaults = {"name": "check", "match": {"any": [{"resources": {"kinds": list(kinds)}}]}}
    return {
        "apiVersion": "kyverno.io/v1",
        "kind": "Policy" if "namespace" in (metadata or {}) else "ClusterPolicy",
        "metadata": {"name": "guard"} | (metadata or {}),
        "spec": {"rules": [defaults | parsed(rule) for rule in rules]} | spec,
    }


def subject(kind="Pod", spec="{}", api_version="v1", **metadata):
    """An object to judge, named shop/web unless it says. `spec` is YAML or a mapping."""
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": "web", "namespace": "shop"} | metadata,
        "spec": parsed(spec),
    }


def judge(rule, spec="{}", *others, **metadata):
    """The rule's one result for a Pod, or None."""
    results = scan(policy(rule), subject(spec=spec, **metadata), *others)
    assert len(results) <= 1
    return results[0] if results else None


def outcome(rule, spec="{}", *others, **metadata):
    result = judge(rule, spec, *others, **metadata)
    return result and result["result"]


def saying(message, **rule):
    """A rule that always fails with that message."""
    return {"validate": {"message": message, "deny": {}}} | rule
