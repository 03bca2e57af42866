"""kstatus's rules for the controllers that run pods."""

from backscan.cluster.catalog import ResourceType
from backscan.health.signals import Condition, count, find_condition
from backscan.health.status import Health, current, failed, in_progress
from backscan.objects import Json, dig

_WORKLOADS = {
    "": ("Pod", "ReplicationController"),
    "apps": ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"),
    "batch": ("CronJob", "Job"),
    "extensions": ("DaemonSet", "Deployment", "ReplicaSet"),
}
# With this deadline the controller never sets the Progressing condition.
_NO_DEADLINE = 2**31 - 1


def is_workload(resource_type: ResourceType) -> bool:
    """A Pod, or a built-in kind that makes them."""
    return resource_type.kind in _WORKLOADS.get(resource_type.group, ())


def deployment_health(resource: Json, conditions: list[Condition]) -> Health:
    progress = [each for each in conditions if each.type == "Progressing"]
    for condition in progress:
        if condition.reason == "ProgressDeadlineExceeded":
            return failed(str(condition))
    wanted = _wanted(resource)
    if unmet := (
        _shortfall(resource, wanted, "replicas", "updatedReplicas")
        or _surplus(resource, wanted)
        or _shortfall(resource, count(resource, "status", "updatedReplicas"), "availableReplicas")
        or _shortfall(resource, wanted, "readyReplicas")
    ):
        return unmet
    deadline = count(resource, "spec", "progressDeadlineSeconds", default=_NO_DEADLINE)
    if deadline != _NO_DEADLINE and not any(
        (each.status, each.reason) == ("True", "NewReplicaSetAvailable") for each in progress
    ):
        return in_progress("the new ReplicaSet is not available yet")
    if not find_condition(conditions, "Available", "True"):
        return in_progress("Available is not True")
    return _all_ready(wanted)


def stateful_set_health(resource: Json, _conditions: list[Condition]) -> Health:
    if dig(resource, "spec", "updateStrategy", "type") == "OnDelete":
        return current("the update strategy is OnDelete, so there is no rollout to wait for")
    wanted = _wanted(resource)
    if unmet := (
        _shortfall(resource, wanted, "replicas", "readyReplicas") or _surplus(resource, wanted)
    ):
        return unmet
    partition = count(resource, "spec", "updateStrategy", "rollingUpdate", "partition", default=-1)
    if partition != -1:
        return _shortfall(resource, wanted - partition, "updatedReplicas") or _all_ready(wanted)
    if unmet := _shortfall(resource, wanted, "currentReplicas"):
        return unmet
    running = dig(resource, "status", "currentRevision") or ""
    if running != (dig(resource, "status", "updateRevision") or ""):
        return in_progress("currentRevision is not updateRevision yet")
    return _all_ready(wanted)


def daemon_set_health(resource: Json, _conditions: list[Condition]) -> Health:
    # Before its controller has seen it, its counters are all zero and would look settled.
    if dig(resource, "metadata", "generation") is None:
        return in_progress("metadata.generation is not set")
    if dig(resource, "status", "observedGeneration") is None:
        return in_progress("status.observedGeneration is not set")
    wanted = count(resource, "status", "desiredNumberScheduled", default=-1)
    if wanted == -1:
        return in_progress("status.desiredNumberScheduled is not set")
    counters = "currentNumberScheduled", "updatedNumberScheduled", "numberAvailable", "numberReady"
    return _shortfall(resource, wanted, *counters) or _all_ready(wanted)


def replica_set_health(resource: Json, conditions: list[Condition]) -> Health:
    if failure := find_condition(conditions, "ReplicaFailure", "True"):
        return in_progress(str(failure))
    wanted = _wanted(resource)
    return (
        _shortfall(resource, wanted, "fullyLabeledReplicas", "availableReplicas", "readyReplicas")
        or _surplus(resource, wanted)
        or _all_ready(wanted)
    )


def job_health(resource: Json, conditions: list[Condition]) -> Health:
    """Flux's rule. kstatus calls a running Job Current, though it may be failing over and over."""
    for condition in conditions:
        if condition.status == "True" and condition.type == "Complete":
            return current(str(condition))
        if condition.status == "True" and condition.type == "Failed":
            return failed(str(condition))
    suspend = dig(resource, "spec", "suspend")
    if suspend is True or (suspend is None and find_condition(conditions, "Suspended", "True")):
        return current("the Job is suspended, so there is nothing to wait for")
    started = dig(resource, "status", "startTime")
    if not started or not isinstance(started, str):
        return in_progress("the Job has not started")
    return in_progress("the Job has not completed")


def _wanted(resource: Json) -> int:
    return count(resource, "spec", "replicas", default=1)


def _shortfall(resource: Json, wanted: int, *counters: str) -> Health | None:
    for counter in counters:
        if (actual := count(resource, "status", counter)) < wanted:
            return in_progress(f"{counter} is {actual} of {wanted}")
    return None


def _surplus(resource: Json, wanted: int) -> Health | None:
    actual = count(resource, "status", "replicas")
    return in_progress(f"replicas is {actual}, more than {wanted}") if actual > wanted else None


def _all_ready(wanted: int) -> Health:
    return current(f"{wanted} of {wanted} pods are ready")
