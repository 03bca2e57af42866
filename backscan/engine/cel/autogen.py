"""Extends a CEL policy about pods to the controllers that make pods."""

import re
from itertools import groupby
from typing import Any, NamedTuple

from backscan.engine.pod_templates import TEMPLATE_PATHS
from backscan.fields import Field
from backscan.objects import Json

# A pod template has no namespace, so that one field keeps meaning the controller's own.
_POD_FIELD = re.compile(
    r"""(object|oldObject)\.(?=spec|metadata(?!\.\??namespace\b|\[\??['"]namespace['"]\]))"""
)


class Target(NamedTuple):
    group: str
    version: str
    resource: str
    kind: str


class Generated(NamedTuple):
    """A policy's spec, rewritten for the controllers that keep their pod in the same place."""

    name: str
    # Where those controllers keep their pod template.
    template_path: tuple[str, ...]
    targets: tuple[Target, ...]
    spec: Json


_FAMILIES = {
    "defaults": (
        TEMPLATE_PATHS["Deployment"],
        (
            Target("apps", "v1", "daemonsets", "DaemonSet"),
            Target("apps", "v1", "deployments", "Deployment"),
            Target("apps", "v1", "replicasets", "ReplicaSet"),
            Target("apps", "v1", "statefulsets", "StatefulSet"),
            Target("batch", "v1", "jobs", "Job"),
        ),
    ),
    "cronjobs": (
        TEMPLATE_PATHS["CronJob"],
        (Target("batch", "v1", "cronjobs", "CronJob"),),
    ),
}


def generate(spec: Field) -> list[Generated]:
    """Nothing, unless the spec matches all pods and only pods."""
    controllers = spec["autogen"]["podControllers"]["controllers"]
    chosen = controllers.texts()
    if not _is_about_all_pods(spec["matchConstraints"]):
        return []
    operations = spec["matchConstraints"]["resourceRules"].elements()[0]["operations"].texts()
    generated = []
    for name, (path, family) in _FAMILIES.items():
        targets = tuple(t for t in family if not controllers.present or t.resource in chosen)
        if targets:
            constraints = {"matchConstraints": {"resourceRules": _rules(targets, operations)}}
            rewritten = rewritten_texts(spec.mapping(), _POD_FIELD, rf"\1.{'.'.join(path)}.")
            generated.append(Generated(name, path, targets, rewritten | constraints))
    return generated


def status_of(generated: list[Generated]) -> Json:
    """The policy's `status.autogen`."""
    configs = {
        each.name: {"spec": each.spec, "targets": [target._asdict() for target in each.targets]}
        for each in generated
    }
    return {"configs": configs} if configs else {}


def rewritten_texts(value: Any, places: re.Pattern[str], replacement: str) -> Any:
    if isinstance(value, dict):
        return {key: rewritten_texts(each, places, replacement) for key, each in value.items()}
    if isinstance(value, list):
        return [rewritten_texts(each, places, replacement) for each in value]
    return places.sub(replacement, value) if isinstance(value, str) else value


def _is_about_all_pods(constraints: Field) -> bool:
    rules = constraints["resourceRules"].elements()
    return (
        len(rules) == 1
        and rules[0]["apiGroups"].texts() == [""]
        and rules[0]["apiVersions"].texts() == ["v1"]
        and rules[0]["resources"].texts() == ["pods"]
        and not rules[0]["resourceNames"].texts()
        and not constraints["excludeResourceRules"].elements()
        and not any(constraints["objectSelector"].mapping().values())
        and not any(constraints["namespaceSelector"].mapping().values())
    )


def _rules(targets: tuple[Target, ...], operations: list[str]) -> list[Json]:
    return [
        {
            "apiGroups": [group],
            "apiVersions": [version],
            "operations": operations,
            "resources": [target.resource for target in members],
        }
        for (group, version), members in groupby(targets, lambda each: (each.group, each.version))
    ]
