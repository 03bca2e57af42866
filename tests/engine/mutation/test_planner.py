from collections import Counter

import msgspec
import pytest

from backscan import api
from backscan.cluster.files.cluster import FileCluster
from backscan.engine.mutation.runner import Runner
from backscan.objects import ref_of
from tests.support.mutating import (
    classic,
    labels_after,
    manifest,
    mutating,
    outcomes,
    plan,
    planner,
    resources,
)
from tests.support.samples import parsed

NAME = "{{ request.object.metadata.name }}"
INDEX = manifest("ServiceAccount", "hub/index", labels={"log": "x"})


def labelling(labels, target="{}", **fields):
    entry = {"apiVersion": "v1", "kind": "ServiceAccount"} | parsed(target)
    patch = {"metadata": {"labels": labels}}
    return {"mutate": {"targets": [entry], "patchStrategicMerge": patch} | fields}


def maps(*names):
    return [manifest("ConfigMap", f"shop/{name}") for name in names]


def test_many_triggers_make_one_change_and_one_result():
    names = [f"t{number}" for number in range(50)]
    planned = plan(classic(labelling({NAME: "x"})), [INDEX, *maps(*names)])
    assert set(labels_after(planned)["hub/index"]) == {"log", *names}
    assert len(planned.results) == 1


def test_the_order_is_policy_rule_trigger_however_they_are_given():
    def logging(mark):
        return labelling({"log": "{{ @ }}-" + mark + NAME})

    policies = [classic(logging("z"), name="z"), classic(logging("p"), logging("q"), name="a")]
    planned = plan(policies, [*maps("2", "1"), INDEX])
    assert labels_after(planned)["hub/index"]["log"] == "x-p1-p2-q1-q2-z1-z2"


def test_triggers_that_look_alike_still_each_apply():
    planned = plan(classic(labelling({"log": "{{ @ }}x"})), [INDEX, *maps("a", "b", "c")])
    assert labels_after(planned)["hub/index"]["log"] == "xxxx"


def test_triggers_differ_through_the_context_that_the_patch_reads():
    context = [
        {"name": "own", "configMap": {"name": NAME, "namespace": "shop"}},
        {"name": "key", "variable": {"jmesPath": "own.metadata.name"}},
    ]
    rule = labelling({"{{ key }}": "x"}) | {"context": context}
    planned = plan(classic(rule), [INDEX, *maps("log", "b")])
    assert labels_after(planned)["hub/index"] == {"log": "x", "b": "x"}


def test_one_triggers_error_outweighs_the_others_but_does_not_stop_them():
    good = manifest("ConfigMap", "shop/z", "data: {tier: gold}")
    rule = labelling({"tier": "{{ request.object.data.tier }}"})
    planned = plan(classic(rule), [INDEX, *maps("a"), good])
    assert outcomes(planned) == {"hub/index": "error"}
    assert labels_after(planned)["hub/index"]["tier"] == "gold"


def test_rules_that_cancel_out_make_no_change():
    policy = classic(labelling({"log": "other"}), labelling({"log": "x"}))
    assert plan(policy, [INDEX, *maps("a")]).changes == ()


def test_a_namespace_narrows_targets_and_not_triggers():
    rules = labelling({"a": "b"}), labelling({"a": "b"}, "kind: Namespace")
    others = manifest("ServiceAccount", "shop/other"), manifest("Namespace", "hub")
    planned = plan(classic(*rules), [INDEX, *others, *maps("a")], namespace="hub")
    assert (list(labels_after(planned)), outcomes(planned)) == (
        ["hub/index"],
        {"hub/index": "pass"},
    )


@pytest.mark.parametrize(
    ("on_policy", "on_rule", "runs"),
    [(None, None, False), (True, None, True), (True, False, False), (False, True, True)],
)
def test_the_scheduler_runs_only_rules_that_ask_for_it(on_policy, on_rule, runs):
    rule = labelling({"a": "b"}, mutateExistingOnPolicyUpdate=on_rule)
    policy = classic(rule, mutateExistingOnPolicyUpdate=on_policy, background=False)
    assert bool(plan(policy, [INDEX, *maps("a")], scheduled_only=True).changes) is runs
    assert plan(policy, [INDEX, *maps("a")]).changes


