"""A MutatingPolicy's `evaluation` settings, and the operations that it names."""

import pytest

from tests.support.mutating import labels_after, manifest, mutating, outcomes, plan, resources
from tests.support.samples import cel_conditions, deployment, pod

LABEL = "Object{metadata: Object.metadata{labels: {'seen': request.operation}}}"
MAP = manifest("ConfigMap", "shop/map")
OFF, ON = {"enabled": False}, {"enabled": True}


@pytest.mark.parametrize(
    ("operations", "existing", "seen"),
    [
        (["UPDATE"], True, "UPDATE"),
        (["CREATE", "UPDATE"], True, "CREATE"),
        (["UPDATE"], False, None),
        (["DELETE"], True, None),
    ],
)
def test_mutate_existing_runs_for_updates_too(operations, existing, seen):
    constraints = resources("configmaps")
    constraints["resourceRules"][0]["operations"] = operations
    unchanged = cel_conditions("request.operation == 'CREATE' || oldObject == object")
    policy = mutating(
        LABEL, existing=existing, matchConstraints=constraints, matchConditions=unchanged
    )
    expected = {"shop/map": {"seen": seen}} if seen else {}
    assert labels_after(plan(policy, [MAP], retrofit=True)) == expected


@pytest.mark.parametrize(("existing", "changed"), [(OFF, []), (ON, ["shop/bare"])])
def test_nothing_is_retrofitted_where_admission_is_off(existing, changed):
    policy = mutating(LABEL, on="pods", evaluation={"admission": OFF, "mutateExisting": existing})
    planned = plan(policy, [pod("bare"), deployment("web")], retrofit=True)
    assert list(labels_after(planned)) == changed


def test_workers_leave_a_policy_alone_whose_background_is_off():
    policy = mutating(LABEL, evaluation={"background": OFF, "mutateExisting": ON})
    assert plan(policy, [MAP], scheduled_only=True).changes == ()
    assert len(plan(policy, [MAP]).changes) == 1


@pytest.mark.parametrize(("server_side", "outcome"), [(True, "pass"), (False, "error")])
def test_only_server_side_apply_sets_an_atomic_field(server_side, outcome):
    evaluation = {"useServerSideApply": server_side, "mutateExisting": ON}
    selecting = "Object{spec: Object.spec{nodeSelector: {'disk': 'ssd'}}}"
    planned = plan(mutating(selecting, on="pods", evaluation=evaluation), [pod("bare")])
    assert outcomes(planned) == {"shop/bare": outcome}
