import pytest

from backscan.apirules.preflight import Foresight, foresee
from tests.support.network_policies import network_policy
from tests.support.samples import resource


def allowing(**port):
    return network_policy({"ingress": [{"ports": [port]}]})


def to_block(cidr, **metadata):
    return network_policy({"egress": [{"to": [{"ipBlock": {"cidr": cidr}}]}]}, **metadata)


def web(api_version="apps/v1", kind="Deployment", **fields):
    return resource(api_version, kind, "web", **fields)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(allowing(port=80), allowing(port=443), id="valid"),
        pytest.param(allowing(port=0), allowing(port=80), id="repairs-a-value"),
        pytest.param(network_policy({"podSelector": []}), allowing(port=80), id="repairs-a-type"),
        pytest.param(web(), web(spec={"replicas": "x"}), id="other-kinds-are-not-judged"),
        pytest.param(web(), web(status={}), id="empty-status"),
    ],
)
def test_nothing_is_foreseen(before, after):
    assert foresee(before, after) == Foresight("", "", ())


@pytest.mark.parametrize(
    ("after", "refusal"),
    [
        (allowing(port=80, endPort=70), "spec.ingress[0].ports[0].endPort: Invalid value"),
        (allowing(port=[80]), "spec.ingress[0].ports[0].port: must be a 32-bit integer or"),
        (network_policy(name="other"), 'metadata.name: Invalid value: "other": field is immutable'),
    ],
)
def test_a_network_policy_that_would_be_refused(after, refusal):
    assert foresee(allowing(port=80), after).refusal.startswith(refusal)


def test_only_new_warnings_are_given():
    sloppy = to_block("10.0.0.1/8")
    (warning,) = foresee(to_block("10.0.0.0/8"), sloppy).warnings
    assert warning.startswith("spec.egress[0].to[0].ipBlock.cidr: CIDR value")
    assert foresee(sloppy, to_block("10.0.0.1/8", labels={"team": "red"})).warnings == ()


def test_a_status_edit_is_dropped_unless_it_goes_through_the_subresource():
    before, after = web(status={"replicas": 1}), web(status={"replicas": 2})
    assert "target Deployment/status" in foresee(before, after).dropped
    assert foresee(before, after, ["status"]) == Foresight()


def test_a_custom_kind_may_have_no_status_subresource():
    before = web("example.com/v1", "Shop")
    assert "unless" in foresee(before, before | {"status": {"open": True}}).dropped


def test_a_network_policy_has_no_status_to_edit():
    before = network_policy()
    after = before | {"status": {"conditions": [{"type": "Accepted"}]}}
    assert foresee(before, after) == Foresight(dropped="status: a NetworkPolicy has no status")
    assert "no status subresource" in foresee(before, after, ["status"]).refusal
