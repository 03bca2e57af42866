"""Admission-time rules, as a retrofit runs them."""

import pytest

from backscan.errors import PolicyError
from tests.support.evaluation import compiled, only_policy
from tests.support.mutating import classic, manifest, messages, outcomes, plan
from tests.support.samples import parsed

MAP = manifest("ConfigMap", "shop/map", "data: {a: x}")
POD_SPEC = "spec: {containers: [{name: a, image: 'a:1', args: [p, q]}, {name: b, image: 'b:1'}]}"
POD = manifest("Pod", "shop/web", POD_SPEC)
FORMS = {
    "foreach": parsed("[{list: '[`1`]', patchStrategicMerge: {data: {a: foreach}}}]"),
    "patchStrategicMerge": parsed("data: {a: patchStrategicMerge}"),
    "patchesJson6902": "- {op: add, path: /data/a, value: patchesJson6902}",
    "overlay": parsed("data: {a: overlay}"),
    "patches": parsed("[{op: add, path: /data/a, value: patches}]"),
}


def retrofit(resource, *rules, **spec):
    return plan(classic(*rules, kind=resource["kind"], **spec), [resource], retrofit=True)


def after(resource, *rules, **spec):
    return retrofit(resource, *rules, **spec).changes[0].after


def setting(key, value):
    return {"mutate": {"patchStrategicMerge": {"data": {key: value}}}}


@pytest.mark.parametrize("first", range(len(FORMS)), ids=FORMS)
def test_only_the_first_form_runs(first):
    forms = list(FORMS.items())[first:]
    assert after(MAP, {"mutate": dict(reversed(forms))})["data"] == {"a": forms[0][0]}


def test_a_rule_without_a_form_is_an_error_and_a_caution():
    rule = "mutate: {mutateExistingOnPolicyUpdate: true}"
    assert messages(retrofit(MAP, rule))[0].startswith("empty mutate rule")
    assert only_policy(classic(rule)).plan_rules[0].cautions[0].field == "spec.rules[0].mutate"


def test_a_rule_for_updates_only_never_runs_and_says_so():
    match = {"resources": {"kinds": ["ConfigMap"], "operations": ["UPDATE"]}}
    rule = setting("b", "x") | {"match": match}
    assert retrofit(MAP, rule).results == ()
    assert only_policy(classic(rule)).plan_rules[0].cautions[0].field == "spec.rules[0].match"


def test_admission_rules_wait_for_a_retrofit():
    planned = plan(classic(setting("b", "x")), [MAP])
    assert (planned.changes, planned.results) == ((), ())


def test_rules_chain_into_one_change():
    planned = retrofit(MAP, setting("b", "1"), setting("c", "{{ request.object.data.b }}2"))
    [change] = planned.changes
    assert change.after["data"] == {"a": "x", "b": "1", "c": "12"}
    assert [cause.rule for cause in change.causes] == ["r0", "r1"]
    assert messages(planned) == ["mutated ConfigMap/map in namespace shop"] * 2


def test_apply_rules_one_stops_after_the_first_rule_that_patches():
    rules = setting("a", "x"), setting("b", "x"), setting("c", "x")
    assert after(MAP, *rules, applyRules="One")["data"] == {"a": "x", "b": "x"}


def test_a_patch_that_changes_nothing_is_a_skip():
    assert messages(retrofit(MAP, setting("a", "x"))) == ["no patches applied"]


def test_webhook_conditions_silence_the_policy():
    webhook = parsed("matchConditions: [{name: never, expression: 'false'}]")
    assert retrofit(MAP, setting("b", "x"), webhookConfiguration=webhook).results == ()


def test_images_stay_as_they_were_before_the_policy():
    move = "mutate: {patchStrategicMerge: {spec: {containers: [{name: a, image: 'z:9'}]}}}"
    read = "mutate: {patchStrategicMerge: {spec: {hostname: '{{ images.containers.a.name }}'}}}"
    assert after(POD, move, read)["spec"]["hostname"] == "a"


@pytest.mark.parametrize(
    ("order", "expected"), [(None, ["a", "b"]), ("Ascending", ["b", "a"])], ids=["usual", "given"]
)
def test_a_foreach_of_merges_runs_backwards_to_keep_the_order(order, expected):
    patch = parsed("spec: {volumes: [{name: '{{ element.name }}'}]}")
    loop = {"list": "request.object.spec.containers", "order": order, "patchStrategicMerge": patch}
    volumes = after(POD, {"mutate": {"foreach": [loop]}})["spec"]["volumes"]
    assert [each["name"] for each in volumes] == expected


def test_nested_loops_have_their_own_elements_context_and_preconditions():
    rule = """
    mutate:
      foreach:
      - list: request.object.spec.containers
        preconditions: {all: [{key: '{{ element.name }}', operator: Equals, value: a}]}
        foreach:
        - list: element.args
          context: [{name: loud, variable: {jmesPath: to_upper(element1)}}]
          patchesJson6902: |-
            - op: replace
              path: /spec/containers/{{ elementIndex0 }}/args/{{ elementIndex1 }}
              value: {{ element0.name }}-{{ loud }}
    """
    assert after(POD, rule)["spec"]["containers"][0]["args"] == ["a-P", "a-Q"]


