"""Where Pods keep their containers, and controllers their Pods."""

from typing import Any

from backscan.objects import Json, dig
from backscan.values.read_sets import ReadSet

CONTAINER_LISTS = ("initContainers", "containers", "ephemeralContainers")
_TEMPLATE = ("spec", "template")
# Where each kind of Pod controller keeps its Pods' template.
TEMPLATE_PATHS = {
    "DaemonSet": _TEMPLATE,
    "Deployment": _TEMPLATE,
    "Job": _TEMPLATE,
    "ReplicaSet": _TEMPLATE,
    "ReplicationController": _TEMPLATE,
    "StatefulSet": _TEMPLATE,
    "CronJob": ("spec", "jobTemplate", *_TEMPLATE),
}
# A template has no identity, so for a controller these go on meaning its own.
OWN_METADATA = (
    *("name", "generateName", "namespace", "uid"),
    *("creationTimestamp", "deletionTimestamp"),
)
_GROUPS = {
    **dict.fromkeys(("DaemonSet", "Deployment", "ReplicaSet"), ("apps", "extensions")),
    **dict.fromkeys(("Job", "CronJob"), ("batch",)),
    "StatefulSet": ("apps",),
    **dict.fromkeys(("Pod", "ReplicationController"), ("",)),
}


def is_namesake(group: str, kind: str) -> bool:
    """True for another project's kind that is named like a Pod or a built-in controller."""
    return kind in _GROUPS and group not in _GROUPS[kind]


def template_path(kind: str) -> tuple[str, ...]:
    """Any other kind, such as a Rollout, is taken to be shaped like a Deployment."""
    return TEMPLATE_PATHS.get(kind, _TEMPLATE)


def as_pod(controller: Json) -> Json | None:
    """The controller with its template's spec and metadata. None if it has no template."""
    template = dig(controller, *template_path(controller.get("kind", "")))
    if not isinstance(template, dict):
        return None
    given, own = template.get("metadata"), controller.get("metadata") or {}
    metadata = dict(given) if isinstance(given, dict) else {}
    metadata.update((key, own[key]) for key in OWN_METADATA if key in own)
    return controller | {"metadata": metadata, "spec": template.get("spec")}


def pod_spec_of(resource: Json) -> Any:
    """That of a controller's template, or else the object's own."""
    template = dig(resource, *template_path(resource.get("kind", "")))
    return dig(template, "spec") or resource.get("spec")


def controller_reads(of_pod: ReadSet, path: tuple[str, ...]) -> ReadSet:
    """What is read of a controller by rules that see it as its Pod."""
    reads = ReadSet()
    template = reads.at(*path)
    reads.is_whole = of_pod.is_whole or of_pod.has_keys
    for name, inner in of_pod.fields.items():
        (template if name in ("spec", "metadata") else reads).at(name).include(inner)
    if metadata := of_pod.fields.get("metadata"):
        for name in OWN_METADATA:
            if metadata.reaches(name) or metadata.has_keys:
                reads.at("metadata", name).is_whole = True
    return reads
