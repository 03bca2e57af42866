"""Finds the workload that an object belongs to, from the object alone."""

import re
from typing import Any, NamedTuple, TypedDict

import msgspec

from backscan.objects import Json, Ref, dig
from backscan.problems import Workload

# A CronJob names each Job after the minute for which it was scheduled.
_SCHEDULED_JOB = re.compile(r"(.+)-\d{8}")


class Placement(NamedTuple):
    """The workload is a guess from names, which the owner's own placement can correct."""

    owner: Ref | None
    workload_kind: str
    workload_name: str
    # An old ReplicaSet, kept only for rollbacks.
    dormant: bool = False

    @classmethod
    def alone(cls, ref: Ref) -> "Placement":
        return cls(None, ref.kind, ref.name)

    def workload(self, ref: Ref) -> Workload:
        """A Deployment is in the group of its ReplicaSets, and a CronJob in that of its Jobs."""
        group = (self.owner or ref).group
        return Workload(group, self.workload_kind, ref.namespace, self.workload_name)


class _Named(TypedDict, total=False):
    name: Any


class _Spec(TypedDict, total=False):
    replicas: Any
    initContainers: list[_Named]
    containers: list[_Named]
    ephemeralContainers: list[_Named]
    template: "_Template"
    jobTemplate: "_Template"


class _Template(TypedDict, total=False):
    spec: _Spec


class _Metadata(TypedDict, total=False):
    labels: Any
    ownerReferences: Any


class _Outline(TypedDict, total=False):
    """All that this module reads of an object."""

    metadata: _Metadata
    spec: _Spec
    status: _Spec


_decode_outline = msgspec.json.Decoder(_Outline).decode


def placement_and_containers(text: bytes, ref: Ref) -> tuple[Placement, str]:
    """From an object's JSON, of which little is decoded."""
    resource: Any
    try:
        try:
            resource = _decode_outline(text)
        except msgspec.ValidationError:
            resource = msgspec.json.decode(text)
    except (RecursionError, msgspec.DecodeError):
        return Placement.alone(ref), ""
    return placement_of(resource, ref), _container_names(resource)


def placement_of(resource: Json, ref: Ref) -> Placement:
    metadata = resource["metadata"]
    owner = _controller(metadata.get("ownerReferences"), ref.namespace)
    if owner is None:
        return Placement.alone(ref)
    if ref.kind == "Pod":
        return Placement(owner, *_workload_of_pod(metadata.get("labels"), owner))
    is_idle = dig(resource, "spec", "replicas") == 0 and not dig(resource, "status", "replicas")
    return Placement(owner, owner.kind, owner.name, ref.kind == "ReplicaSet" and is_idle)


def _container_names(resource: Json) -> str:
    """Of a Pod, or of a controller's template; joined with spaces."""
    spec = resource.get("spec")
    for template in ("jobTemplate", "template"):
        if type(spec) is dict and template in spec:
            spec = dig(spec[template], "spec") or spec
    if type(spec) is not dict or "containers" not in spec:
        return ""
    names = []
    for name in ("initContainers", "containers", "ephemeralContainers"):
        if type(listed := spec.get(name)) is list:
            for each in listed:
                names.append(f"{each.get('name') if type(each) is dict else None}")
    return " ".join(names)


def _controller(owners: Any, namespace: str) -> Ref | None:
    for owner in owners if type(owners) is list else ():
        # A static pod's controller is its Node, which is no workload.
        if type(owner) is dict and owner.get("controller") is True and owner.get("kind") != "Node":
            field = owner.get
            return Ref(f"{field('apiVersion')}", f"{field('kind')}", namespace, f"{field('name')}")
    return None


def _workload_of_pod(labels: Any, owner: Ref) -> tuple[str, str]:
    _, kind, _, name = owner
    if kind == "ReplicaSet" and name.endswith(suffix := f"-{dig(labels, 'pod-template-hash')}"):
        return "Deployment", name.removesuffix(suffix)
    if kind == "Job" and (scheduled := _SCHEDULED_JOB.fullmatch(name)):
        return "CronJob", scheduled[1]
    return kind, name