def test_an_error_in_a_later_entry_discards_the_whole_rule():
    broken = {"list": "request.object.missing", "patchStrategicMerge": {"data": {"b": "x"}}}
    planned = retrofit(MAP, {"mutate": {"foreach": [*FORMS["foreach"], broken]}})
    assert planned.changes == ()
    assert messages(planned)[0].startswith("failed to evaluate list request.object.missing")


@pytest.mark.parametrize(
    ("mutate", "reaches_controllers"),
    [
        ("patchStrategicMerge: {spec: {hostname: h}}", True),
        ("overlay: {spec: {hostname: h}}", True),
        ("patches: [{op: add, path: /spec/hostname, value: h}]", False),
    ],
)
def test_pod_rules_reach_templates_unless_they_have_paths(mutate, reaches_controllers):
    deployment = manifest("Deployment", "shop/web", {"spec": {"template": parsed(POD_SPEC)}})
    planned = plan(classic({"mutate": parsed(mutate)}, kind="Pod"), [deployment], retrofit=True)
    paths = [each["path"] for change in planned.changes for each in change.patch]
    assert paths == ["/spec/template/spec/hostname"] * reaches_controllers


@pytest.mark.parametrize(
    "mutate",
    [
        "patchStrategicMerge: {metadata: {name: other}}",
        "patchStrategicMerge: {metadata: {namespace: other}}",
        "patchStrategicMerge: {metadata: {uid: other}}",
        "patchStrategicMerge: {kind: Secret}",
        "patchStrategicMerge: {$patch: delete}",
        "patches: [{op: remove, path: /metadata}]",
        "patches: [{op: replace, path: '', value: 1}]",
    ],
)
def test_a_patch_cannot_change_which_object_it_is(mutate):
    planned = retrofit(MAP, {"mutate": parsed(mutate)})
    assert (planned.changes, outcomes(planned)) == ((), {"shop/map": "error"})


@pytest.mark.parametrize(
    ("mutate", "field"),
    [
        ("patchStrategicMerg: {}", "patchStrategicMerg"),
        ("patchStrategicMerge: [a]", "patchStrategicMerge"),
        ("patchStrategicMerge: {a: '{{ ] }}'}", "patchStrategicMerge.a"),
        ("patchesJson6902: '- {op: add, path: a, value: 1}'", "patchesJson6902"),
        ("patchesJson6902: '- {'", "patchesJson6902"),
        ("foreach: [{list: a, order: Up}]", "foreach[0].order"),
        ("targets: [{name: a}]", "targets[0].kind"),
        ("targets: [{kind: Pod, selector: {app: a}}]", "targets[0].selector.app"),
    ],
)
def test_bad_structure_is_refused_with_its_field(mutate, field):
    with pytest.raises(PolicyError) as refusal:
        compiled(classic({"mutate": parsed(mutate)}))
    assert refusal.value.field == f"spec.rules[0].mutate.{field}"


@pytest.mark.parametrize(("patch", "outcome"), [({"data": {"a": "z"}}, "pass"), (["a"], "error")])
def test_a_variable_can_be_the_whole_merge(patch, outcome):
    context = [{"name": "patch", "variable": {"value": patch}}]
    planned = retrofit(MAP, {"context": context, "mutate": {"patchStrategicMerge": "{{ patch }}"}})
    assert outcomes(planned) == {"shop/map": outcome}
    assert [each.after["data"] for each in planned.changes] == [{"a": "z"}] * (outcome == "pass")


def test_a_rule_is_not_retrofitted_where_admission_is_off():
    assert retrofit(MAP, setting("b", "x"), admission=False).results == ()
    [rule] = only_policy(classic(setting("b", "x"), admission=False)).plan_rules
    assert rule.cautions[0].field == "spec.admission"


def test_apply_rules_one_stops_at_a_rule_that_cannot_be_decided():
    rules = setting("b", "{{ request.object.missing }}"), setting("c", "x")
    planned = retrofit(MAP, *rules, applyRules="One")
    assert (planned.changes, outcomes(planned)) == ((), {"shop/map": "error"})


@pytest.mark.parametrize(("value", "outcome"), [("x", "pass"), ("z", "skip")])
def test_cel_preconditions_gate_a_patch(value, outcome):
    gate = {"celPreconditions": [{"name": "a", "expression": f"object.data.a == '{value}'"}]}
    assert outcomes(retrofit(MAP, setting("b", "x") | gate)) == {"shop/map": outcome}


@pytest.mark.usefixtures("capped")
def test_nested_loops_past_the_limit_patch_nothing():
    body = {"patchStrategicMerge": {"metadata": {"labels": {"seen": "yes"}}}}
    for _ in range(2):
        body = {"foreach": [{"list": "request.object.numbers"} | body]}
    target = manifest("ConfigMap", "shop/long") | {"numbers": list(range(100_001))}
    planned = plan(classic({"mutate": body}), [target], retrofit=True)
    assert not planned.changes
    assert "nested foreach loops go through more than 100,000" in messages(planned)[0]
