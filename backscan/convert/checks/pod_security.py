"""`validate.podSecurity`: one validation for each control, with its exclusions written in."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

from backscan.convert.declined import DeclinedError
from backscan.convert.expressions.field_types import Sort
from backscan.convert.expressions.syntax import (
    FALSE,
    TRUE,
    Cel,
    all_of,
    among,
    any_of,
    for_all,
    function,
    literal,
    negated,
)
from backscan.convert.expressions.texts import fits_any
from backscan.convert.expressions.values import Value, every, member, or_empty, some, tested, whole
from backscan.engine.pod_templates import CONTAINER_LISTS
from backscan.engine.podsecurity import baseline, restricted
from backscan.engine.podsecurity.exclusions import Exclusion
from backscan.engine.podsecurity.rule import PodSecurity
from backscan.values.wildcards import wildcard_match

_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_HOOKS = ("lifecycle.postStart", "lifecycle.preStop")
# Whether all of a violation's values fit these patterns.
_Covered = Callable[[Sequence[str]], Cel]


class Waiver(NamedTuple):
    exclusion: Exclusion
    # An exception's waiver counts only for the objects that the exception matches.
    applies: Cel = TRUE


class _Owner(NamedTuple):
    """The Pod's spec or a container. `path` is how `restrictedField` names it."""

    value: Value
    path: str

    @property
    def is_container(self) -> bool:
        return self.path != "spec"

    def field(self, path: str) -> Value:
        return _at(self.value, path)


def _at(value: Value, path: str) -> Value:
    return reduce(member, path.split("."), value)


def _is(value: Value, allowed: Sequence[Any], if_absent: bool) -> Cel:
    return tested(value, lambda cel: among(cel, list(allowed)), if_absent)


def _spelt(value: Value) -> _Covered:
    def covered(patterns: Sequence[str]) -> Cel:
        if value.sort is Sort.TEXT:
            return tested(value, lambda cel: fits_any(cel, patterns), True)
        return tested(value, lambda cel: fits_any(function("string", cel), patterns), True)

    return covered


