from datetime import UTC, datetime, timedelta

import pytest

from backscan import api
from backscan.objects import Ref
from backscan.reports.exceptions import exceptions_for
from backscan.results import Outcome, Report, Verdict
from tests.support import classic_policies
from tests.support.cel_policies import native_policy, validating_policy
from tests.support.evaluation import compiled, only_policy, scan
from tests.support.samples import pod, resource

EXPIRY = datetime(2130, 1, 31, 12, 30, tzinfo=UTC)
IS_OWNED = "'owner' in object.metadata.?labels.orValue({})"
EVERYTHING = {"resourceRules": []}


OWNER_RULE = {"validate": {"pattern": {"metadata": {"labels": {"owner": "?*"}}}}}


POLICIES = {
    "ClusterPolicy": classic_policies.policy(OWNER_RULE, kinds=["*"]),
    "Policy": classic_policies.policy(OWNER_RULE, kinds=["*"], metadata={"namespace": "shop"}),
    "ValidatingPolicy": validating_policy(IS_OWNED, matchConstraints=EVERYTHING),
    "Namespaced": validating_policy(IS_OWNED, namespace="shop", matchConstraints=EVERYTHING),
    "native": native_policy(IS_OWNED, matchConstraints=EVERYTHING),
}
ROLES = "rbac.authorization.k8s.io/v1"
TODAY = [
    pod("cart"),
    pod("owned", owner="ann"),
    resource("v1", "Service", "cart", "shop"),
    resource("v1", "Node", "n1"),
    resource(ROLES, "Role", "view:*", "shop"),
    resource(ROLES, "Role", 'odd "\\ 🛒', "shop"),
]
TOMORROW = [
    pod("cart-2"),
    pod("cart", "lab"),
    resource("v1", "ConfigMap", "cart", "shop"),
    resource("serving.example.com/v1", "Service", "cart", "shop"),
    resource("v1", "Node", "n2"),
    resource(ROLES, "Role", "view:all", "shop"),
]


def generated(document, objects):
    policy = only_policy(document)
    reports = [
        Report(
            Ref(*each["resource"].values()),
            "",
            ((policy.info, Verdict(each["rule"], Outcome(each["result"]), "")),),
        )
        for each in scan(document, *objects)
    ]
    return exceptions_for(reports, [policy], EXPIRY, {})


def verdicts(found):
    return {Ref(*each["resource"].values()): each["result"] for each in found}


@pytest.mark.parametrize("policy", POLICIES.values(), ids=POLICIES)
def test_they_waive_todays_failures_and_nothing_else(policy):
    failing = {ref for ref, outcome in verdicts(scan(policy, *TODAY)).items() if outcome == "fail"}
    before = verdicts(scan(policy, *TODAY, *TOMORROW))
    after = verdicts(scan([policy, *generated(policy, TODAY)], *TODAY, *TOMORROW))
    assert len(failing) >= 4
    assert after == before | dict.fromkeys(failing, "skip")


@pytest.mark.parametrize(
    ("kind", "api_version"),
    [("ClusterPolicy", "kyverno.io/v2"), ("ValidatingPolicy", "policies.kyverno.io/v1")],
)
@pytest.mark.parametrize(("seconds", "outcome"), [(-1, "skip"), (0, "fail")])
def test_they_are_of_the_policys_group_and_expire(kind, api_version, seconds, outcome):
    (exception,) = generated(POLICIES[kind], [pod()])
    later = compiled(POLICIES[kind], exception, now=EXPIRY + timedelta(seconds=seconds))
    assert exception["apiVersion"] == api_version
    assert [each["result"] for each in api.scan(api.Policies(later), [pod()])] == [outcome]


def test_many_long_names_stay_within_the_size_of_an_expression():
    policy = POLICIES["ValidatingPolicy"]
    pods = [pod(str(number).rjust(253, "x")) for number in range(450)]
    assert set(verdicts(scan([policy, *generated(policy, pods)], *pods)).values()) == {"skip"}


def test_an_error_is_not_waived():
    assert generated(validating_policy("object.missing == 1"), [pod()]) == []
