"""Pods that meet the restricted standard but for what a test changes."""

import yaml

from backscan.engine.podsecurity.exclusions import compile_exclusions
from backscan.engine.podsecurity.rule import compile_pod_security
from backscan.fields import Field


def container(name="app", *, context="{}", **fields):
    hardened = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    security = hardened | yaml.safe_load(context)
    return {"name": name, "image": f"shop/{name}:1", "securityContext": security} | fields


def pod(*containers, context="{}", annotations=None, **fields):
    hardened = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    spec = {
        "containers": list(containers or [container()]),
        "securityContext": hardened | yaml.safe_load(context),
    }
    metadata = {"name": "cart", "annotations": annotations}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec | fields}


def judge(resource, level="restricted", version="latest", *, exclude="", waive=""):
    settings = {"level": level, "version": version, "exclude": yaml.safe_load(exclude)}
    waivers = compile_exclusions(Field(yaml.safe_load(waive)))
    return compile_pod_security(Field(settings)).judge("standards", resource, waivers)


def failed_checks(verdict):
    return dict(verdict.properties).get("controls", "")
