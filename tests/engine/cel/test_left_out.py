from datetime import UTC, datetime

import pytest

from backscan import api
from backscan.compiler.policy_set import PolicySet
from backscan.files.documents import Document
from tests.support import classic_policies
from tests.support.cel_policies import binding, cel_exception, native_policy, validating_policy
from tests.support.samples import pod, resource_rule

OFF = {"background": {"enabled": False}}
UPDATES = {"resourceRules": [resource_rule("pods", operations=["UPDATE", "DELETE"])]}
EXEC = {"resourceRules": [resource_rule("pods/exec")]}
IMAGES = {"kind": "ImageValidatingPolicy"}
BY_KMS = [{"name": "a", "cosign": {"key": {"kms": "awskms:///release"}}}]


def policy_of(*documents, all_rules):
    (policy,) = PolicySet.compile(map(Document, documents), all_rules=all_rules).policies.values()
    return policy


@pytest.mark.parametrize("all_rules", [False, True])
@pytest.mark.parametrize(
    ("documents", "reason"),
    [
        ([validating_policy(matchConstraints=UPDATES)], "other than CREATE"),
        ([validating_policy(matchConstraints=EXEC)], "subresources"),
        ([validating_policy(evaluation={"mode": "JSON"})], "JSON"),
        ([validating_policy(evaluation=OFF | {"admission": {"enabled": False}})], "both"),
        ([validating_policy("has(request.userInfo.uid)", evaluation=OFF)], "request.userInfo"),
        ([validating_policy("authorizer.path('/').allowed()", evaluation=OFF)], "authorizer"),
        ([native_policy(matchConstraints=UPDATES)], "other than CREATE"),
        ([native_policy(), binding("b", matchResources=UPDATES)], "its bindings"),
        ([native_policy(paramKind={"apiVersion": "v1", "kind": "ConfigMap"})], "no binding"),
    ],
)
def test_what_no_scan_runs_is_named_and_is_no_gap(documents, reason, all_rules):
    validation = policy_of(*documents, all_rules=all_rules).validation
    (left_out,) = validation.left_out
    assert reason in left_out.reason
    assert not left_out.is_unsupported
    assert validation.kinds == ()


def test_all_rules_runs_an_admission_only_policy_under_another_digest():
    usual, widened = (
        policy_of(validating_policy(evaluation=OFF), all_rules=each) for each in (False, True)
    )
    assert (len(usual.validation.left_out), usual.validation.kinds) == (1, ())
    assert (widened.validation.left_out, widened.validation.kinds[0].text) == ((), "v1/pods")
    assert usual.digest != widened.digest


def test_all_rules_outlasts_an_exception():
    documents = validating_policy(evaluation=OFF), cel_exception("e", expiresAt="2001-01-01T00:00Z")
    then = datetime(2000, 1, 1, tzinfo=UTC)
    compiled = PolicySet.compile(map(Document, documents), all_rules=True, now=then)
    assert compiled.current() is not compiled
    assert [each.validation.left_out for each in compiled.current().policies.values()] == [()]


@pytest.mark.parametrize(
    ("evaluation", "all_rules", "is_gap"),
    [({}, False, True), (OFF, False, False), (OFF, True, True)],
)
def test_a_kms_key_is_a_gap_only_where_a_scan_should_run_it(evaluation, all_rules, is_gap):
    document = validating_policy(evaluation=evaluation, attestors=BY_KMS) | IMAGES
    assert policy_of(document, all_rules=all_rules).validation.left_out[0].is_unsupported is is_gap


def test_all_rules_reaches_classic_policies():
    document = classic_policies.policy("validate: {deny: {}}")
    document["spec"]["background"] = False
    assert policy_of(document, all_rules=False).validation.kinds == ()
    assert policy_of(document, all_rules=True).validation.kinds[0].text == "Pod"


def test_an_admission_only_policy_sees_no_old_object_as_on_admission():
    document = validating_policy("oldObject == null", evaluation=OFF)
    policies = api.Policies(PolicySet.compile([Document(document)], all_rules=True))
    assert [each["result"] for each in api.scan(policies, [pod()])] == ["pass"]
