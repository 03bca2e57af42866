import json

import pytest

from backscan.errors import PolicyError
from backscan.results import Outcome
from tests.support.pod_security import container, failed_checks, judge, pod

APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/app"
SECCOMP = "seccomp.security.alpha.kubernetes.io/pod"


def with_context(context):
    return pod(container(context=context))


def with_sysctl(name):
    return pod(context=f"sysctls: [{{name: {name}}}]")


@pytest.mark.parametrize(
    "resource",
    [
        pod(),
        pod(hostPID=False, volumes=[{"name": "a", "emptyDir": {}, "hostPath": None}]),
        pod(container(ports=[{"hostPort": 0}], livenessProbe={"httpGet": {"port": 80}})),
        pod(annotations={APP_ARMOR: "localhost/cart"}),
        with_context("capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}"),
        with_context("{procMount: Default, runAsUser: 1000, seLinuxOptions: {type: container_t}}"),
        pod(container(context="runAsNonRoot: true"), context="runAsNonRoot: null"),
    ],
)
def test_a_hardened_pod_passes(resource):
    assert judge(resource) == ("standards", Outcome.PASS, "Validation rule 'standards' passed.", ())


@pytest.mark.parametrize(
    ("resource", "check"),
    [
        (pod(annotations={APP_ARMOR: "unconfined"}), "appArmorProfile"),
        (pod(context="appArmorProfile: {type: Unconfined}"), "appArmorProfile"),
        (with_context("capabilities: {add: [SYS_ADMIN]}"), "capabilities_baseline"),
        (pod(hostNetwork=True), "hostNamespaces"),
        (pod(hostPID=True), "hostNamespaces"),
        (pod(hostIPC=True), "hostNamespaces"),
        (pod(volumes=[{"hostPath": {}}]), "hostPathVolumes"),
        (pod(container(ports=[{"hostPort": 80}])), "hostPorts"),
        (pod(container(startupProbe={"httpGet": {"host": "a"}})), "hostProbesAndHostLifecycle"),
        (
            pod(container(lifecycle={"preStop": {"tcpSocket": {"host": "a"}}})),
            "hostProbesAndHostLifecycle",
        ),
        (pod(initContainers=[container(context="privileged: true")]), "privileged"),
        (pod(ephemeralContainers=[container(context="privileged: true")]), "privileged"),
        (with_context("procMount: Unmasked"), "procMount"),
        (with_context("seLinuxOptions: {type: spc_t}"), "seLinuxOptions"),
        (pod(context="seLinuxOptions: {user: root}"), "seLinuxOptions"),
        (pod(context="seLinuxOptions: {role: admin}"), "seLinuxOptions"),
        (with_context("seccompProfile: {type: Unconfined}"), "seccompProfile_baseline"),
        (with_sysctl("kernel.msgmax"), "sysctls"),
        (pod(context="windowsOptions: {hostProcess: true}"), "windowsHostProcess"),
    ],
)
def test_the_baseline_fails_on_each_control(resource, check):
    verdict = judge(resource, "baseline")
    assert (verdict.outcome, failed_checks(verdict)) == (Outcome.FAIL, check)


@pytest.mark.parametrize(
    ("resource", "check"),
    [
        (with_context("allowPrivilegeEscalation: null"), "allowPrivilegeEscalation"),
        (with_context("capabilities: {drop: [all]}"), "capabilities_restricted"),
        (with_context("capabilities: {drop: [ALL], add: [CHOWN]}"), "capabilities_restricted"),
        (pod(volumes=[{"nfs": {}}]), "restrictedVolumes"),
        (pod(volumes=[{"name": "sourceless"}]), "restrictedVolumes"),
        (with_context("runAsNonRoot: false"), "runAsNonRoot"),
        (pod(context="runAsNonRoot: null"), "runAsNonRoot"),
        (pod(context="runAsUser: 0"), "runAsUser"),
        (pod(context="seccompProfile: null"), "seccompProfile_restricted"),
    ],
)
def test_restricted_fails_on_more_than_the_baseline(resource, check):
    assert judge(resource, "baseline").outcome is Outcome.PASS
    assert failed_checks(judge(resource)) == check


