"""Extends a CEL policy about pods to the controllers that make pods."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from backscan.engine.cel.rewriting import moved_expressions
from backscan.engine.pod_templates import OWN_METADATA, TEMPLATE_PATHS
from backscan.fields import Field
from backscan.objects import Json, dig
from backscan.policies.compiled import Caution, Subject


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
    """Nothing, unless the spec matches only pods, and all of those in the namespaces it selects."""
    controllers = spec["autogen"]["podControllers"]["controllers"]
    chosen = controllers.texts()
    if not _is_about_all_pods(spec["matchConstraints"]):
        return []
    operations = spec["matchConstraints"]["resourceRules"].elements()[0]["operations"].texts()
    selector = spec["matchConstraints"]["namespaceSelector"].mapping()
    namespaces = {"namespaceSelector": selector} if selector else {}
    generated = []
    for name, (path, family) in _FAMILIES.items():
        targets = tuple(t for t in family if not controllers.present or t.resource in chosen)
        if targets:
            rules = {"resourceRules": _rules(targets, operations)}
            constraints = {"matchConstraints": rules | namespaces}
            rewritten = moved_expressions(spec.mapping(), path)
            generated.append(Generated(name, path, targets, rewritten | constraints))
    return generated


def cautions_of(spec: Field) -> Iterator[Caution]:
    """Controllers that were asked for, and will not be checked."""
    controllers = spec["autogen"]["podControllers"]["controllers"]
    known = [target.resource for _, family in _FAMILIES.values() for target in family]
    for each in controllers.elements():
        if each.text() not in known:
            yield Caution(each.path, f"is ignored; use one of {', '.join(known)}")
    if controllers.elements() and not _is_about_all_pods(spec["matchConstraints"]):
        remedy = "match v1 pods alone, with no resourceNames, exclusions or objectSelector"
        yield Caution(controllers.path, f"is ignored; {remedy}")


def as_pod(controller: Subject, template_path: tuple[str, ...]) -> Subject:
    """The controller with its template's spec and metadata, for a policy as it was written."""
    pod: Subject | None = controller.derived.get("cel:pod")
    if pod is None:
        resource = dict(controller.resource)
        template = dig(resource.pop("spec", None), *template_path[1:])
        if (spec := dig(template, "spec")) is not None:
            resource["spec"] = spec
        given = dig(template, "metadata")
        fields = given.items() if isinstance(given, dict) else ()
        resource["metadata"] = {key: value for key, value in fields if key not in OWN_METADATA} | {
            key: value for key, value in resource["metadata"].items() if key in OWN_METADATA
        }
        pod = Subject(resource, controller.ref, controller.type, controller.lookups)
        controller.derived["cel:pod"] = pod
    return pod


def status_of(generated: list[Generated]) -> Json:
    """The policy's `status.autogen`."""
    configs = {
        each.name: {"spec": each.spec, "targets": [target._asdict() for target in each.targets]}
        for each in generated
    }
    return {"configs": configs} if configs else {}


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
