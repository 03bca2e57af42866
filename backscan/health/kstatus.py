"""kstatus's rules: those for every kind, then the kind's own. The first that applies decides."""

from collections.abc import Callable, Iterable

from backscan.errors import InputError
from backscan.fields import Field
from backscan.health import workloads
from backscan.health.pods import pod_health
from backscan.health.signals import (
    Condition,
    conditions_of,
    group_kind,
    is_integer,
    unobserved_change,
)
from backscan.health.status import Health, HealthStatus, current, failed, in_progress
from backscan.objects import Json, dig
from backscan.values.selectors import compile_selector

PodsIn = Callable[[str], Iterable[Json]]

_FAIL_WITH_THEIR_PODS = (("apps", "StatefulSet"), ("apps", "ReplicaSet"))


def standard_health(resource: Json, pods_in: PodsIn | None = None) -> Health:
    try:
        health = _own_health(resource)
        if (
            pods_in
            and health.status is HealthStatus.IN_PROGRESS
            and group_kind(resource) in _FAIL_WITH_THEIR_PODS
        ):
            return _pod_failure(resource, pods_in) or health
    except InputError as malformed:
        return Health(HealthStatus.UNKNOWN, str(malformed))
    return health


def _own_health(resource: Json) -> Health:
    root = Field(resource)
    if root["metadata"]["deletionTimestamp"].text():
        return Health(HealthStatus.TERMINATING, "the object is being deleted")
    if root["metadata"]["generation"].present:
        for generation in root["metadata"]["generation"], root["status"]["observedGeneration"]:
            if generation.present and not is_integer(generation.value):
                raise generation.error("must be an integer")
    if lagging := unobserved_change(resource):
        return lagging
    conditions = conditions_of(resource)
    for condition in conditions:
        if condition.status == "True" and condition.type == "Reconciling":
            return in_progress(str(condition))
        if condition.status == "True" and condition.type == "Stalled":
            return failed(str(condition))
    return _RULES.get(group_kind(resource), _ready_condition)(resource, conditions)


def _pod_failure(controller: Json, pods_in: PodsIn) -> Health | None:
    root = Field(controller)
    selects = compile_selector(root["spec"]["selector"].required())
    for pod in pods_in(root["metadata"]["namespace"].text()):
        metadata = Field(pod)["metadata"]
        # A pending Pod may yet get a node from an autoscaler, and one that has ended is replaced.
        if selects(metadata["labels"].mapping()) and dig(pod, "status", "phase") == "Running":
            health = standard_health(pod)
            if health.status is HealthStatus.FAILED:
                return failed(f"Pod {metadata['name'].text()}: {health.message}")
    return None


def _ready_condition(_resource: Json, conditions: list[Condition]) -> Health:
    for condition in conditions:
        if condition.type == "Ready" and condition.status == "True":
            return current(str(condition))
        if condition.type == "Ready" and condition.status in ("False", "Unknown"):
            return in_progress(str(condition))
    return current("the object reports no problem")


def _always_current(_resource: Json, _conditions: list[Condition]) -> Health:
    return current("this kind has nothing to wait for")


def _service(resource: Json, _conditions: list[Condition]) -> Health:
    if dig(resource, "spec", "type") == "LoadBalancer" and not dig(resource, "spec", "clusterIP"):
        return in_progress("the LoadBalancer has no clusterIP yet")
    return current("the Service is ready")


def _volume_claim(resource: Json, _conditions: list[Condition]) -> Health:
    if dig(resource, "status", "phase") == "Bound":
        return current("the claim is bound")
    return in_progress("the claim is not bound")


def _definition(_resource: Json, conditions: list[Condition]) -> Health:
    for condition in conditions:
        match condition:
            case Condition("NamesAccepted", "False"):
                return failed(str(condition))
            case Condition("Established", "False", reason) if reason != "Installing":
                return failed(str(condition))
            case Condition("Established", "True"):
                return current(str(condition))
    return in_progress("the definition is not established yet")


_RULES: dict[tuple[str, str], Callable[[Json, list[Condition]], Health]] = {
    ("", "ConfigMap"): _always_current,
    ("", "PersistentVolumeClaim"): _volume_claim,
    ("", "Pod"): pod_health,
    ("", "Secret"): _always_current,
    ("", "Service"): _service,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _definition,
    ("apps", "DaemonSet"): workloads.daemon_set_health,
    ("apps", "Deployment"): workloads.deployment_health,
    ("apps", "ReplicaSet"): workloads.replica_set_health,
    ("apps", "StatefulSet"): workloads.stateful_set_health,
    ("batch", "CronJob"): _always_current,
    ("batch", "Job"): workloads.job_health,
    ("extensions", "DaemonSet"): workloads.daemon_set_health,
    ("extensions", "Deployment"): workloads.deployment_health,
    ("extensions", "ReplicaSet"): workloads.replica_set_health,
    ("policy", "PodDisruptionBudget"): _always_current,
}
