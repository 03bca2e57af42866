"""Classic rules with `targets`."""

import pytest

from tests.support.mutating import classic, labels_after, manifest, messages, outcomes, plan
from tests.support.samples import condition, parsed

TRIGGER = manifest("ConfigMap", "shop/settings", "data: {tier: gold, app: web}")
ACCOUNTS = [
    manifest("ServiceAccount", "lab/web-1", labels={"app": "web"}),
    manifest("ServiceAccount", "shop/db-1", labels={"app": "db", "owner": "ann"}),
    manifest("ServiceAccount", "shop/web-1", labels={"app": "web"}),
]
CLUSTER = [TRIGGER, *ACCOUNTS, manifest("Namespace", "shop")]
TIER = "metadata: {labels: {tier: '{{ request.object.data.tier }}'}}"


def rule(*targets, patch=TIER, **fields):
    entries = [{"apiVersion": "v1", "kind": "ServiceAccount"} | parsed(each) for each in targets]
    return {"mutate": {"targets": entries, "patchStrategicMerge": parsed(patch)}} | fields


SELECTIONS = {
    "everything": ("{}", "lab/web-1 shop/db-1 shop/web-1"),
    "name-anywhere": ("name: web-1", "lab/web-1 shop/web-1"),
    "variable": ("namespace: '{{ request.object.metadata.namespace }}'", "shop/db-1 shop/web-1"),
    "prefix": ("{namespace: 's*', name: '{{ request.object.data.app }}-*'}", "shop/web-1"),
    "suffix": ("name: '*b-1'", "lab/web-1 shop/db-1 shop/web-1"),
    "one-character": ("name: '??-1'", "shop/db-1"),
    "labels": (
        "selector: {matchLabels: {app: '{{request.object.data.app}}'}}",
        "lab/web-1 shop/web-1",
    ),
    "in": (
        "selector: {matchExpressions: [{key: app, operator: In, values: [db, x]}]}",
        "shop/db-1",
    ),
    "not-in": (
        "selector: {matchExpressions: [{key: app, operator: NotIn, values: [web]}]}",
        "shop/db-1",
    ),
    "exists": ("selector: {matchExpressions: [{key: owner, operator: Exists}]}", "shop/db-1"),
    "exact-name-beats-selector": (
        "{namespace: shop, name: db-1, selector: {matchLabels: {app: web}}}",
        "shop/db-1",
    ),
    "cluster-scoped": ("{kind: Namespace, name: shop}", "shop"),
    "no-match-is-no-result": ("name: 'none-*'", ""),
}


@pytest.mark.parametrize(("target", "expected"), SELECTIONS.values(), ids=SELECTIONS)
def test_selects_targets_and_names_them_in_results(target, expected):
    planned = plan(classic(rule(target)), CLUSTER)
    assert list(labels_after(planned)) == expected.split()
    assert outcomes(planned) == dict.fromkeys(expected.split(), "pass")


def test_the_core_version_does_not_reach_another_groups_kind():
    lookalike = ACCOUNTS[0] | {"apiVersion": "example.com/v1"}
    assert plan(classic(rule("{}")), [TRIGGER, lookalike]).changes == ()


@pytest.mark.parametrize(
    ("broken", "problem"),
    [
        ("{namespace: shop, name: gone}", "shop/gone not found"),
        ("name: '{{ request.object.data.absent }}'", "Unknown key"),
        ("name: '{{ request.object.data.absent || `null` }}'", "its name is not a string"),
        ("name: \"{{ request.object.data.absent || '' }}\"", "its name came out empty"),
        ("selector: {matchLabels: {app: '{{ `1` }}'}}", "must be a string"),
    ],
)
def test_a_target_that_cannot_be_loaded_is_one_error_on_the_trigger(broken, problem):
    planned = plan(classic(rule(broken, "name: db-1")), CLUSTER)
    assert outcomes(planned) == {"shop/db-1": "pass", "shop/settings": "error"}
    assert problem in messages(planned)[1]


def test_each_target_has_its_own_context_and_its_own_error():
    target = "context: [{name: owner, variable: {jmesPath: target.metadata.labels.owner}}]"
    planned = plan(classic(rule(target, patch="metadata: {labels: {by: '{{ owner }}'}}")), CLUSTER)
    assert outcomes(planned) == {"lab/web-1": "error", "shop/db-1": "pass", "shop/web-1": "error"}
    assert labels_after(planned)["shop/db-1"]["by"] == "ann"


def test_target_preconditions_see_both_objects():
    same_app = condition("{{ target.metadata.labels.app }}", value="{{ request.object.data.app }}")
    planned = plan(classic(rule({"namespace": "shop", "preconditions": same_app})), CLUSTER)
    assert outcomes(planned) == {"shop/db-1": "skip", "shop/web-1": "pass"}


def test_rule_preconditions_stop_at_the_trigger():
    planned = plan(classic(rule("{}", preconditions=condition("a", value="b"))), CLUSTER)
    assert outcomes(planned) == {"shop/settings": "skip"}


