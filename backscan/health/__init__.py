"""Whether objects are well: Flux's health expressions where given, kstatus's rules otherwise."""

from backscan.health.checks import HealthChecks
from backscan.health.entries import is_health_document
from backscan.health.status import Health, Status
from backscan.health.workloads import is_workload

__all__ = ["Health", "HealthChecks", "Status", "is_health_document", "is_workload"]
