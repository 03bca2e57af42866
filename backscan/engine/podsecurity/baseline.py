"""The checks of the baseline level."""

from backscan.engine.podsecurity.pods import OwnedContext, Pod
from backscan.engine.podsecurity.violations import Check, Violation, Violations, forbidden
from backscan.objects import dig

CONFINED = ("RuntimeDefault", "Localhost")
APP_ARMOR_ANNOTATION = "container.apparmor.security.beta.kubernetes.io/"
DEFAULT_CAPABILITIES = frozenset(
    {
        *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD"),
        *("NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
    }
)
# These two give the first minor version that allows each value.
SELINUX_TYPES = {
    "container_t": 0,
    "container_init_t": 0,
    "container_kvm_t": 0,
    "container_engine_t": 31,
}
SAFE_SYSCTLS = {
    "kernel.shm_rmid_forced": 0,
    "net.ipv4.ip_local_port_range": 0,
    "net.ipv4.ip_unprivileged_port_start": 0,
    "net.ipv4.ping_group_range": 0,
    "net.ipv4.tcp_syncookies": 0,
    "net.ipv4.ip_local_reserved_ports": 27,
    "net.ipv4.tcp_fin_timeout": 29,
    "net.ipv4.tcp_keepalive_intvl": 29,
    "net.ipv4.tcp_keepalive_probes": 29,
    "net.ipv4.tcp_keepalive_time": 29,
    "net.ipv4.tcp_rmem": 32,
    "net.ipv4.tcp_wmem": 32,
}
SECCOMP_FIELDS_SINCE = 19


def added_capabilities(scope: OwnedContext, allowed: frozenset[str]) -> Violations:
    capabilities = scope.context.capabilities
    if capabilities and (beyond := set(capabilities.add or ()) - allowed):
        yield forbidden(scope, "capabilities.add", tuple(sorted(beyond)))


def unconfined_seccomp(pod: Pod) -> Violations:
    for scope in pod.scopes:
        if (profile := scope.context.seccomp_profile) and profile.type not in CONFINED:
            yield forbidden(scope, "seccompProfile.type", profile.type or "")


def _app_armor(pod: Pod, version: int) -> Violations:
    for scope in pod.scopes:
        if (profile := scope.context.app_armor_profile) and profile.type not in CONFINED:
            yield forbidden(scope, "appArmorProfile.type", profile.type or "")
    for key, value in sorted(pod.annotations.items()):
        if key.startswith(APP_ARMOR_ANNOTATION) and value and not _is_confining(value):
            yield Violation(f"metadata.annotations[{key}]", value)


def _capabilities(pod: Pod, version: int) -> Violations:
    for scope in pod.containers:
        yield from added_capabilities(scope, DEFAULT_CAPABILITIES)


def _host_namespaces(pod: Pod, version: int) -> Violations:
    spec = pod.spec
    shared = {"hostNetwork": spec.host_network, "hostPID": spec.host_pid, "hostIPC": spec.host_ipc}
    return (Violation(f"spec.{field}", "true") for field, is_on in shared.items() if is_on)


def _host_paths(pod: Pod, version: int) -> Violations:
    for index, volume in enumerate(pod.spec.volumes or ()):
        if volume.get("hostPath") is not None:
            path = dig(volume, "hostPath", "path") or ""
            yield Violation(f"spec.volumes[{index}].hostPath", str(path))


def _host_ports(pod: Pod, version: int) -> Violations:
    for path, _, container in pod.containers:
        for index, port in enumerate((container and container.ports) or ()):
            if port.host_port:
                yield Violation(
                    f"spec.{path}ports[{index}].hostPort", str(port.host_port), container
                )


def _probe_hosts(pod: Pod, version: int) -> Violations:
    for path, _, container in pod.containers:
        if container is None:
            continue
        hooks = container.lifecycle
        handlers = {
            "livenessProbe": container.liveness_probe,
            "readinessProbe": container.readiness_probe,
            "startupProbe": container.startup_probe,
            "lifecycle.postStart": hooks and hooks.post_start,
            "lifecycle.preStop": hooks and hooks.pre_stop,
        }
        for field, handler in handlers.items():
            for address in (handler.http_get, handler.tcp_socket) if handler else ():
                if address and address.host:
                    yield Violation(f"spec.{path}{field}", address.host, container)


def _privileged(pod: Pod, version: int) -> Violations:
    for scope in pod.containers:
        if scope.context.privileged:
            yield forbidden(scope, "privileged", "true")


def _proc_mount(pod: Pod, version: int) -> Violations:
    for scope in pod.containers:
        mount = scope.context.proc_mount
        if mount is not None and mount != "Default":
            yield forbidden(scope, "procMount", mount)


def _selinux(pod: Pod, version: int) -> Violations:
    for scope in pod.scopes:
        if options := scope.context.se_linux_options:
            if options.type and SELINUX_TYPES.get(options.type, version + 1) > version:
                yield forbidden(scope, "seLinuxOptions.type", options.type)
            if options.user:
                yield forbidden(scope, "seLinuxOptions.user", options.user)
            if options.role:
                yield forbidden(scope, "seLinuxOptions.role", options.role)


def _seccomp(pod: Pod, version: int) -> Violations:
    if version >= SECCOMP_FIELDS_SINCE:
        yield from unconfined_seccomp(pod)
        return
    keys = ["seccomp.security.alpha.kubernetes.io/pod"]
    keys += (
        f"container.seccomp.security.alpha.kubernetes.io/{scope.container.name}"
        for scope in pod.containers
        if scope.container
    )
    for key in filter(pod.annotations.__contains__, keys):
        value = pod.annotations[key] or ""
        if value != "docker/default" and not _is_confining(value):
            yield Violation(f"metadata.annotations[{key}]", value)


def _sysctls(pod: Pod, version: int) -> Violations:
    for index, sysctl in enumerate(pod.context.sysctls or ()):
        name = sysctl.name or ""
        if SAFE_SYSCTLS.get(name, version + 1) > version:
            yield Violation(f"spec.securityContext.sysctls[{index}].name", name)


def _host_process(pod: Pod, version: int) -> Violations:
    for scope in pod.scopes:
        if (options := scope.context.windows_options) and options.host_process:
            yield forbidden(scope, "windowsOptions.hostProcess", "true")


def _is_confining(annotation: str) -> bool:
    return annotation == "runtime/default" or annotation.startswith("localhost/")


APP_ARMOR = Check("appArmorProfile", "AppArmor", "forbidden AppArmor profile", _app_armor)
# Kyverno has no control name for this one, so nothing can exclude it, and it lists no fields.
PROBE_HOSTS = Check(
    "hostProbesAndHostLifecycle",
    "",
    "probe or lifecycle host",
    _probe_hosts,
    names_images=False,
)
BASELINE = (
    APP_ARMOR,
    PROBE_HOSTS,
    Check("capabilities_baseline", "Capabilities", "non-default capabilities", _capabilities),
    Check("hostNamespaces", "Host Namespaces", "host namespaces", _host_namespaces),
    Check("hostPathVolumes", "HostPath Volumes", "hostPath volumes", _host_paths),
    Check("hostPorts", "Host Ports", "hostPort", _host_ports, names_images=False),
    Check("privileged", "Privileged Containers", "privileged", _privileged),
    Check("procMount", "/proc Mount Type", "procMount", _proc_mount),
    Check("seLinuxOptions", "SELinux", "seLinuxOptions", _selinux, names_images=False),
    Check("seccompProfile_baseline", "Seccomp", "seccompProfile", _seccomp),
    Check("sysctls", "Sysctls", "forbidden sysctls", _sysctls),
    Check("windowsHostProcess", "HostProcess", "hostProcess", _host_process),
)
