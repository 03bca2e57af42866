"""Small objects and policies, and their parts. The other builders start from these."""

from backscan.files.yaml_text import parse_yaml

NO_AUTOGEN = {"pod-policies.kyverno.io/autogen-controllers": "none"}
NO_LATEST_TAG = "object.spec.containers.all(c, !c.image.endsWith(':latest'))"
OWNED = {"owner": "platform"}
OWNER = {"metadata": {"labels": OWNED}}
ANY_FIELDS = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
_API_VERSIONS = {
    **dict.fromkeys(["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"], "apps/v1"),
    **dict.fromkeys(["CronJob", "Job"], "batch/v1"),
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "Widget": "example.com/v1",
}


def parsed(value):
    """Lets a case be written as YAML or as plain data."""
    return parse_yaml(value)[0] if isinstance(value, str) else value


def api_version_of(kind):
    """`kind` may have a subresource, as in `Deployment/status`."""
    return _API_VERSIONS.get(kind.partition("/")[0], "v1")


def resource(api_version, kind, name, namespace="", labels=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    metadata |= {"labels": labels} if labels else {}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def namespace_object(name="shop", **labels):
    return resource("v1", "Namespace", name, labels=labels)


def pod(name="cart", namespace="shop", image="shop/cart:1.4", *, spec=None, **labels):
    spec = {"containers": [{"name": "app", "image": image}]} | (spec or {})
    return resource("v1", "Pod", name, namespace, labels, spec=spec)


def config_map(name, namespace="shop", data=None, **labels):
    return resource("v1", "ConfigMap", name, namespace, labels, data=data or {"mode": "plain"})


def deployment(name, namespace="shop", **labels):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(name)["spec"]}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return resource("apps/v1", "Deployment", name, namespace, labels, spec=spec)


def owned(child, kind, name, api_version="apps/v1"):
    owner = {"apiVersion": api_version, "kind": kind, "name": name, "uid": name, "controller": True}
    child["metadata"]["ownerReferences"] = [owner]
    return child


def definition(api_version, kind, plural, scope="Namespaced", schema=ANY_FIELDS):
    group, name = api_version.split("/")
    version = {"name": name, "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": kind, "plural": plural}
    spec = {"group": group, "scope": scope, "names": names, "versions": [version]}
    return resource(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec
    )


def dead_api_service(group):
    """An aggregated API whose Service does not exist."""
    spec = {"group": group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100}
    spec["service"] = {"namespace": "default", "name": "missing"}
    return resource("apiregistration.k8s.io/v1", "APIService", f"v1.{group}", spec=spec)


def classic(name, *rules, annotations=None, **spec):
    return {
        "apiVersion": "kyverno.io/v1",
        "kind": "ClusterPolicy",
        "metadata": {"name": name, "annotations": NO_AUTOGEN | (annotations or {})},
        "spec": {"rules": list(rules), **spec},
    }


def matching(kind, namespace=""):
    namespaces = {"namespaces": [namespace]} if namespace else {}
    return {"any": [{"resources": {"kinds": [kind]} | namespaces}]}


def condition(key, operator="Equals", value=True):
    return {"all": [{"key": key, "operator": operator, "value": value}]}


def denying(key, operator="Equals", value=True):
    return {"deny": {"conditions": condition(key, operator, value)}}


def require_label(label="team", kind="Pod", namespace="", *, name="", severity="", **options):
    """The policy `require-LABEL`, whose one rule is `has-label`."""
    rule = {
        "name": "has-label",
        "match": matching(kind, namespace),
        "validate": {"message": f"add {label}", "pattern": {"metadata": {"labels": {label: "?*"}}}},
    }
    annotations = {"policies.kyverno.io/severity": severity} if severity else {}
    annotations |= options.pop("annotations", {})
    return classic(name or f"require-{label}", rule, annotations=annotations, **options)


def patch_existing(name, namespace, patch, kind="ConfigMap", api_version="v1"):
    """Merges `patch` into every object of a kind in one namespace, triggered by that namespace."""
    rule = {
        "name": "patch",
        "match": {"any": [{"resources": {"kinds": ["Namespace"], "names": [namespace]}}]},
        "mutate": {
            "mutateExistingOnPolicyUpdate": True,
            "targets": [{"apiVersion": api_version, "kind": kind, "namespace": namespace}],
            "patchStrategicMerge": patch,
        },
    }
    return classic(name, rule)


def exception(policy, *names, kind="Pod", **spec):
    return {
        "apiVersion": "kyverno.io/v2",
        "kind": "PolicyException",
        "metadata": {"name": f"spare-{policy}", "namespace": "default"},
        "spec": {
            "exceptions": [{"policyName": policy, "ruleNames": ["*"]}],
            "match": {"any": [{"resources": {"kinds": [kind], "names": list(names)}}]},
            **spec,
        },
    }


def resource_rule(*resources, groups=("",), **fields):
    return {
        "apiGroups": list(groups),
        "apiVersions": ["v1"],
        "operations": ["CREATE"],
        "resources": list(resources),
    } | fields


def cel_conditions(*expressions):
    return [{"name": f"c{index}", "expression": each} for index, each in enumerate(expressions)]


def cel_policy(name, expression, plural="pods", **spec):
    defaults = {
        "autogen": {"podControllers": {"controllers": []}},
        "matchConstraints": {"resourceRules": [resource_rule(plural)]},
        "validations": [{"expression": expression, "message": f"{name} is not met"}],
    }
    return resource("policies.kyverno.io/v1", "ValidatingPolicy", name, spec=defaults | spec)
