"""Small policies and objects for tests of whole runs."""

NO_AUTOGEN = {"pod-policies.kyverno.io/autogen-controllers": "none"}


def classic(name, *rules, annotations=None, **spec):
    return {
        "apiVersion": "kyverno.io/v1",
        "kind": "ClusterPolicy",
        "metadata": {"name": name, "annotations": NO_AUTOGEN | (annotations or {})},
        "spec": {"rules": list(rules), **spec},
    }


def matching(kind, namespace=""):
    return {
        "any": [
            {"resources": {"kinds": [kind]} | ({"namespaces": [namespace]} if namespace else {})}
        ]
    }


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


def cel_policy(name, expression, resource="pods", **spec):
    rule = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "operations": ["CREATE"],
        "resources": [resource],
    }
    return {
        "apiVersion": "policies.kyverno.io/v1",
        "kind": "ValidatingPolicy",
        "metadata": {"name": name},
        "spec": {
            "autogen": {"podControllers": {"controllers": []}},
            "matchConstraints": {"resourceRules": [rule]},
            "validations": [{"expression": expression, "message": f"{name} is not met"}],
            **spec,
        },
    }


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


def resource(api_version, kind, name, namespace="", labels=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    metadata |= {"labels": labels} if labels else {}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def pod(name, namespace="shop", image="shop/cart:1.4", **labels):
    spec = {"containers": [{"name": "app", "image": image}]}
    return resource("v1", "Pod", name, namespace, labels, spec=spec)


def config_map(name, namespace="shop", data=None, **labels):
    return resource("v1", "ConfigMap", name, namespace, labels, data=data or {"mode": "plain"})


def deployment(name, namespace="shop", **labels):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(name)["spec"]}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return resource("apps/v1", "Deployment", name, namespace, labels, spec=spec)
