"""The checks that the restricted level adds to the baseline."""

from backscan.engine.podsecurity.baseline import (
    added_capabilities,
    unconfined_seccomp,
)
from backscan.engine.podsecurity.pods import NO_CONTEXT, Pod
from backscan.engine.podsecurity.violations import Check, Violation, Violations, forbidden, required

WINDOWS_SPARED_SINCE = 25
ALLOWED_CAPABILITIES = frozenset({"NET_BIND_SERVICE"})
ALLOWED_VOLUMES = (
    *("configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image"),
    *("persistentVolumeClaim", "projected", "secret"),
)
FORBIDDEN_VOLUMES = (
    *("hostPath", "gcePersistentDisk", "awsElasticBlockStore", "gitRepo", "nfs", "iscsi"),
    *("glusterfs", "rbd", "flexVolume", "cinder", "cephfs", "flocker", "fc", "azureFile"),
    *("vsphereVolume", "quobyte", "azureDisk", "photonPersistentDisk", "portworxVolume"),
    *("scaleIO", "storageos"),
)


def _is_spared(pod: Pod, version: int) -> bool:
    """From 1.25, a Windows Pod need not set the fields that only Linux has."""
    return (
        version >= WINDOWS_SPARED_SINCE
        and pod.spec.os is not None
        and pod.spec.os.name == "windows"
    )


def _privilege_escalation(pod: Pod, version: int) -> Violations:
    if _is_spared(pod, version):
        return
    for scope in pod.containers:
        allowed = scope.context.allow_privilege_escalation
        if scope.context is NO_CONTEXT:
            yield required(scope, "allowPrivilegeEscalation")
        elif allowed is not False:
            yield forbidden(scope, "allowPrivilegeEscalation", "true" if allowed else "nil")


def _capabilities(pod: Pod, version: int) -> Violations:
    if _is_spared(pod, version):
        return
    for scope in pod.containers:
        capabilities = scope.context.capabilities
        if not capabilities or not capabilities.drop:
            yield required(scope, "capabilities.drop")
        elif "ALL" not in capabilities.drop:
            yield forbidden(scope, "capabilities.drop", tuple(sorted(set(capabilities.drop))))
    for scope in pod.containers:
        yield from added_capabilities(scope, ALLOWED_CAPABILITIES)


def _volumes(pod: Pod, version: int) -> Violations:
    for index, volume in enumerate(pod.spec.volumes or ()):
        sources = {source for source, settings in volume.items() if settings is not None}
        if sources.isdisjoint(ALLOWED_VOLUMES):
            source = next(filter(sources.__contains__, FORBIDDEN_VOLUMES), "unknown")
            yield Violation(f"spec.volumes[{index}].{source}")


def _non_root(pod: Pod, version: int) -> Violations:
    for scope in pod.scopes:
        if scope.context.run_as_non_root is False:
            yield forbidden(scope, "runAsNonRoot", "false")
    if not pod.context.run_as_non_root:
        for scope in pod.containers:
            if scope.context.run_as_non_root is None:
                yield required(scope, "runAsNonRoot")


def _root_user(pod: Pod, version: int) -> Violations:
    for scope in pod.scopes:
        if scope.context.run_as_user == 0:
            yield forbidden(scope, "runAsUser", "0")


def _seccomp(pod: Pod, version: int) -> Violations:
    if _is_spared(pod, version):
        return
    unconfined = list(unconfined_seccomp(pod))
    yield from unconfined
    if not unconfined and pod.context.seccomp_profile is None:
        for scope in pod.containers:
            if scope.context.seccomp_profile is None:
                yield required(scope, "seccompProfile.type")


RESTRICTED = (
    Check(
        "allowPrivilegeEscalation",
        "Privilege Escalation",
        "allowPrivilegeEscalation != false",
        _privilege_escalation,
    ),
    Check("capabilities_restricted", "Capabilities", "unrestricted capabilities", _capabilities),
    Check("restrictedVolumes", "Volume Types", "restricted volume types", _volumes),
    Check("runAsNonRoot", "Running as Non-root", "runAsNonRoot != true", _non_root),
    Check("runAsUser", "Running as Non-root user", "runAsUser=0", _root_user),
    Check("seccompProfile_restricted", "Seccomp", "seccompProfile", _seccomp),
)
