from datetime import UTC, datetime

import pytest
import yaml
from hypothesis import given, settings, strategies as st

from backscan.health.checks import HealthChecks
from backscan.health.status import HealthStatus
from tests.support.samples import api_version_of

CURRENT, IN_PROGRESS, FAILED, TERMINATING, UNKNOWN = HealthStatus
KINDS = [
    *("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Pod", "Service"),
    *("PersistentVolumeClaim", "ConfigMap", "Job", "CustomResourceDefinition", "Widget"),
]
CRASHING = (
    "phase: Running, containerStatuses: [{name: web, state: {waiting: {reason: CrashLoopBackOff}}}]"
)


def conditions(*states):
    """From words such as `Ready=True` and `Established=False=Installing`."""
    names = "type", "status", "reason"
    return f"conditions: {[dict(zip(names, each.split('='), strict=False)) for each in states]}"


def resource(kind, status="", spec="", **metadata):
    return {
        "apiVersion": api_version_of(kind),
        "kind": kind,
        "metadata": {"name": "web", "namespace": "shop", "generation": 2} | metadata,
        "spec": yaml.safe_load(f"{{{spec}}}"),
        "status": yaml.safe_load(f"{{{status}}}"),
    }


def status_of(subject, **options):
    return HealthChecks().assess(subject, **options).status


READY = "replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1"
AVAILABLE = f"{READY}, {conditions('Available=True')}"
ROLLED_OUT = f"{READY}, {conditions('Available=True', 'Progressing=True=NewReplicaSetAvailable')}"
ON_EVERY_NODE = (
    "desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 2, "
    "numberAvailable: 2, numberReady: 2"
)
UNSCHEDULABLE = f"phase: Pending, {conditions('PodScheduled=False=Unschedulable')}"


@pytest.mark.parametrize(
    ("kind", "status", "spec", "expected"),
    [
        ("Widget", "", "", CURRENT),
        ("Widget", "observedGeneration: 1", "", IN_PROGRESS),
        ("Widget", "observedGeneration: '2'", "", UNKNOWN),
        ("Widget", "conditions: [{type: Ready, status: true}]", "", UNKNOWN),
        ("Widget", conditions("Ready=Unknown"), "", IN_PROGRESS),
        ("Widget", conditions("Ready=True", "Stalled=True", "Reconciling=True"), "", FAILED),
        ("Widget", conditions("Reconciling=True", "Stalled=True"), "", IN_PROGRESS),
        ("ConfigMap", conditions("Ready=False"), "", CURRENT),
        ("Deployment", AVAILABLE, "", CURRENT),
        ("Deployment", READY, "", IN_PROGRESS),
        ("Deployment", AVAILABLE, "replicas: 2", IN_PROGRESS),
        ("Deployment", AVAILABLE, "replicas: 0", IN_PROGRESS),
        ("Deployment", AVAILABLE, "progressDeadlineSeconds: 600", IN_PROGRESS),
        ("Deployment", ROLLED_OUT, "progressDeadlineSeconds: 600", CURRENT),
        ("Deployment", conditions("Progressing=False=ProgressDeadlineExceeded"), "", FAILED),
        ("StatefulSet", "", "updateStrategy: {type: OnDelete}", CURRENT),
        ("StatefulSet", READY, "", IN_PROGRESS),
        ("StatefulSet", READY, "updateStrategy: {rollingUpdate: {partition: 0}}", CURRENT),
        ("StatefulSet", f"{READY}, currentReplicas: 1", "", CURRENT),
        ("StatefulSet", f"{READY}, currentReplicas: 1, updateRevision: b", "", IN_PROGRESS),
        ("DaemonSet", f"{ON_EVERY_NODE}, observedGeneration: 2", "", CURRENT),
        ("DaemonSet", ON_EVERY_NODE, "", IN_PROGRESS),
        ("DaemonSet", "desiredNumberScheduled: 1, observedGeneration: 2", "", IN_PROGRESS),
        ("ReplicaSet", f"{READY}, fullyLabeledReplicas: 1", "", CURRENT),
        ("ReplicaSet", READY, "", IN_PROGRESS),
        ("ReplicaSet", conditions("ReplicaFailure=True"), "replicas: 0", IN_PROGRESS),
        ("Pod", "", "", IN_PROGRESS),
        ("Pod", "phase: Failed", "", FAILED),
        ("Pod", "phase: Succeeded", "", CURRENT),
        ("Pod", "phase: Lost", "", UNKNOWN),
        ("Pod", "phase: Running", "", IN_PROGRESS),
        ("Pod", CRASHING, "", FAILED),
        ("Pod", f"{CRASHING}, {conditions('Ready=True')}", "", CURRENT),
        ("Pod", "phase: Pending", "", IN_PROGRESS),
        ("Job", "", "", IN_PROGRESS),
        ("Job", "startTime: '2030-01-01T00:00:00Z'", "", IN_PROGRESS),
        ("Job", conditions("Suspended=True"), "suspend: true", CURRENT),
        ("Job", conditions("Suspended=True"), "suspend: false", IN_PROGRESS),
        ("Job", conditions("Complete=False", "Failed=True"), "", FAILED),
        ("Job", conditions("Complete=True"), "", CURRENT),
        ("Service", "", "type: LoadBalancer", IN_PROGRESS),
        ("Service", "", "type: LoadBalancer, clusterIP: 10.0.0.1", CURRENT),
        ("PersistentVolumeClaim", "phase: Pending", "", IN_PROGRESS),
        ("PersistentVolumeClaim", "phase: Bound", "", CURRENT),
        ("CustomResourceDefinition", conditions("Established=True"), "", CURRENT),
        ("CustomResourceDefinition", conditions("Established=False=Installing"), "", IN_PROGRESS),
        ("CustomResourceDefinition", conditions("Established=False"), "", FAILED),
        ("CustomResourceDefinition", conditions("NamesAccepted=False"), "", FAILED),
    ],
)
def test_status_by_kind(kind, status, spec, expected):
    assert status_of(resource(kind, status, spec)) is expected