@pytest.mark.parametrize(
    ("rules", "settles"),
    [
        pytest.param([labelling({"a": "b"})], True, id="constant"),
        pytest.param([labelling({"log": "{{ @ }}x"})], False, id="appends"),
        pytest.param([labelling({"at": "{{ time_now_utc() }}"})], False, id="time-stamp"),
        pytest.param([labelling({"+(at)": "{{ time_now_utc() }}"})], True, id="first-time-stamp"),
        pytest.param(
            [
                labelling({"at": "{{ now }}"})
                | {"context": [{"name": "now", "variable": {"jmesPath": "time_now_utc()"}}]}
            ],
            False,
            id="time-in-context",
        ),
        pytest.param(
            [labelling({"c": "d"}, "selector: {matchLabels: {a: b}}"), labelling({"a": "b"})],
            False,
            id="wakes-an-earlier-rule",
        ),
    ],
)
def test_knows_whether_a_second_pass_would_change_it_again(rules, settles):
    assert plan(classic(*rules), [INDEX, *maps("a")]).changes[0].settles is settles


def test_replan_works_from_the_object_as_it_is_now():
    rule = labelling(
        {"copy": "{{ target.metadata.labels.log }}"}, "selector: {matchLabels: {log: x}}"
    )
    planning, ref = planner(classic(rule), [INDEX, *maps("a")]), ref_of(INDEX)
    [change] = planning.plan().changes
    assert planning.replan(ref, INDEX) == change
    assert planning.replan(ref, change.after) is None
    assert (
        planning.replan(ref, manifest("ServiceAccount", "hub/index", labels={"log": "z"})) is None
    )


def test_replan_sees_a_target_that_is_its_own_trigger_as_it_is_now():
    rule = labelling(
        {"tier": "{{ request.object.data.tier }}"}, {"kind": "ConfigMap", "name": NAME}
    )
    old, new = (
        manifest("ConfigMap", "shop/a", {"data": {"tier": tier}}) for tier in ("tin", "gold")
    )
    change = planner(classic(rule), [old]).replan(ref_of(new), new)
    assert change.after["metadata"]["labels"] == {"tier": "gold"}


def test_the_public_interface_leaves_its_objects_alone(tmp_path):
    (tmp_path / "policy.json").write_bytes(msgspec.json.encode(classic(labelling({"a": "b"}))))
    planned = api.plan(api.load_policies(tmp_path), [INDEX, *maps("a")])
    assert planned["changes"][0]["patch"] == parsed(
        "[{op: add, path: /metadata/labels/a, value: b}]"
    )
    assert INDEX["metadata"]["labels"] == {"log": "x"}


LABEL = 'Object{metadata: Object.metadata{labels: {"a": "b"}}}'
LISTED = {"expression": 'resource.List("v1", "serviceaccounts", object.metadata.namespace)'}
WORKLOADS = {
    "by-name": classic(labelling({"a": NAME}, {"namespace": "shop", "name": NAME})),
    "by-label": classic(labelling({"a": NAME}, {"selector": {"matchLabels": {"app": NAME}}})),
    "all-alike": classic(labelling({"a": "{{ request.namespace }}"})),
    "listed-kinds": mutating(LABEL, targetMatchConstraints=resources("serviceaccounts")),
    "expression": mutating(LABEL, targetMatchConstraints=LISTED),
}


@pytest.mark.parametrize("policy", WORKLOADS.values(), ids=WORKLOADS)
def test_work_grows_with_triggers_plus_targets(policy, monkeypatch):
    calls = Counter()

    def count(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: calls.update([name]) or real(*a, **k))

    count(Runner, "guarded")
    count(FileCluster, "objects")
    count(FileCluster, "get")
    names = [f"n{number}" for number in range(100)]
    accounts = [manifest("ServiceAccount", f"shop/{name}", labels={"app": name}) for name in names]
    assert len(plan(policy, maps(*names) + accounts).changes) == 100
    assert calls["guarded"] <= 1_000
    assert calls["objects"] + calls["get"] <= 3
