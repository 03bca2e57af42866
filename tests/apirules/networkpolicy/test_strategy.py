from copy import deepcopy

import pytest
import yaml

from backscan.apirules.networkpolicy.strategy import NetworkPolicyStrategy, is_network_policy
from backscan.apirules.strategy import InvalidError, create, update, update_status
from tests.support.network_policies import TIME, Generator, network_policy

GATE_OFF = NetworkPolicyStrategy()
GATE_ON = NetworkPolicyStrategy(status_gate=True)
ACCEPTED = {
    "type": "Accepted",
    "status": "True",
    "reason": "Applied",
    "message": "",
    "lastTransitionTime": TIME,
}


def policy(spec="{}"):
    return network_policy(yaml.safe_load(spec))


def with_conditions(resource, *conditions):
    return resource | {"status": {"conditions": list(conditions)}}


def refused_fields(write, *arguments):
    with pytest.raises(InvalidError) as refusal:
        write(*arguments)
    return [problem.field for problem in refusal.value.problems]


def test_defaults_are_filled_in_and_empty_lists_vanish():
    written = create(GATE_OFF, policy("{ingress: [], egress: [{ports: [{port: 53.0}], to: []}]}"))
    assert written.object["spec"] == {
        "podSelector": {},
        "egress": [{"ports": [{"port": 53, "protocol": "TCP"}]}],
        "policyTypes": ["Ingress", "Egress"],
    }


def test_every_mistyped_field_is_named():
    sent = policy("{podSelector: {matchLabels: {v: 1}}, ingress: {}, egress: [{ports: [80]}]}")
    assert refused_fields(create, GATE_OFF, sent) == [
        "spec.podSelector.matchLabels.v",
        "spec.ingress",
        "spec.egress[0].ports[0]",
    ]


def test_a_bad_namespace_and_a_removed_version_are_refused():
    sent = network_policy(namespace="My_Shop") | {"apiVersion": "extensions/v1beta1"}
    assert refused_fields(create, GATE_OFF, sent) == ["apiVersion", "metadata.namespace"]


def test_no_write_changes_its_arguments():
    for seed in range(30):
        sent = Generator(seed, fault_rate=0).policy()
        untouched = deepcopy(sent)
        GATE_OFF.stored_form(GATE_OFF.with_defaults(sent))
        assert sent == untouched


def test_a_selector_value_from_an_old_server_stays_editable():
    old = "{podSelector: {matchExpressions: [{key: app, operator: In, values: ['a b']}]}}"
    clean = create(GATE_OFF, policy()).object
    stored = clean | {"spec": GATE_OFF.with_defaults(policy(old))["spec"]}
    assert not update(GATE_OFF, stored, policy(old)).changed
    assert refused_fields(update, GATE_OFF, clean, policy(old)) == [
        "spec.podSelector.matchExpressions[0].values[0]"
    ]


@pytest.mark.parametrize(("strategy", "warned"), [(GATE_OFF, ["status"]), (GATE_ON, [])])
def test_a_create_clears_the_status(strategy, warned):
    written = create(strategy, with_conditions(policy(), ACCEPTED))
    assert "status" not in written.object
    assert [warning.field for warning in written.warnings] == warned


@pytest.mark.parametrize("strategy", [GATE_OFF, GATE_ON])
def test_an_update_keeps_the_stored_status(strategy):
    stored = with_conditions(create(strategy, policy()).object, ACCEPTED)
    sent = with_conditions(policy("{egress: [{}]}"), ACCEPTED | {"status": "False"})
    written = update(strategy, stored, sent).object
    assert (written["status"], written["metadata"]["generation"]) == (stored["status"], 2)


@pytest.mark.parametrize(
    ("strategy", "stored", "sent", "kept"),
    [
        pytest.param(GATE_OFF, [], [ACCEPTED], [], id="off-drops-new"),
        pytest.param(GATE_OFF, [ACCEPTED], [{"type": "?"}], [ACCEPTED], id="off-keeps-stored"),
        pytest.param(GATE_OFF, [ACCEPTED], [], [], id="off-clears"),
        pytest.param(GATE_ON, [], [ACCEPTED], [ACCEPTED], id="on-takes-new"),
        pytest.param(GATE_ON, [ACCEPTED], [], [], id="on-clears"),
    ],
)
def test_a_status_update_follows_the_gate_and_leaves_the_spec(strategy, stored, sent, kept):
    before = with_conditions(create(strategy, policy()).object, *stored)
    written = update_status(strategy, before, with_conditions(policy("{egress: [{}]}"), *sent))
    assert written.object.get("status", {}).get("conditions", []) == kept
    assert written.object["spec"] == before["spec"]
    assert written.object["metadata"]["generation"] == 1


def test_conditions_are_validated_with_the_gate_on():
    stored = create(GATE_ON, policy()).object
    sent = with_conditions(stored, ACCEPTED, ACCEPTED | {"status": "Yes"})
    assert refused_fields(update_status, GATE_ON, stored, sent) == [
        "status.conditions[1].type",
        "status.conditions[1].status",
    ]


@pytest.mark.parametrize(
    ("api_version", "expected"),
    [
        ("networking.k8s.io/v1", True),
        ("networking.k8s.io", True),
        ("extensions/v1beta1", True),
        (None, True),
        ("projectcalico.org/v3", False),
    ],
)
def test_other_projects_network_policies_are_left_alone(api_version, expected):
    assert is_network_policy({"apiVersion": api_version, "kind": "NetworkPolicy"}) is expected
