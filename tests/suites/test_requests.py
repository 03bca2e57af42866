"""What a suite supplies reaches the rules."""

import pytest

from backscan.policies.admission import current_request
from tests.support.suites import HAS_TEAM, cel, classic, deny_if, expect, outcomes, pod, thing

OPERATIONS = [expect("pass", operation=each) for each in ("CREATE", "UPDATE", "DELETE")]
CALL = [{"name": "count", "apiCall": {"urlPath": "/api/v1/pods", "jmesPath": "length(items)"}}]


def matching(**block):
    return {"any": [{"resources": {"kinds": ["Pod"]} | block.pop("resources", {})} | block]}


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (classic(validate=HAS_TEAM), "fail fail nothing"),
        (classic(validate=HAS_TEAM | {"failureAction": "Enforce"}), "fail skip nothing"),
        (classic(validate=deny_if("{{ request.operation }}", "DELETE")), "pass pass fail"),
        (classic(validate=deny_if("{{ request.oldObject.kind || '' }}", "Pod")), "pass fail fail"),
        (
            classic(match=matching(resources={"operations": ["UPDATE"]}), validate={"deny": {}}),
            "nothing fail nothing",
        ),
        (
            classic(validate={"cel": {"expressions": [{"expression": "object != null"}]}}),
            "pass pass fail",
        ),
        (cel("oldObject == null"), "pass fail fail"),
        (cel("object == null && request.operation == 'DELETE'"), "fail fail pass"),
        (cel("true", operations=["DELETE"]), "nothing nothing pass"),
    ],
)
def test_operations(run_suite, policy, expected):
    assert outcomes(run_suite([policy], [pod()], OPERATIONS)) == expected.split()
    assert current_request() is None


def test_an_old_controller_is_seen_as_its_pod(run_suite):
    deployment = thing("Deployment", "cart", spec={"template": pod()}) | {"apiVersion": "apps/v1"}
    policy = cel("oldObject.spec.containers == object.spec.containers")
    expected = [expect("pass", kind="Deployment", operation="UPDATE")]
    assert outcomes(run_suite([policy], [deployment], expected)) == ["pass"]


@pytest.mark.parametrize(
    ("block", "is_selected"),
    [
        ({"clusterRoles": ["view", "edit"]}, True),
        ({"clusterRoles": ["edit"], "roles": ["shop:other"]}, False),
        ({"subjects": [{"kind": "Group", "name": "system:*"}]}, True),
        ({"subjects": [{"kind": "ServiceAccount", "namespace": "shop", "name": "ci"}]}, True),
        ({"subjects": [{"kind": "User", "name": "ci"}]}, False),
    ],
)
def test_users_are_matched_and_excluded(run_suite, block, is_selected):
    info = {"username": "system:serviceaccount:shop:ci", "groups": ["system:authenticated"]}
    validate = deny_if("{{ serviceAccountName }}", "ci")
    result = run_suite(
        [
            classic(match=matching(**block), validate=validate),
            classic("q", exclude=block, validate=validate),
        ],
        [pod()],
        [expect("fail"), expect("fail", policy="q")],
        files={"user": [{"clusterRoles": ["edit"], "userInfo": info}]},
        userinfo="user.yaml",
    )
    assert outcomes(result) == (["fail", "nothing"] if is_selected else ["nothing", "fail"])


def test_narrower_values_win_and_replace_look_ups(run_suite):
    policies = [classic(name, context=CALL, validate=deny_if("{{ count }}", 2)) for name in "pq"]
    by_policy = [
        {"name": "p", "resources": [{"name": "till", "values": {"count": 2}}]},
        {"name": "q", "rules": [{"name": "r", "values": {"count": 2}}]},
    ]
    result = run_suite(
        policies,
        [pod(), pod("till")],
        [expect("pass", "cart", "till"), expect("pass", policy="q")],
        values={"globalValues": {"count": 1}, "policies": by_policy},
    )
    assert outcomes(result) == ["pass", "fail", "fail"]


