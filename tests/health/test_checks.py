import pytest
import yaml

from backscan.cluster.catalog import ResourceType
from backscan.errors import PolicyError
from backscan.files.documents import Document
from backscan.health.checks import HealthChecks
from backscan.health.entries import is_health_document
from backscan.health.status import HealthStatus

DATABASE = {"apiVersion": "store.example.com/v1", "kind": "Database"}
PHASES = DATABASE | {
    "inProgress": "status.?resizing.orValue(false)",
    "failed": "status.phase == 'Down'",
    "current": "status.phase in ['Up', 'Down']",
}


def checks(*entries):
    return HealthChecks.compile([Document(list(entries))])


def database(fields="{}", **metadata):
    return DATABASE | {"metadata": {"name": "orders"} | metadata} | yaml.safe_load(fields)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        pytest.param("status: {phase: Up}", HealthStatus.CURRENT, id="current"),
        pytest.param("status: {phase: Down}", HealthStatus.FAILED, id="failed-before-current"),
        pytest.param(
            "status: {resizing: true}", HealthStatus.IN_PROGRESS, id="later-ones-do-not-run"
        ),
        pytest.param("status: {phase: New}", HealthStatus.IN_PROGRESS, id="none-true"),
        pytest.param(
            "status: {phase: Up, observedGeneration: 1}", HealthStatus.IN_PROGRESS, id="stale"
        ),
        pytest.param(
            "status: {phase: Up, observedGeneration: x}", HealthStatus.CURRENT, id="hashed"
        ),
        pytest.param("spec: {}", HealthStatus.UNKNOWN, id="error"),
        pytest.param("status: {phase: Up, resizing: 0}", HealthStatus.UNKNOWN, id="not-a-boolean"),
    ],
)
def test_the_first_true_expression_decides(fields, expected):
    assert checks(PHASES).assess(database(fields, generation=2)).status is expected


def test_expressions_replace_the_standard_rules():
    deleted = database("status: {phase: Up}", deletionTimestamp="2030-01-01T00:00:00Z")
    assert checks(PHASES).assess(deleted).status is HealthStatus.CURRENT
    assert HealthChecks().assess(deleted).status is HealthStatus.TERMINATING


@pytest.mark.parametrize("order", [1, -1])
def test_a_kinds_entry_beats_its_groups_at_any_version(order):
    group = {"apiVersion": "store.example.com/v9", "current": "false"}
    compiled = checks(*[group, DATABASE | {"current": "true"}][::order])
    assert (
        compiled.assess(database("apiVersion: store.example.com/v2")).status is HealthStatus.CURRENT
    )
    assert compiled.assess(database("kind: Queue")).status is HealthStatus.IN_PROGRESS
    assert compiled.covers(ResourceType("store.example.com", "v1", "Queue", "queues", True))
    assert not compiled.covers(ResourceType("example.com", "v1", "Database", "databases", True))


@pytest.mark.parametrize(
    ("second", "complaint"),
    [
        (PHASES | {"apiVersion": "store.example.com/v2"}, r"\[1\]: is a duplicate of"),
        ({"apiVersion": "v1", "failed": "true"}, r"\[1\]\.current: is required"),
        ({"apiVersion": "v1", "current": "(a"}, r"\[1\]\.current: cannot parse"),
        ({"apiVersion": "v1", "current": True}, r"\[1\]\.current: must be a string"),
        ({"apiVersion": "v1", "current": "a", "fail": "b"}, r"\[1\]\.fail: is not a known"),
        ({"kind": "Pod", "current": "a"}, r"\[1\]\.apiVersion: is required"),
        ("Pod", r"\[1\]: must be a mapping"),
    ],
)
def test_a_bad_entry_is_refused_with_its_index(second, complaint):
    kustomization = {"kind": "Kustomization", "spec": {"healthCheckExprs": [PHASES, second]}}
    with pytest.raises(PolicyError, match=r"apps.yaml:3: spec\.healthCheckExprs" + complaint):
        HealthChecks.compile([Document(kustomization, "apps.yaml", 3)])


def test_documents_may_repeat_an_entry_but_not_disagree():
    first = Document([PHASES], "a.yaml", 1)
    assert len(HealthChecks.compile([first, Document([PHASES], "b.yaml")]).entries) == 1
    with pytest.raises(PolicyError, match=r"b\.yaml.*duplicate.*a\.yaml:1"):
        HealthChecks.compile([first, Document([PHASES | {"current": "true"}], "b.yaml")])


@pytest.mark.parametrize(
    "expression", ["data[data.token] == ''", "int(data.token) > 0", "data.token"]
)
def test_no_message_quotes_a_secret(expression):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {}, "data": {"token": "aHVzaA"}}
    health = checks({"apiVersion": "v1", "current": expression}).assess(secret)
    assert health.status is HealthStatus.UNKNOWN
    assert "aHVzaA" not in health.message


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ([PHASES], True),
        ([DATABASE], True),
        ({"healthCheckExprs": []}, True),
        ({"kind": "Kustomization", "spec": {"healthCheckExprs": [PHASES]}}, True),
        ({"kind": "Kustomization", "spec": {}}, False),
        ([{"op": "add", "path": "/a"}], False),
        ("text", False),
    ],
)
def test_health_documents_are_told_from_others(body, expected):
    assert is_health_document(body) is expected