class Controls:
    def __init__(self, standard: PodSecurity, waivers: Sequence[Waiver], pod: Value) -> None:
        if standard.minor_version < baseline.SECCOMP_FIELDS_SINCE:
            raise DeclinedError("versions before v1.19 read seccomp from annotations")
        self._standard, self._version = standard, standard.minor_version
        self._waivers = [*map(Waiver, standard.exclusions), *waivers]
        self._annotations = _at(pod, "metadata.annotations")
        self._pod = _Owner(member(pod, "spec"), "spec")

    def checks(self) -> Iterator[tuple[Cel, str]]:
        """Each with what it forbids or asks."""
        yield from self._baseline()
        if self._standard.level != "baseline":
            yield from self._restricted()

    def _baseline(self) -> Iterator[tuple[Cel, str]]:
        hosts = ("hostNetwork", "hostPID", "hostIPC")
        unshared = (self._among("Host Namespaces", self._pod, each, [False]) for each in hosts)
        yield all_of(*unshared), "hostNetwork, hostPID and hostIPC must not be true"
        yield (
            self._setting("Privileged Containers", "privileged", [False], has_pod_form=False),
            "containers must not be privileged",
        )
        yield (
            self._containers(lambda each: self._added(each, baseline.DEFAULT_CAPABILITIES)),
            "containers may add only the default capabilities",
        )
        yield (
            every(self._pod.field("volumes"), self._no_host_path),
            "hostPath volumes are forbidden",
        )
        yield self._containers(self._no_host_port), "hostPort must be unset or 0"
        yield self._containers(_no_probe_host), "probes and lifecycle hooks must not name a host"
        yield (
            self._setting("HostProcess", "windowsOptions.hostProcess", [False]),
            "Windows HostProcess containers are forbidden",
        )
        yield (
            self._setting("AppArmor", "appArmorProfile.type", baseline.CONFINED),
            "appArmorProfile.type must be RuntimeDefault or Localhost",
        )
        yield (
            self._app_armor_annotations(),
            "AppArmor annotations must be runtime/default or localhost/*",
        )
        types = ["", *self._by_now(baseline.SELINUX_TYPES)]
        yield (
            self._setting("SELinux", "seLinuxOptions.type", types),
            "seLinuxOptions.type must be one of the container types",
        )
        for name in ("user", "role"):
            path = f"seLinuxOptions.{name}"
            yield self._setting("SELinux", path, [""]), f"{path} must be unset"
        yield (
            self._setting("/proc Mount Type", "procMount", ["Default"], has_pod_form=False),
            "procMount must be Default",
        )
        yield (
            self._setting("Seccomp", "seccompProfile.type", baseline.CONFINED),
            "seccompProfile.type must not be Unconfined",
        )
        sysctls = self._pod.field("securityContext.sysctls")
        yield every(sysctls, self._is_safe_sysctl), "only the safe sysctls may be set"

    def _restricted(self) -> Iterator[tuple[Cel, str]]:
        is_spared = _is(self._pod.field("os.name"), ["windows"], False)
        is_spared = is_spared if self._version >= restricted.WINDOWS_SPARED_SINCE else FALSE
        volumes = every(self._pod.field("volumes"), self._has_allowed_type)
        yield volumes, f"volumes must be one of {', '.join(restricted.ALLOWED_VOLUMES)}"
        yield self._runs_as_non_root(), "runAsNonRoot must be true"
        yield self._everywhere(self._is_not_root), "runAsUser must not be 0"
        for test, message in (
            (self._containers(self._cannot_escalate), "allowPrivilegeEscalation must be false"),
            (self._containers(self._drops_all), "containers must drop ALL capabilities"),
            (
                self._containers(lambda each: self._added(each, restricted.ALLOWED_CAPABILITIES)),
                "containers may add only NET_BIND_SERVICE",
            ),
            (self._has_seccomp(), "the Pod or every container must set seccompProfile"),
        ):
            yield any_of(is_spared, test), message

    def _by_now(self, since: dict[str, int]) -> list[str]:
        return [name for name, version in since.items() if version <= self._version]

    def _containers(self, test: Callable[[_Owner], Cel]) -> Cel:
        def in_list(name: str) -> Cel:
            return every(self._pod.field(name), lambda each: test(_Owner(each, f"spec.{name}[*]")))

        return all_of(*map(in_list, CONTAINER_LISTS))

    def _everywhere(self, test: Callable[[_Owner], Cel]) -> Cel:
        return all_of(test(self._pod), self._containers(test))

    def _excused(self, control: str, owner: _Owner, path: str, covered: _Covered) -> Cel:
        def excuses(waiver: Waiver) -> Cel:
            each = waiver.exclusion
            is_about_it = each.control == control and each.field in ("", f"{owner.path}.{path}")
            if not is_about_it or bool(each.images) != owner.is_container:
                return FALSE
            image = whole(replace(owner.field("image"), otherwise=""))
            return all_of(
                waiver.applies,
                fits_any(image, each.images) if each.images else TRUE,
                covered(each.values) if each.values else TRUE,
            )

        return any_of(*map(excuses, self._waivers))

    def _among(self, control: str, owner: _Owner, path: str, allowed: Sequence[Any]) -> Cel:
        value = owner.field(path)
        covered = _always("true") if value.sort is Sort.FLAG else _spelt(value)
        return any_of(_is(value, allowed, True), self._excused(control, owner, path, covered))

    def _setting(
        self, control: str, name: str, allowed: Sequence[Any], *, has_pod_form: bool = True
    ) -> Cel:
        over = self._everywhere if has_pod_form else self._containers
        return over(lambda each: self._among(control, each, f"securityContext.{name}", allowed))

    def _added(self, owner: _Owner, allowed: frozenset[str]) -> Cel:
        path = "securityContext.capabilities.add"

        def within(patterns: Sequence[str]) -> Cel:
            listed = [*sorted(allowed), *patterns]
            return every(owner.field(path), lambda each: fits_any(each.cel, listed))

        return any_of(within(()), self._excused("Capabilities", owner, path, within))

    def _no_host_path(self, volume: Value) -> Cel:
        covered = _spelt(_at(volume, "hostPath.path"))
        excused = self._excused("HostPath Volumes", self._pod, "volumes[*].hostPath", covered)
        return any_of(negated(member(volume, "hostPath").present), excused)

    def _no_host_port(self, owner: _Owner) -> Cel:
        def test(port: Value) -> Cel:
            number = member(port, "hostPort")
            excused = self._excused("Host Ports", owner, "ports[*].hostPort", _spelt(number))
            return any_of(_is(number, [0], True), excused)

        return every(owner.field("ports"), test)

    def _app_armor_annotations(self) -> Cel:
        waivers = [each for each in self._waivers if each.exclusion.control == "AppArmor"]
        if any(each.exclusion.field.startswith("metadata") for each in waivers):
            raise DeclinedError("an exclusion's restrictedField names an AppArmor annotation")

        def test(key: Cel) -> Cel:
            value = Value(self._annotations.cel.select(key), self._annotations.type.element)
            return any_of(
                negated(key.call("startsWith", literal(baseline.APP_ARMOR_ANNOTATION))),
                fits_any(value.cel, ["", "runtime/default", "localhost/*"]),
                self._excused("AppArmor", self._pod, "", _spelt(value)),
            )

        return for_all(or_empty(self._annotations), "key", test, is_list=False)

    def _is_safe_sysctl(self, sysctl: Value) -> Cel:
        name, path = member(sysctl, "name"), "securityContext.sysctls[*].name"
        excused = self._excused("Sysctls", self._pod, path, _spelt(name))
        return any_of(_is(name, self._by_now(baseline.SAFE_SYSCTLS), False), excused)

    def _has_allowed_type(self, volume: Value) -> Cel:
        def excused(source: str) -> Cel:
            return self._excused("Volume Types", self._pod, f"volumes[*].{source}", lambda _: TRUE)

        whatever_it_is = excused("")
        named = [each for each in restricted.FORBIDDEN_VOLUMES if excused(each) != whatever_it_is]
        return any_of(
            *(member(volume, each).present for each in restricted.ALLOWED_VOLUMES),
            *(all_of(member(volume, each).present, excused(each)) for each in named),
            whatever_it_is,
        )

    def _runs_as_non_root(self) -> Cel:
        control, path = "Running as Non-root", "securityContext.runAsNonRoot"
        of_pod = self._pod.field(path)
        # A container that leaves it unset has the Pod's value, which may be excused.
        inherited = self._excused(control, self._pod, "", _always("false"))

        def is_not_false(owner: _Owner) -> Cel:
            excused = self._excused(control, owner, path, _always("false"))
            return any_of(_is(owner.field(path), [True], True), excused)

        def is_set(owner: _Owner) -> Cel:
            excused = self._excused(control, owner, path, lambda _: TRUE)
            return any_of(owner.field(path).present, excused)

        return all_of(
            self._everywhere(is_not_false),
            any_of(
                _is(of_pod, [True], False),
                all_of(of_pod.present, inherited),
                self._containers(is_set),
            ),
        )

    def _is_not_root(self, owner: _Owner) -> Cel:
        path = "securityContext.runAsUser"
        excused = self._excused("Running as Non-root user", owner, path, _always("0"))
        return any_of(negated(_is(owner.field(path), [0], False)), excused)

    def _cannot_escalate(self, owner: _Owner) -> Cel:
        path = "securityContext.allowPrivilegeEscalation"
        value = owner.field(path)

        def covered(patterns: Sequence[str]) -> Cel:
            return any_of(
                negated(owner.field("securityContext").present),
                all_of(value.present, _always("true")(patterns)),
                all_of(negated(value.present), _always("nil")(patterns)),
            )

        excused = self._excused("Privilege Escalation", owner, path, covered)
        return any_of(_is(value, [False], False), excused)

    def _drops_all(self, owner: _Owner) -> Cel:
        path = "securityContext.capabilities.drop"
        dropped = owner.field(path)

        def covered(patterns: Sequence[str]) -> Cel:
            return every(dropped, lambda each: fits_any(each.cel, patterns))

        excused = self._excused("Capabilities", owner, path, covered)
        return any_of(some(dropped, lambda each: among(each.cel, ["ALL"])), excused)

    def _has_seccomp(self) -> Cel:
        profile, path = "securityContext.seccompProfile", "securityContext.seccompProfile.type"

        def is_set(owner: _Owner) -> Cel:
            excused = self._excused("Seccomp", owner, path, lambda _: TRUE)
            return any_of(owner.field(profile).present, excused)

        # Kyverno misses no profile once one is unconfined, even if that one is excused.
        confined = self._containers(lambda each: _is(each.field(path), baseline.CONFINED, True))
        has_waivers = any(each.exclusion.control == "Seccomp" for each in self._waivers)
        return any_of(
            self._pod.field(profile).present,
            self._containers(is_set),
            negated(confined) if has_waivers else FALSE,
        )


def _always(text: str) -> _Covered:
    return lambda patterns: literal(any(wildcard_match(each, text) for each in patterns))


def _no_probe_host(owner: _Owner) -> Cel:
    probes = ", ".join(
        f"?{optional.text}"
        for path in (*_PROBES, *_HOOKS)
        if (optional := owner.field(path).optional)
    )

    def test(probe: Cel) -> Cel:
        hosts = (_at(Value(probe), f"{each}.host") for each in ("httpGet", "tcpSocket"))
        return all_of(*(_is(host, [""], True) for host in hosts))

    return for_all(Cel(f"[{probes}]"), "handler", test)
