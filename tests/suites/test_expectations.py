"""An expectation holds only if a rule met it."""

import pytest

from backscan.results import Outcome
from tests.support.suites import HAS_TEAM, cel, classic, deny_if, expect, holding, pod, thing

ADD_TEAM = {"patchStrategicMerge": {"metadata": {"labels": {"+(team)": "shop"}}}}


@pytest.mark.parametrize(
    ("rule", "outcome"),
    [
        ({"validate": deny_if("a", "b")}, "pass"),
        ({"validate": HAS_TEAM}, "fail"),
        ({"validate": deny_if("{{ missing }}", "b")}, "error"),
        ({"validate": HAS_TEAM, "preconditions": deny_if("a", "b")["deny"]["conditions"]}, "skip"),
        ({"validate": HAS_TEAM, "exclude": {"resources": {"names": ["cart"]}}}, "skip"),
        ({"mutate": ADD_TEAM}, "pass"),
    ],
)
def test_only_the_real_outcome_holds(run_suite, rule, outcome):
    result = run_suite([classic(**rule)], [pod()], [expect(each) for each in Outcome])
    assert [case.expected for case in result.cases if case.holds] == [outcome]


@pytest.mark.parametrize(
    ("policy", "fields", "reason"),
    [
        (classic(validate=HAS_TEAM), {"policy": "q"}, "no such policy"),
        (classic(validate=HAS_TEAM), {"rule": "s"}, "no such rule"),
        (classic(validate=HAS_TEAM), {"resources": ["till"]}, "no such resource"),
        (classic(validate=HAS_TEAM), {"resources": ["shop/cart"]}, "no such resource"),
        (classic(validate={"patern": {}}), {}, "did you mean pattern"),
        (classic(validate={"manifests": {"attestors": []}}), {}, "not supported"),
        (
            classic(verifyImages=[{"imageReferences": ["*"], "subject": "a"}]),
            {},
            "image registries",
        ),
        (cel("true", evaluation={"mode": "Envoy"}), {}, "Envoy"),
        (cel("http.Get('http://127.0.0.1:9/').ok"), {}, "never reaches the network"),
        (
            classic(
                context=[{"name": "image", "imageRegistry": {"reference": "127.0.0.1:9/cart:1"}}],
                validate=deny_if("{{ image.registry }}", "a"),
            ),
            {},
            "not supported",
        ),
    ],
)
def test_what_was_not_run_meets_no_expectation(run_suite, policy, fields, reason):
    result = run_suite([policy], [pod()], [expect(each, **fields) for each in Outcome])
    assert not any(holding(result))
    assert all(reason in case.reason for case in result.cases)


def test_validation_sees_the_patched_object_and_a_wrong_patch_shows_a_diff(run_suite):
    result = run_suite(
        [classic("check", validate=HAS_TEAM), classic(mutate=ADD_TEAM)],
        [pod()],
        [
            expect("pass", policy="check"),
            expect("pass", patchedResources="right.yaml"),
            expect("pass", patchedResources="wrong.yaml"),
            expect("fail", patchedResources="wrong.yaml"),
        ],
        files={"right": [pod(team="shop") | {"status": {}}], "wrong": [pod(team="till")]},
    )
    assert holding(result) == [True, True, False, False]
    assert "-    team: till\n+    team: shop" in result.cases[2].diff


def test_a_diff_has_no_value_of_a_secret(run_suite):
    mutate = {"patchStrategicMerge": {"metadata": {"labels": {"a": "{{ request.object.data.k }}"}}}}
    secret = thing("Secret", "cart", data={"k": "aHVudGVyMg"})
    result = run_suite(
        [classic(match={"resources": {"kinds": ["Secret"]}}, mutate=mutate)],
        [secret],
        [expect("pass", kind="Secret", patchedResources="wanted.yaml")],
        files={"wanted": [secret]},
    )
    assert "/metadata/labels" in result.cases[0].diff
    assert "aHVudGVyMg" not in repr(result)


def test_only_the_suites_resources_set_off_a_rule_with_targets(run_suite):
    labels = {"metadata": {"labels": {"by-{{ request.object.metadata.name }}": "yes"}}}
    mutate = {
        "targets": [{"apiVersion": "v1", "kind": "Pod", "name": "t*"}],
        "patchStrategicMerge": labels,
    }
    result = run_suite(
        [classic(mutate=mutate)],
        [pod()],
        [
            expect("pass", patchedResources="wanted.yaml") | {"resources": names}
            for names in (["till"], ["cart"], [])
        ],
        files={"targets": [pod("till")], "wanted": [pod("till", **{"by-cart": "yes"})]},
        targetResources=["targets.yaml"],
    )
    assert [(case.resource, case.holds) for case in result.cases] == [
        ("Pod default/till", True)
    ] * 3


def test_checks_hold_trees_against_responses(run_suite):
    checks = [
        {"assert": {"status": "fail", "(contains(message, 'labels'))": True}},
        {"match": {"resource": {"spec": {"~.containers": {"(length(name) > `2`)": True}}}}}
        | {"error": {"status": "fail"}},
        {"match": {"rule": {"name": "other"}}, "assert": {"status": "fail"}},
    ]
    result = run_suite([classic(validate=HAS_TEAM)], [pod()], [], checks=checks)
    assert holding(result) == [True, False, False]


def test_a_converted_policy_answers_for_its_rule(run_suite):
    counting = {"name": "podCount", "expression": "size(resource.List('v1', 'pods', '').items)"}
    values = {"policies": [{"name": "p", "rules": [{"name": "r", "values": {"pod_count": "3"}}]}]}
    expected = [expect("pass"), expect("fail"), expect("pass", rule="s"), expect("skip")]

    named = cel("variables.podCount == 3", source="p/r", variables=[counting])
    assert holding(run_suite([named], [pod()], expected, values=values)) == [
        True,
        False,
        False,
        True,
    ]

    inline = cel(f"{counting['expression']} == 0", source="p/r")
    result = run_suite([inline], [pod()], expected, values=values)
    assert not any(holding(result))
    assert "clusterResources" in result.cases[0].reason


def test_a_message_does_not_quote_an_old_secret(run_suite):
    validate = {"deny": {}, "message": "was {{ request.oldObject.data.k }}"}
    result = run_suite(
        [classic(match={"resources": {"kinds": ["Secret"]}}, validate=validate)],
        [thing("Secret", "cart", data={"k": "aHVudGVyMg"})],
        [expect("fail", kind="Secret", operation="UPDATE")],
    )
    assert holding(result) == [True]
    assert "aHVudGVyMg" not in repr(result)
