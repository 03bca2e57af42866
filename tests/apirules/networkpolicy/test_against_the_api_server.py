"""The strategy and a real API server must give the same answers, word for word."""

import json
from collections import Counter
from typing import NamedTuple

import pytest
import urllib3

from backscan.apirules.networkpolicy.strategy import NetworkPolicyStrategy
from backscan.apirules.strategy import InvalidError, create, update, update_status
from tests.support.network_policies import TIME, Generator, network_policy

STRATEGY = NetworkPolicyStrategy()


class Answer(NamedTuple):
    problems: frozenset = frozenset()
    warnings: frozenset = frozenset()
    spec: dict | None = None
    generation: int | None = None


# The server names Go types here, and only the first wrong one.
MISTYPED = Answer(frozenset(["mistyped"]))


def predict(write, *objects, strategy=STRATEGY):
    try:
        written = write(strategy, *objects)
    except InvalidError as error:
        if error.problems[0].message.startswith("must be"):
            return MISTYPED
        return Answer(frozenset(error.problems))
    warnings = frozenset(
        each.message if each.message.startswith("unknown field") else str(each)
        for each in written.warnings
    )
    policy = written.object
    return Answer(frozenset(), warnings, policy["spec"], policy["metadata"]["generation"])


@pytest.fixture
def dry_run(control_plane):
    plane = control_plane.start()
    headers = {"Authorization": f"Bearer {plane.token}", "Content-Type": "application/json"}

    def send(method, path, body):
        url = f"{plane.url}{path}?dryRun=All"
        response = http.request(method, url, body=json.dumps(body), headers=headers)
        reply = response.json()
        if response.status == 400:
            return MISTYPED
        if response.status == 422:
            causes = reply["details"]["causes"]
            return Answer(frozenset((each["field"], each["message"]) for each in causes))
        assert response.status in (200, 201), reply
        warnings = frozenset(
            json.loads(each.removeprefix("299 - ")) for each in response.headers.getlist("Warning")
        )
        return Answer(frozenset(), warnings, reply["spec"], reply["metadata"]["generation"])

    with urllib3.PoolManager(ca_certs=str(plane.authority), retries=False, timeout=60) as http:
        yield send


@pytest.fixture
def collection(namespace):
    return f"/apis/networking.k8s.io/v1/namespaces/{namespace}/networkpolicies"


def outcome(answer):
    return "refused" if answer.problems else "warned" if answer.warnings else "accepted"


def test_creates_agree(dry_run, collection):
    seen = Counter()
    for seed in range(400):
        policy = Generator(seed, fault_rate=(0, 0.03, 0.1, 0.4)[seed % 4]).policy()
        answer = dry_run("POST", collection, policy)
        assert predict(create, policy) == answer, policy
        seen[outcome(answer)] += 1
    assert min(seen[each] for each in ("refused", "warned", "accepted")) >= 20


def test_ip_blocks_agree(dry_run, collection):
    seen = Counter()
    for seed in range(300):
        block = Generator(seed, fault_rate=0.05).block()
        policy = network_policy({"egress": [{"to": [{"ipBlock": block}]}]})
        answer = dry_run("POST", collection, policy)
        assert predict(create, policy) == answer, block
        seen[outcome(answer)] += 1
    assert min(seen["refused"], seen["warned"]) >= 20


def test_updates_agree(control_plane, dry_run, collection):
    generations = Counter()
    for seed in range(80):
        name = f"policy-{seed}"
        first = Generator(seed, fault_rate=0).policy(name=name)
        if predict(create, first).problems:
            continue
        stored = create(STRATEGY, first).object
        control_plane.request("POST", collection, first)
        other = Generator(-seed - 1, fault_rate=0.05).policy(name=name)
        for sent in first, other, other | {"spec": stored["spec"]}:
            answer = dry_run("PUT", f"{collection}/{name}", sent)
            assert predict(update, stored, sent) == answer, (first, sent)
            generations[answer.generation] += 1
    assert min(generations[each] for each in (None, 1, 2)) >= 10


OWNER = {"apiVersion": "example.com/v1", "kind": "Shop", "name": "a", "uid": "1"}
CONTROLLER = OWNER | {"controller": True}


@pytest.mark.parametrize(
    "metadata",
    [
        {"name": "", "generateName": "web-"},
        {"generateName": "Web_"},
        {"annotations": {"note": "n" * 262_141}},
        {"annotations": {"note": "n" * 262_140}},
        {"finalizers": ["orphan", "foregroundDeletion"]},
        {"ownerReferences": [OWNER]},
        {"ownerReferences": [{}]},
        {"ownerReferences": [OWNER | {"apiVersion": "v1", "kind": "Event"}]},
        {"ownerReferences": [CONTROLLER, CONTROLLER | {"name": "b", "uid": "2"}]},
        {"creationTimestamp": "yesterday"},
        {"creationTimestamp": None},
        {"labels": {"version": 1}},
    ],
    ids=lambda metadata: str(metadata)[:60],
)
def test_rarer_metadata_agrees(dry_run, collection, metadata):
    policy = network_policy(**metadata)
    assert predict(create, policy) == dry_run("POST", collection, policy)


@pytest.mark.parametrize("deleted", [False, True])
@pytest.mark.parametrize(
    "metadata",
    [{"finalizers": ["example.com/b", "example.com/a"]}, {"deletionTimestamp": TIME}],
    ids=["finalizer", "deletion"],
)
def test_changes_around_deletion_agree(control_plane, dry_run, collection, metadata, deleted):
    control_plane.request("POST", collection, network_policy(finalizers=["example.com/hold"]))
    if deleted:
        control_plane.request("DELETE", f"{collection}/web")
    stored = control_plane.request("GET", f"{collection}/web")
    sent = network_policy(**metadata)
    assert predict(update, stored, sent) == dry_run("PUT", f"{collection}/web", sent)


def test_conditions_are_validated_like_a_disruption_budgets(control_plane, dry_run, namespace):
    """No supported server has a NetworkPolicy status, but this kind has the same conditions."""
    budgets = f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets"
    budget = control_plane.request("POST", budgets, {"metadata": {"name": "web"}})
    gated = NetworkPolicyStrategy(status_gate=True)
    stored = create(gated, network_policy()).object
    seen = Counter()
    for seed in range(100):
        status = {"status": {"conditions": Generator(seed, fault_rate=0.2).conditions()}}
        answer = dry_run("PUT", f"{budgets}/web/status", budget | status)
        predicted = predict(update_status, stored, stored | status, strategy=gated)
        assert predicted.problems == answer.problems, status
        seen[outcome(answer)] += 1
    assert min(seen["refused"], seen["accepted"]) >= 20