@pytest.mark.parametrize(("kind", "is_excepted"), [("ConfigMap", True), ("ServiceAccount", False)])
def test_an_exception_matches_the_trigger_and_is_named(kind, is_excepted):
    exception = manifest("PolicyException", "shop/pause") | {"apiVersion": "kyverno.io/v2"}
    exception["spec"] = {
        "exceptions": [{"policyName": "tidy", "ruleNames": ["r0"]}],
        "match": {"any": [{"resources": {"kinds": [kind]}}]},
    }
    planned = plan([classic(rule("{}")), exception], CLUSTER)
    assert (not planned.changes, "shop/pause" in messages(planned)[0]) == (is_excepted,) * 2


def test_a_namespaced_policy_stays_home():
    elsewhere = manifest("ConfigMap", "lab/settings", "data: {tier: tin}")
    policy = classic(rule("{namespace: lab, name: web-1}", "kind: Namespace"), namespace="shop")
    planned = plan(policy, [*CLUSTER, elsewhere])
    assert labels_after(planned) == {"shop/web-1": {"app": "web", "tier": "gold"}}
    assert "cannot patch v1/Namespace" in messages(planned)[1]


@pytest.mark.parametrize(
    ("subresource", "patch", "paths", "endpoints"),
    [
        ("status", "{status: {replicas: 2}, spec: {paused: true}}", ["/status"], ("status",)),
        (
            "scale",
            "spec: {replicas: '{{ add(target.spec.replicas, `1`) }}'}",
            ["/spec/replicas"],
            (),
        ),
    ],
)
def test_a_subresource_changes_only_its_own_fields(subresource, patch, paths, endpoints):
    target = {"apiVersion": "apps/v1", "kind": f"Deployment/{subresource}"}
    deployment = manifest("Deployment", "shop/web", "spec: {replicas: 1}")
    [change] = plan(classic(rule(target, patch=patch)), [TRIGGER, deployment]).changes
    assert ([each["path"] for each in change.patch], change.subresources) == (paths, endpoints)


def test_other_subresources_are_errors():
    planned = plan(classic(rule("kind: Pod/exec")), [TRIGGER, manifest("Pod", "shop/web")])
    assert outcomes(planned) == {"shop/web": "error"}


def test_a_foreach_leaves_the_trigger_as_the_request_for_every_target():
    entries = [{"list": "[`1`]", "patchStrategicMerge": parsed(TIER)}] * 2
    policy = classic({"mutate": {"targets": [{"kind": "ServiceAccount"}], "foreach": entries}})
    assert [each["tier"] for each in labels_after(plan(policy, CLUSTER)).values()] == ["gold"] * 3


def test_the_target_stays_as_it_was_loaded_through_every_loop():
    patches = ["{app: new}", "{was: '{{ target.metadata.labels.app }}'}"]
    loops = [
        {"list": "[`1`]", "patchStrategicMerge": {"metadata": {"labels": parsed(each)}}}
        for each in patches
    ]
    policy = classic({"mutate": {"targets": [{"kind": "ServiceAccount"}], "foreach": loops}})
    assert labels_after(plan(policy, CLUSTER))["lab/web-1"] == {"app": "new", "was": "web"}


def test_a_kind_outside_the_core_group_is_found_by_its_version_alone():
    planned = plan(classic(rule("kind: Deployment")), [TRIGGER, manifest("Deployment", "shop/web")])
    assert labels_after(planned) == {"shop/web": {"tier": "gold"}}


def test_each_trigger_patches_a_target_once_though_two_entries_select_it():
    patch = "metadata: {labels: {app: '{{ @ }}+'}}"
    policy = classic(rule("namespace: shop", "name: web-1", patch=patch))
    planned = plan(policy, [*CLUSTER, manifest("ConfigMap", "shop/second")])
    assert [each["app"] for each in labels_after(planned).values()] == ["web++", "db++", "web++"]


def test_entries_with_different_contexts_each_patch_the_target():
    entries = [{"context": [{"name": "key", "variable": {"value": key}}]} for key in "ab"]
    planned = plan(classic(rule(*entries, patch="metadata: {labels: {'{{key}}': x}}")), CLUSTER)
    assert labels_after(planned)["lab/web-1"] == {"app": "web", "a": "x", "b": "x"}


@pytest.mark.parametrize(
    "source",
    [
        "variable: {jmesPath: target.metadata.namespace}",
        "apiCall: {urlPath: '/api/v1/namespaces/{{target.metadata.namespace}}',"
        " jmesPath: metadata.name}",
    ],
)
def test_the_rules_context_can_read_each_target(source):
    context = [{"name": "place"} | parsed(source)]
    policy = classic(rule("{}", patch="metadata: {labels: {at: '{{ place }}'}}", context=context))
    planned = plan(policy, [*CLUSTER, manifest("Namespace", "lab")])
    assert [each["at"] for each in labels_after(planned).values()] == ["lab", "shop", "shop"]


@pytest.mark.parametrize("kind", ["ServiceAccount", "Widget"])
def test_a_subresource_that_a_secret_names_is_not_quoted(kind):
    secret = manifest("Secret", "shop/key", "data: {word: c2VzYW1l}")
    target = {"apiVersion": "", "kind": kind + "/{{ base64_decode(request.object.data.word) }}"}
    planned = plan(classic(rule(target), kind="Secret"), [secret, manifest(kind, "shop/web")])
    assert outcomes(planned) == {"shop/web": "error"}
    assert "sesame" not in messages(planned)[0]