def test_each_element_has_its_own_value(run_suite):
    loop = {"list": "request.object.spec.containers", "context": CALL} | deny_if("{{ count }}", 2)
    rules = [{"name": "r", "foreachValues": {"count": [1, 2]}}]
    values = {"policies": [{"name": "p", "rules": rules}]}
    policy = classic(validate={"foreach": [loop]})
    assert outcomes(run_suite([policy], [pod()], [expect("fail")], values=values)) == ["fail"]


def test_a_cluster_that_is_not_given_is_not_an_empty_one(run_suite):
    suite = [classic(context=CALL, validate=deny_if("{{ count }}", 1))], [pod()], [expect("pass")]
    unanswered = run_suite(*suite)
    assert outcomes(unanswered) == ["error"]
    assert "looks up count" in unanswered.notes[0]

    files = {"context": [{"kind": "Context", "spec": {"resources": [pod("till")]}}]}
    assert outcomes(run_suite(*suite, files=files, context="context.yaml")) == ["fail"]

    mocked = [{"urlPath": "/api/v1/pods", "response": {"body": {"items": [{}]}}}]
    assert outcomes(run_suite(*suite, apiCallResponses=mocked)) == ["fail"]


def test_services_global_entries_and_namespaces_are_the_suites(run_suite):
    expression = (
        "http.Get('http://127.0.0.1:9/a').ok && globalContext.Get('limits', 'most') == 4"
        " && namespaceObject.metadata.labels.tier == 'gold'"
    )
    projections = [{"name": "most", "path": "max(@)"}]
    result = run_suite(
        [cel(expression)],
        [pod()],
        [expect("pass")],
        apiCallResponses=[{"url": "http://127.0.0.1:9/a", "response": {"body": {"ok": True}}}],
        globalContextEntries=[
            {"name": "limits", "data": {"a": [2, 4]}, "fieldPath": "a", "projections": projections}
        ],
        values={"namespaceSelector": [{"name": "default", "labels": {"tier": "gold"}}]},
    )
    assert outcomes(result) == ["pass"]


def test_a_subresource_is_matched_by_its_own_rules_alone(run_suite):
    execs = {
        "subresource": {"name": "pods/exec", "kind": "PodExecOptions", "version": "v1"},
        "parentResource": {"name": "pods", "kind": "Pod", "version": "v1"},
    }
    on_exec = classic(match=matching(resources={"kinds": ["Pod/exec"]}), validate={"deny": {}})
    result = run_suite(
        [on_exec, classic("q", validate={"deny": {}})],
        [thing("PodExecOptions", "shell"), pod()],
        [expect("fail", "shell", "cart", kind="", policy=name) for name in "pq"],
        values={"subresources": [execs]},
    )
    assert outcomes(result) == ["fail", "nothing", "nothing", "fail"]


def test_a_json_payload(run_suite):
    policy = cel("object.user != 'root'", evaluation={"mode": "JSON"}, matchConstraints=None)
    result = run_suite(
        [policy],
        [],
        [expect("fail", "payload.yaml", kind="")],
        files={"payload": [{"user": "root"}]},
        jsonPayload="payload.yaml",
    )
    assert outcomes(result) == ["fail"]


def test_a_stored_object_without_a_namespace_is_given_none(run_suite):
    tier = thing("Tier", "gold") | {"apiVersion": "shop.example/v1"}
    policy = cel("resource.Get('shop.example/v1', 'tiers', '', 'gold').kind == 'Tier'")
    result = run_suite(
        [policy],
        [pod()],
        [expect("pass")],
        files={"tiers": [tier]},
        clusterResources=["tiers.yaml"],
    )
    assert outcomes(result) == ["pass"]


def test_a_context_describes_images(run_suite):
    image = {"image": "shop/app:1", "digest": "sha256:" + "a" * 64, "config": {"os": "linux"}}
    files = {"context": [{"kind": "Context", "spec": {"images": [image]}}]}
    for name, outcome in (("app", "pass"), ("proxy", "error")):
        policy = cel(f"image.GetMetadata('shop/{name}:1').config.os == 'linux'")
        result = run_suite(
            [policy], [pod()], [expect(outcome)], files=files, context="context.yaml"
        )
        assert (result.cases[0].got, result.cases[0].holds) == (outcome, outcome == "pass")
