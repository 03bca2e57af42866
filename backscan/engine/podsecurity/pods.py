"""The parts of a Pod that the standards restrict, with their types checked."""

from typing import Any, NamedTuple, TypeVar

import msgspec

from backscan.engine.pod_templates import TEMPLATE_PATHS, is_namesake
from backscan.errors import EvaluationError
from backscan.objects import Json, dig, group_of

_PLACES = {"Pod": (), **TEMPLATE_PATHS}


class _Part(msgspec.Struct, rename="camel"):
    pass


_Shape = TypeVar("_Shape", bound=_Part)


class Named(_Part):
    name: str | None = None


class Profile(_Part):
    type: str | None = None


class SELinux(Profile):
    user: str | None = None
    role: str | None = None


class WindowsOptions(_Part):
    host_process: bool | None = None


class Capabilities(_Part):
    add: list[str] | None = None
    drop: list[str] | None = None


class SecurityContext(_Part):
    """Of a Pod or of a container; each control knows which of the two may set its field."""

    allow_privilege_escalation: bool | None = None
    app_armor_profile: Profile | None = None
    capabilities: Capabilities | None = None
    privileged: bool | None = None
    proc_mount: str | None = None
    run_as_non_root: bool | None = None
    run_as_user: int | None = None
    se_linux_options: SELinux | None = None
    seccomp_profile: Profile | None = None
    sysctls: list[Named] | None = None
    windows_options: WindowsOptions | None = None


class Port(_Part):
    host_port: int | None = None


class Address(_Part):
    host: str | None = None


class Handler(_Part):
    http_get: Address | None = None
    tcp_socket: Address | None = None


class Lifecycle(_Part):
    post_start: Handler | None = None
    pre_stop: Handler | None = None


class Container(Named):
    image: str | None = None
    security_context: SecurityContext | None = None
    ports: list[Port] | None = None
    liveness_probe: Handler | None = None
    readiness_probe: Handler | None = None
    startup_probe: Handler | None = None
    lifecycle: Lifecycle | None = None


class Spec(_Part):
    host_network: bool | None = None
    host_pid: bool | None = msgspec.field(default=None, name="hostPID")
    host_ipc: bool | None = msgspec.field(default=None, name="hostIPC")
    os: Named | None = None
    security_context: SecurityContext | None = None
    volumes: list[Json] | None = None
    init_containers: list[Container] | None = None
    containers: list[Container] | None = None
    ephemeral_containers: list[Container] | None = None


class _Metadata(_Part):
    annotations: dict[str, str | None] | None = None


NO_CONTEXT = SecurityContext()


class OwnedContext(NamedTuple):
    """A security context and whose it is. `path` starts below the Pod's `spec`."""

    path: str
    context: SecurityContext
    container: Container | None = None


class Pod(NamedTuple):
    spec: Spec
    annotations: dict[str, str | None]
    containers: list[OwnedContext]

    @property
    def context(self) -> SecurityContext:
        return self.spec.security_context or NO_CONTEXT

    @property
    def scopes(self) -> list[OwnedContext]:
        return [OwnedContext("", self.context), *self.containers]


def pod_prefix(kind: str) -> str:
    """What goes before a Pod's own path in an object of that kind."""
    return "".join(f"{step}." for step in _PLACES[kind])


def pod_of(resource: Json) -> Pod:
    kind = resource["kind"]
    if kind not in _PLACES:
        raise EvaluationError(f"podSecurity applies to Pods and their controllers, not to {kind}")
    place = _PLACES[kind]
    if (
        is_namesake(group_of(resource), kind)
        and dig(resource, *place, "spec", "containers") is None
    ):
        raise EvaluationError(
            f"this {kind} is not Kubernetes' own, and has no {pod_prefix(kind)}spec.containers"
        )
    spec = _read(resource, (*place, "spec"), Spec)
    groups = {
        "initContainers": spec.init_containers,
        "containers": spec.containers,
        "ephemeralContainers": spec.ephemeral_containers,
    }
    containers = [
        OwnedContext(f"{group}[{index}].", container.security_context or NO_CONTEXT, container)
        for group, members in groups.items()
        for index, container in enumerate(members or ())
    ]
    return Pod(spec, _read(resource, (*place, "metadata"), _Metadata).annotations or {}, containers)


def _read(resource: Json, keys: tuple[str, ...], shape: type[_Shape]) -> _Shape:
    value: Any = resource
    for depth, key in enumerate(keys, 1):
        value = dig(value, key)
        if not isinstance(value, dict | None):
            raise EvaluationError(f"{'.'.join(keys[:depth])} must be a mapping")
    try:
        return msgspec.convert(value or {}, shape)
    except msgspec.ValidationError as error:
        raise EvaluationError(f"{'.'.join(keys)} is not valid: {error}") from None
