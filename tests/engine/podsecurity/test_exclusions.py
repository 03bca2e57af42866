import pytest

from backscan.results import Outcome
from tests.support.pod_security import container, failed_checks, judge, pod

PRIVILEGED = "privileged: true"
UNCONFINED = "seccompProfile: {type: Unconfined}"
PROXY_MAY_BE_PRIVILEGED = "- {controlName: Privileged Containers, images: [shop/proxy*]}"
NET_CAPABILITIES = """
- controlName: Capabilities
  images: ["*"]
  restrictedField: spec.containers[*].securityContext.capabilities.add
  values: [NET_*]
"""
LOG_VOLUMES = """
- controlName: HostPath Volumes
  restrictedField: spec.volumes[*].hostPath
  values: [/var/log*]
"""


def adding(*capabilities):
    return container(context=f"capabilities: {{add: [{', '.join(capabilities)}]}}")


def mounting(*paths):
    return pod(volumes=[{"hostPath": {"path": path}} for path in paths])


@pytest.mark.parametrize(
    ("exclude", "excused", "not_excused"),
    [
        pytest.param(
            PROXY_MAY_BE_PRIVILEGED,
            pod(container(), container("proxy", context=PRIVILEGED)),
            pod(container(context=PRIVILEGED), container("proxy", context=PRIVILEGED)),
            id="by-image",
        ),
        pytest.param(
            "- controlName: Seccomp",
            pod(context=UNCONFINED),
            pod(container(context=UNCONFINED)),
            id="no-images-means-the-pod",
        ),
        pytest.param(
            "- {controlName: Seccomp, images: ['*']}",
            pod(container(context=UNCONFINED)),
            pod(context=UNCONFINED),
            id="images-mean-containers",
        ),
        pytest.param(
            NET_CAPABILITIES,
            pod(adding("NET_RAW", "NET_ADMIN")),
            pod(adding("NET_RAW", "SYS_ADMIN")),
            id="every-value-must-fit",
        ),
        pytest.param(
            NET_CAPABILITIES,
            pod(adding("NET_RAW")),
            pod(initContainers=[adding("NET_RAW")]),
            id="by-field",
        ),
        pytest.param(
            LOG_VOLUMES,
            mounting("/var/log", "/var/log/pods"),
            mounting("/etc", "/var/log"),
            id="by-value",
        ),
        pytest.param(
            LOG_VOLUMES * 2,
            mounting("/var/log"),
            mounting("/var/log", "/etc"),
            id="repeating-excuses-no-more",
        ),
    ],
)
def test_an_exclusion_excuses_only_what_it_names(exclude, excused, not_excused):
    assert judge(excused, "baseline").outcome is Outcome.FAIL
    assert judge(excused, "baseline", exclude=exclude).outcome is Outcome.PASS
    assert judge(not_excused, "baseline", exclude=exclude).outcome is Outcome.FAIL


def test_one_control_covers_its_checks_at_both_levels():
    assert judge(pod(context=UNCONFINED), exclude="- controlName: Seccomp").outcome is Outcome.PASS


@pytest.mark.parametrize("names", ["a", "ab"])
@pytest.mark.parametrize(("of_pod", "expected"), [("null", Outcome.FAIL), ("false", Outcome.PASS)])
def test_an_exclusion_without_images_excuses_only_what_the_pod_sets(names, of_pod, expected):
    resource = pod(*map(container, names), context=f"runAsNonRoot: {of_pod}")
    assert judge(resource, exclude="- controlName: Running as Non-root").outcome is expected


def test_a_failure_names_the_value_that_is_not_excused():
    message = judge(mounting("/etc", "/var/log"), "baseline", exclude=LOG_VOLUMES).message
    assert "/etc" in message
    assert "/var/log" not in message


def test_waivers_that_cover_what_is_left_skip_the_rule():
    resource = pod(container("proxy", context=PRIVILEGED), hostPID=True)
    verdict = judge(
        resource, exclude="- controlName: Host Namespaces", waive=PROXY_MAY_BE_PRIVILEGED
    )
    assert verdict.outcome is Outcome.SKIP


def test_a_failure_names_only_what_is_not_waived():
    resource = pod(container("proxy", context=PRIVILEGED), hostPID=True)
    verdict = judge(resource, waive=PROXY_MAY_BE_PRIVILEGED)
    assert failed_checks(verdict) == "hostNamespaces"
    assert "privileged" not in verdict.message


def test_a_waiver_that_is_not_needed_leaves_a_pass():
    assert judge(pod(), waive=PROXY_MAY_BE_PRIVILEGED).outcome is Outcome.PASS
