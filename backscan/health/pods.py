"""kstatus's rules for a Pod, except that one which has failed is Failed."""

from datetime import datetime, timedelta

from backscan import clock
from backscan.fields import Field
from backscan.health.signals import Condition, find_condition
from backscan.health.status import Health, HealthStatus, current, failed, in_progress
from backscan.objects import Json, dig

_TIME_TO_SCHEDULE = timedelta(seconds=15)


def pod_health(resource: Json, conditions: list[Condition]) -> Health:
    phase = dig(resource, "status", "phase")
    if not phase or not isinstance(phase, str):
        return in_progress("the Pod has no phase yet")
    match phase:
        case "Succeeded":
            return current("the Pod has finished, in phase Succeeded")
        case "Failed":
            reason = Field(resource)["status"]["reason"].text()
            return failed(f"the Pod has failed ({reason})" if reason else "the Pod has failed")
        case "Running":
            return _running(resource, conditions)
        case "Pending":
            return _pending(resource, conditions)
    return Health(HealthStatus.UNKNOWN, f"the Pod is in phase {phase}")


def _running(resource: Json, conditions: list[Condition]) -> Health:
    if find_condition(conditions, "Ready", "True"):
        return current("the Pod is ready")
    crashing = [
        container["name"].text()
        for container in Field(resource)["status"]["containerStatuses"].elements()
        if container["name"].present
        and container["state"]["waiting"]["reason"].text() == "CrashLoopBackOff"
    ]
    if crashing:
        return failed(f"containers in CrashLoopBackOff: {', '.join(crashing)}")
    return in_progress("the Pod is running but not ready")


def _pending(resource: Json, conditions: list[Condition]) -> Health:
    unscheduled = find_condition(conditions, "PodScheduled", "False")
    if not unscheduled or unscheduled.reason != "Unschedulable":
        return in_progress("the Pod is pending")
    return in_progress(str(unscheduled)) if _is_new(resource) else failed(str(unscheduled))


def _is_new(resource: Json) -> bool:
    try:
        created = datetime.fromisoformat(dig(resource, "metadata", "creationTimestamp"))
        return clock.now() - created < _TIME_TO_SCHEDULE
    except (TypeError, ValueError):
        return False
