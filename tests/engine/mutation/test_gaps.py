"""What cannot be read costs only the policies that needed it."""

import pytest

from backscan.cluster.files.cluster import FileCluster
from backscan.errors import ClusterUnavailableError, ForbiddenError
from backscan.objects import ref_of
from tests.support.mutating import classic, labels_after, manifest, mutating, plan, planner
from tests.support.samples import cel_conditions

LABEL = "mutate: {patchStrategicMerge: {metadata: {labels: {a: b}}}}"
ASKING = """
context: [{name: pods, apiCall: {urlPath: /api/v1/pods}}]
mutate: {patchStrategicMerge: {metadata: {labels: {kind: '{{ pods.kind }}'}}}}
"""
MAPS = [manifest("ConfigMap", f"shop/map-{number}") for number in range(8)]


def failing(error):
    class Failing(FileCluster):
        asked = 0

        def read(self, path):
            self.asked += 1
            raise error

        def objects(self, resource_type, namespace=""):
            if resource_type.is_secret:
                raise error
            return super().objects(resource_type, namespace)

    return Failing.of(MAPS)


def gaps(planned):
    return {policy.name: met for policy, met in planned.gaps_by_policy.items()}


def test_an_unreadable_kind_is_a_gap_of_the_policies_that_need_it():
    policies = [classic(LABEL), classic(LABEL, kind="Secret", name="secrets")]
    planned = plan(policies, failing(ForbiddenError("forbidden")), retrofit=True)
    assert gaps(planned) == {"secrets": ("secrets: forbidden",)}
    assert planned.gaps == ("secrets: forbidden",)


@pytest.mark.parametrize("error", [ForbiddenError("no pods"), ClusterUnavailableError("no pods")])
def test_a_failed_look_up_costs_each_policy_that_made_it_and_no_other(error):
    policies = [classic(ASKING, name="first"), classic(ASKING, name="second"), classic(LABEL)]
    cluster = failing(error)
    planned = plan(policies, cluster, retrofit=True)
    assert gaps(planned) == {"first": ("no pods",), "second": ("no pods",)}
    assert list(labels_after(planned).values()) == [{"a": "b"}] * len(MAPS)
    assert all(change.settles for change in planned.changes)
    said = {(each.policy.name, each.verdict.outcome) for each in planned.results}
    assert said == {("first", "error"), ("second", "error"), ("tidy", "pass")}
    assert cluster.asked < len(MAPS)


@pytest.mark.parametrize(
    "rule",
    [
        ASKING,
        """
        context: [{name: pods, apiCall: {urlPath: /api/v1/pods}}]
        preconditions: [{key: '{{ pods.kind }}', operator: Equals, value: PodList}]
        mutate: {targets: [{apiVersion: v1, kind: ConfigMap}], patchStrategicMerge: {data: {a: b}}}
        """,
    ],
    ids=["in-place", "at-the-trigger"],
)
def test_replan_gives_no_answer_while_a_look_up_gets_none(rule):
    planning = planner(classic(rule), failing(ClusterUnavailableError("down")), retrofit=True)
    assert planning.plan().gaps == ("down",)
    with pytest.raises(ClusterUnavailableError):
        planning.replan(ref_of(MAPS[0]), MAPS[0])


def test_a_failure_policy_does_not_hide_a_forbidden_look_up():
    asking = cel_conditions("resource.List('v1', 'secrets', 'shop').items.size() > 0")
    policies = [
        mutating("Object{}", name=name, matchConditions=asking, failurePolicy="Ignore")
        for name in ("first", "second")
    ]
    planned = plan(policies, failing(ForbiddenError("no secrets")))
    assert gaps(planned) == {"first": ("no secrets",), "second": ("no secrets",)}
    assert {each.verdict.outcome for each in planned.results} == {"error"}