@pytest.mark.parametrize(
    ("resource", "first_allowed"),
    [
        (pod(annotations={SECCOMP: "unconfined"}), 19),
        (pod({"name": "app"}, context="seccompProfile: null", os={"name": "windows"}), 25),
        (with_sysctl("net.ipv4.ip_local_reserved_ports"), 27),
        (with_sysctl("net.ipv4.tcp_keepalive_time"), 29),
        (with_context("seLinuxOptions: {type: container_engine_t}"), 31),
        (with_sysctl("net.ipv4.tcp_rmem"), 32),
    ],
)
def test_later_versions_allow_more(resource, first_allowed):
    versions = (f"v1.{first_allowed - 1}", f"v1.{first_allowed}", "latest", "")
    outcomes = [judge(resource, version=version).outcome for version in versions]
    assert outcomes == ["fail", "pass", "pass", "pass"]


def test_as_in_kyverno_neither_an_early_version_nor_privileged_drops_a_check():
    assert failed_checks(judge(pod(context="runAsUser: 0"), "privileged", "v1.19")) == "runAsUser"


def test_a_failure_has_the_message_and_properties_of_kyverno():
    verdict = judge(pod(container(context="capabilities: {add: [KILL, CHOWN]}"), hostPID=True))
    capabilities = "spec.containers[0].securityContext.capabilities"
    assert verdict.message == (
        "Validation rule 'standards' failed. It violates PodSecurity \"restricted:latest\": "
        "(Forbidden reason: unrestricted capabilities, field error list: "
        f"[{capabilities}.drop: Required value, "
        f"{capabilities}.add is forbidden, forbidden values found: [CHOWN KILL]])"
        "(Forbidden reason: host namespaces, field error list: "
        "[spec.hostPID is forbidden, forbidden values found: true])"
    )
    properties = dict(verdict.properties)
    assert (properties["standard"], properties["version"]) == ("restricted", "latest")
    assert json.loads(properties["controlsJSON"]) == [
        {
            "ID": "capabilities_restricted",
            "Name": "Capabilities",
            "Images": ["docker.io/shop/app:1"],
        },
        {"ID": "hostNamespaces", "Name": "Host Namespaces", "Images": None},
    ]


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        ("Deployment", "spec.template.spec"),
        ("ReplicationController", "spec.template.spec"),
        ("CronJob", "spec.jobTemplate.spec.template.spec"),
    ],
)
def test_a_controller_is_judged_by_its_template(kind, path):
    body = pod(hostIPC=True)["spec"]
    for key in reversed(path.split(".")):
        body = {key: body}
    assert f"[{path}.hostIPC is forbidden" in judge({"kind": kind} | body).message


@pytest.mark.parametrize(
    ("resource", "problem"),
    [
        (with_context("privileged: 'true'"), "containers[0].securityContext.privileged"),
        (with_context("runAsUser: false"), "runAsUser"),
        (pod(containers={"name": "app"}), "containers"),
        (
            {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": "text"}},
            "spec.template must be a mapping",
        ),
        ({"apiVersion": "tasks.example/v1", "kind": "Job", "spec": {}}, "not Kubernetes' own"),
        ({"kind": "Service"}, "not to Service"),
    ],
)
def test_what_cannot_be_read_as_a_pod_is_an_error(resource, problem):
    verdict = judge(resource, "baseline")
    assert verdict.outcome is Outcome.ERROR
    assert problem in verdict.message


@pytest.mark.parametrize(
    ("settings", "field"),
    [
        ({"level": "strict"}, "level"),
        ({"version": "1.29"}, "version"),
        ({"exclude": "[controlName: Ports]"}, "exclude[0].controlName"),
        ({"exclude": "[{controlName: Seccomp, image: [a]}]"}, "exclude[0].image"),
    ],
)
def test_bad_settings_are_refused_by_field(settings, field):
    with pytest.raises(PolicyError) as raised:
        judge(pod(), **settings)
    assert raised.value.field == field