def test_deletion_comes_before_every_other_rule():
    pod = resource("Pod", CRASHING, deletionTimestamp="2030-01-01T00:00:00Z")
    assert status_of(pod) is TERMINATING


def test_a_kinds_rules_need_its_group():
    assert status_of(resource("Deployment") | {"apiVersion": "example.com/v1"}) is CURRENT


@pytest.mark.parametrize(("created", "expected"), [("00:00:46", IN_PROGRESS), ("00:00:45", FAILED)])
def test_a_pod_has_fifteen_seconds_to_be_scheduled(monkeypatch, created, expected):
    monkeypatch.setattr("backscan.clock.now", lambda: datetime(2030, 1, 1, 0, 1, tzinfo=UTC))
    pod = resource("Pod", UNSCHEDULABLE, creationTimestamp=f"2030-01-01T{created}Z")
    assert status_of(pod) is expected


@pytest.mark.parametrize(
    ("kind", "pod_status", "app", "expected"),
    [
        ("StatefulSet", CRASHING, "web", FAILED),
        ("ReplicaSet", CRASHING, "web", FAILED),
        ("ReplicaSet", "phase: Failed, reason: Evicted", "web", IN_PROGRESS),
        ("Deployment", CRASHING, "web", IN_PROGRESS),
        ("StatefulSet", CRASHING, "other", IN_PROGRESS),
        ("StatefulSet", UNSCHEDULABLE, "web", IN_PROGRESS),
    ],
)
def test_some_controllers_fail_with_their_pods(kind, pod_status, app, expected):
    controller = resource(kind, spec="selector: {matchLabels: {app: web}}")
    pods = {"shop": [resource("Pod", pod_status, labels={"app": app})]}
    assert status_of(controller, pods_in=pods.get) is expected


KEYS = st.sampled_from(
    ["conditions", "type", "status", "phase", "replicas", "containerStatuses", "state", "selector"]
)
VALUES = st.recursive(
    st.sampled_from([None, True, 1, 1.5, "True", "Running", "Pending", "Ready", "\x00"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=200)
@given(st.sampled_from(KINDS), VALUES, VALUES)
def test_a_malformed_object_gets_a_status_and_a_storable_message(kind, spec, status):
    subject = resource(kind) | {"spec": spec, "status": status}
    health = HealthChecks().assess(subject, pods_in=lambda _namespace: [subject])
    assert health.message
    assert "\x00" not in health.message
    if not isinstance(status, dict | None):
        assert health.status is UNKNOWN
