from datetime import datetime

import pytest

from backscan.cluster.catalog import ResourceType
from backscan.engine.cel.exceptions import Exceptions
from backscan.errors import EvaluationError, PolicyError
from backscan.objects import ref_of
from backscan.policies.compiled import Subject
from backscan.policies.ttl import TTL_LABEL
from tests.support.cel_policies import (
    answer,
    cel_exception,
    native_policy,
    outcomes,
    validating_policy,
)
from tests.support.evaluation import compiled, scan
from tests.support.samples import pod, resource

PRIORITY = "polex.kyverno.io/priority"


def test_an_exception_skips_what_it_matches_and_says_whether_that_would_fail():
    policy = validating_policy("object.metadata.name == 'good'")
    exception = cel_exception("lab", "object.metadata.namespace == 'lab'")
    found = scan([policy, exception], pod("bad", "lab"), pod("good", "lab"), pod("other"))
    assert [(each["result"], each.get("properties")) for each in found] == [
        ("skip", {"exceptions": "lab", "wouldFail": "true"}),
        ("skip", {"exceptions": "lab", "wouldFail": "false"}),
        ("fail", None),
    ]
    assert found[0]["message"] == "rule is skipped due to policy exception: ops/lab"


def test_a_namespace_that_is_one_choice_of_several_does_not_confine_the_exception():
    exception = cel_exception("wide", "object.metadata.namespace == 'lab' || object.kind == 'Pod'")
    assert answer(validating_policy(), exception)[0] == "skip"


@pytest.mark.parametrize(
    ("priority", "outcome"), [("7", "pass"), ("5", "skip"), ("1", "skip"), ("high", "skip")]
)
def test_the_highest_priority_and_then_the_first_chooses_the_result(priority, outcome):
    first = cel_exception("a", labels={PRIORITY: "5"})
    second = cel_exception("b", labels={PRIORITY: priority}, reportResult="pass")
    found, message = answer(validating_policy(), first, second)
    assert found == outcome
    assert message.endswith("ops/a, ops/b")


@pytest.mark.parametrize(
    ("field", "name"), [("images", "allowedImages"), ("allowedValues", "allowedValues")]
)
def test_allowances_add_up_and_the_policy_still_runs(field, name):
    policy = validating_policy(f"object.metadata.name in exceptions.{name}")
    exceptions = [cel_exception(each, **{field: [each]}) for each in "ab"]
    exceptions.append(cel_exception("c", "false", **{field: ["c"]}))
    expected = {"a": "pass", "b": "pass", "c": "fail"}
    assert outcomes([policy, *exceptions], map(pod, "abc")) == expected


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_whole_waiver_beats_a_partial_one(names):
    whole, partial = cel_exception(names[0]), cel_exception(names[1], images=["cart:1"])
    message = f"rule is skipped due to policy exception: ops/{names[0]}"
    assert answer(validating_policy(), whole, partial) == ("skip", message)


def test_an_exception_that_hides_an_error_is_still_needed():
    (result,) = scan([validating_policy("object.missing == 1"), cel_exception("all")], pod())
    assert result["properties"]["wouldFail"] == "true"


def test_a_broken_condition_never_clears_a_write():
    exceptions = Exceptions([cel_exception("broken", "object.missing == 1")], ignore_failures=True)
    subject = Subject(pod(), ref_of(pod()), ResourceType("", "v1", "Pod", "pods", True), None)
    with pytest.raises(EvaluationError, match="no such key: missing"):
        exceptions.waiver_of_write(subject, reads_allowances=False)


@pytest.mark.parametrize(
    ("ttl", "expires_at", "end"),
    [
        ("30d", None, "2024-01-31T00:00:00"),
        ("1w1.5d90m", None, "2024-01-09T13:30:00"),
        ("2024-03-01T120000Z", None, "2024-03-01T12:00:00"),
        ("2d", "2030-01-01T00:00:00Z", "2024-01-03T00:00:00"),
        ("9999999d", "2030-01-01T00:00:00Z", "2030-01-01T00:00:00"),
        ("2months", "2030-01-01T00:00:00Z", "2030-01-01T00:00:00"),
    ],
)
def test_an_exception_ends_at_its_ttl_or_its_expiry_whichever_is_first(ttl, expires_at, end):
    exception = cel_exception("brief", labels={TTL_LABEL: ttl}, expiresAt=expires_at)
    created = "2024-01-01T00:00:00Z"
    exception["metadata"]["creationTimestamp"] = created
    policies = compiled(validating_policy(), exception, now=datetime.fromisoformat(created))
    assert policies.next_expiry == datetime.fromisoformat(end + "Z")


@pytest.mark.parametrize(("failure_policy", "outcome"), [("Fail", "error"), ("Ignore", "fail")])
def test_a_broken_condition_waives_nothing(failure_policy, outcome):
    exception = cel_exception("broken", "object.missing == 1")
    assert answer(validating_policy(failurePolicy=failure_policy), exception)[0] == outcome


@pytest.mark.parametrize(
    "fields",
    [{"expiresAt": "2001-01-01T00:00:00Z"}, {"evaluationMode": "JSON"}, {"kind": "MutatingPolicy"}],
)
def test_exceptions_that_do_not_apply(fields):
    assert answer(validating_policy(), cel_exception("idle", **fields))[0] == "fail"


def test_an_exception_sees_a_controller_as_it_is():
    deployment = resource("apps/v1", "Deployment", "cart", "shop", spec={"template": {}})
    exception = cel_exception("cart", "object.metadata.name == 'cart'")
    assert answer(validating_policy(), exception, objects=[deployment])[0] == "skip"


def test_a_native_policy_takes_exceptions_too():
    exception = cel_exception("all", kind="ValidatingAdmissionPolicy", properties={"ticket": "7"})
    (result,) = scan([native_policy(), exception], pod())
    assert result["result"] == "skip"
    assert result["properties"] == {"ticket": "7", "exceptions": "all", "wouldFail": "true"}


@pytest.mark.parametrize(
    ("exception", "path"),
    [
        (cel_exception("e", matchCondition=[]), "spec.matchCondition"),
        (cel_exception("e", "1 +"), "spec.matchConditions[0].expression"),
        (cel_exception("e", reportResult="fail"), "spec.reportResult"),
        (cel_exception("e", kind=""), "spec.policyRefs[0].kind"),
    ],
)
def test_a_bad_exception_is_refused_with_its_path(exception, path):
    with pytest.raises(PolicyError) as raised:
        compiled(exception)
    assert raised.value.field == path


def test_an_exception_that_names_no_policy_loads_and_exempts_nothing():
    empty = cel_exception("unused") | {"spec": {"policyRefs": []}}
    assert answer(validating_policy(), empty)[0] == "fail"
