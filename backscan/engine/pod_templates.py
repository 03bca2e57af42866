"""Where Pods keep their containers, and controllers their Pods."""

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
