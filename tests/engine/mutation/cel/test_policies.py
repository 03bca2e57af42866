import pytest

from backscan.errors import PolicyError
from tests.support.evaluation import compiled, only_policy
from tests.support.mutating import (
    labels_after,
    manifest,
    messages,
    mutating,
    outcomes,
    plan,
    resources,
)
from tests.support.samples import cel_conditions, parsed

NATIVE = "admissionregistration.k8s.io/v1beta1"
MAPS = [manifest("ConfigMap", "lab/two"), manifest("ConfigMap", "shop/one", labels={"log": "x"})]
ACCOUNTS = [
    manifest("ServiceAccount", "lab/web"),
    manifest("ServiceAccount", "shop/db", labels={"log": "x"}),
    manifest("ServiceAccount", "shop/web"),
]
CLUSTER = [*MAPS, *ACCOUNTS, manifest("Namespace", "lab", labels={"stage": "test"})]
ALL_ACCOUNTS = resources("serviceaccounts")


def label(key="a", value="'b'"):
    return f"Object{{metadata: Object.metadata{{labels: {{'{key}': {value}}}}}}}"


APPEND = label("log", "object.metadata.labels.log + 'x'")

SELECTIONS = {
    "the-triggers-themselves": (None, "lab/two shop/one"),
    "kinds": (ALL_ACCOUNTS, "lab/web shop/db shop/web"),
    "names": (resources("serviceaccounts", resourceNames=["db"]), "shop/db"),
    "exclusions": (
        ALL_ACCOUNTS
        | {"excludeResourceRules": resources("*", resourceNames=["web"])["resourceRules"]},
        "shop/db",
    ),
    "namespaces": (
        ALL_ACCOUNTS | {"namespaceSelector": {"matchLabels": {"stage": "test"}}},
        "lab/web",
    ),
    "selector-alone": ({"objectSelector": {"matchLabels": {"log": "x"}}}, "shop/one"),
    "one-object": (
        {"expression": "resource.Get('v1', 'serviceaccounts', object.metadata.namespace, 'web')"},
        "lab/web shop/web",
    ),
    "a-list": (
        {"expression": "resource.List('v1', 'serviceaccounts', 'shop')"},
        "shop/db shop/web",
    ),
}


@pytest.mark.parametrize(("targets", "expected"), SELECTIONS.values(), ids=SELECTIONS)
def test_selects_targets(targets, expected):
    planned = plan(mutating(label(), targetMatchConstraints=targets), CLUSTER)
    assert list(labels_after(planned)) == expected.split()


def test_targets_need_a_trigger():
    assert plan(mutating(label(), targetMatchConstraints=ALL_ACCOUNTS), ACCOUNTS).changes == ()


def test_a_target_is_mutated_once_however_many_triggers_there_are():
    planned = plan(mutating(APPEND, targetMatchConstraints=ALL_ACCOUNTS), CLUSTER)
    assert labels_after(planned) == {"shop/db": {"log": "xx"}}
    assert outcomes(planned) == {"lab/web": "error", "shop/db": "pass", "shop/web": "error"}


def test_target_conditions_see_the_target_as_object_and_the_trigger_as_request():
    policy = mutating(
        label("by", "request.name"),
        matchConditions=cel_conditions("object.kind == 'ConfigMap'"),
        targetMatchConstraints=ALL_ACCOUNTS,
        targetMatchConditions=cel_conditions(
            "object.metadata.name == 'web'", "object.metadata.namespace == request.namespace"
        ),
    )
    assert labels_after(plan(policy, CLUSTER)) == {
        "lab/web": {"by": "two"},
        "shop/web": {"by": "one"},
    }


def test_without_target_conditions_the_match_conditions_test_targets_too():
    in_shop = cel_conditions("object.metadata.namespace == 'shop'")
    policy = mutating(label(), matchConditions=in_shop, targetMatchConstraints=ALL_ACCOUNTS)
    assert list(labels_after(plan(policy, CLUSTER))) == ["shop/db", "shop/web"]


@pytest.mark.parametrize(("failure_policy", "outcome"), [("Fail", "error"), ("Ignore", "skip")])
def test_a_broken_condition_never_patches(failure_policy, outcome):
    broken = cel_conditions("object.missing")
    planned = plan(mutating(label(), matchConditions=broken, failurePolicy=failure_policy), MAPS)
    assert (planned.changes, outcomes(planned)["lab/two"]) == ((), outcome)


def exception(name="keep", **spec):
    return manifest("PolicyException", f"shop/{name}") | {
        "apiVersion": "policies.kyverno.io/v1",
        "spec": {"policyRefs": [{"name": "tidy", "kind": "MutatingPolicy"}]} | spec,
    }


@pytest.mark.parametrize(
    ("value", "others", "expected"),
    [
        pytest.param("exceptions.allowedValues[0]", [], {"lab/two": {"a": "v"}}, id="read"),
        pytest.param("'b'", [], {}, id="never-read"),
        pytest.param("exceptions.allowedValues[0]", [exception("whole")], {}, id="whole-wins"),
    ],
)
def test_allowed_values_let_a_write_through_only_to_a_policy_that_reads_them(
    value, others, expected
):
    documents = [mutating(label("a", value)), exception(allowedValues=["v"]), *others]
    assert labels_after(plan(documents, MAPS[:1])) == expected


@pytest.mark.parametrize("targets", [None, {"expression": "oldObject == null ? [object] : []"}])
def test_there_is_no_old_object(targets):
    is_new = cel_conditions("oldObject == null")
    policy = mutating(label(), matchConditions=is_new, targetMatchConstraints=targets)
    assert list(labels_after(plan(policy, MAPS))) == ["lab/two", "shop/one"]


def test_an_exception_matches_the_target():
    sparing = exception(matchConditions=cel_conditions("object.metadata.name != 'db'"))
    planned = plan([mutating(label(), targetMatchConstraints=ALL_ACCOUNTS), sparing], CLUSTER)
    assert outcomes(planned) == {"lab/web": "skip", "shop/db": "pass", "shop/web": "skip"}
    assert "shop/keep" in messages(planned)[0]


def test_each_mutation_and_its_variables_see_the_last_ones_output():
    patch = "[JSONPatch{op: 'add', path: '/metadata/labels/log', value: variables.log + 'z'}]"
    variables = [{"name": "log", "expression": "object.metadata.labels.log"}]
    planned = plan(mutating(patch, APPEND, patch, variables=variables), MAPS)
    assert labels_after(planned) == {"shop/one": {"log": "xzxz"}}


def test_a_failed_mutation_discards_the_earlier_ones():
    planned = plan(mutating(label(), "[JSONPatch{op: 'remove', path: '/gone'}]"), MAPS)
    assert (planned.changes, outcomes(planned)["lab/two"]) == ((), "error")


def test_a_whole_double_is_written_as_an_integer():
    planned = plan(mutating("[JSONPatch{op: 'add', path: '/count', value: [4.0 / 2.0]}]"), MAPS)
    assert repr(planned.changes[0].after["count"]) == "[2]"


@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        (None, ["shop/one"]),
        (ALL_ACCOUNTS, ["shop/db", "shop/web"]),
        (resources("namespaces"), []),
        ({"expression": f"dyn({ACCOUNTS[0]})"}, []),
    ],
)
def test_a_namespaced_policy_stays_home(targets, expected):
    policy = mutating(label(), namespace="shop", targetMatchConstraints=targets)
    assert list(labels_after(plan(policy, CLUSTER))) == expected


def test_an_expression_that_gives_no_object_is_an_error_on_the_trigger():
    planned = plan(mutating(label(), targetMatchConstraints={"expression": "'web'"}), MAPS)
    assert outcomes(planned) == {"lab/two": "error", "shop/one": "error"}


def test_the_status_subresource_is_a_target():
    patch = "[JSONPatch{op: 'add', path: '/status', value: {'phase': 'Active'}}]"
    policy = mutating(patch, targetMatchConstraints=resources("namespaces/status"))
    assert plan(policy, CLUSTER).changes[0].subresources == ("status",)


def test_a_patch_for_targets_never_lands_on_the_trigger():
    policy = mutating(label(), existing=False, targetMatchConstraints=ALL_ACCOUNTS)
    assert plan(policy, CLUSTER, retrofit=True).changes == ()
    assert "mutateExisting" in only_policy(policy).plan_rules[0].cautions[0].message


def test_targets_without_kinds_of_their_own_stay_within_the_match_constraints():
    policy = mutating(
        label(),
        matchConstraints=resources("serviceaccounts")
        | {"objectSelector": {"matchLabels": {"log": "x"}}},
        targetMatchConstraints={
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "shop"}}
        },
    )
    assert list(labels_after(plan(policy, CLUSTER))) == ["shop/db"]


@pytest.mark.parametrize(("reinvocation", "copy"), [("Never", "x"), ("IfNeeded", "xx")])
def test_a_policy_can_ask_to_run_again_after_later_ones(reinvocation, copy):
    copying = label("copy", "object.metadata.labels.log")
    policies = [
        mutating(copying, name="a", existing=False, reinvocationPolicy=reinvocation),
        mutating(APPEND, name="b", existing=False),
    ]
    assert labels_after(plan(policies, MAPS, retrofit=True))["shop/one"]["copy"] == copy


def native(expression, binding):
    kind = {"apiVersion": "v1", "kind": "ServiceAccount"}
    policy = mutating(expression, existing=False, paramKind=kind)
    return [
        policy | {"apiVersion": NATIVE, "kind": "MutatingAdmissionPolicy"},
        manifest("MutatingAdmissionPolicyBinding", "bound")
        | {"apiVersion": NATIVE, "spec": {"policyName": "tidy"} | parsed(binding)},
    ]


@pytest.mark.parametrize(
    ("value", "log"),
    [
        pytest.param("object.metadata.labels.log + params.metadata.name", "xdbweb", id="each"),
        pytest.param("params.items[0].metadata.name", "web", id="as-a-list-in-file-order"),
    ],
)
def test_a_native_policy_runs_where_it_is_bound_with_its_parameters(value, log):
    binding = (
        "{paramRef: {selector: {}}, matchResources: {objectSelector: {matchLabels: {log: x}}}}"
    )
    documents = native(label("log", value), binding)
    assert plan(documents, CLUSTER).changes == ()
    assert labels_after(plan(documents, CLUSTER[::-1], retrofit=True)) == {"shop/one": {"log": log}}


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"mutations": [{"patchType": "Merge"}]}, "mutations[0].patchType"),
        ({"mutations": [{"patchType": "JSONPatch"}]}, "mutations[0].jsonPatch.expression"),
        ({"targetMatchConstraints": {"expression": "1 +"}}, "targetMatchConstraints.expression"),
        ({"targetMatchConstraints": {"names": ["a"]}}, "targetMatchConstraints.names"),
        ({"targetMatchConstraints": {"resourceRule": []}}, "targetMatchConstraints.resourceRule"),
        ({"targetMatchConstraint": {}}, "targetMatchConstraint"),
    ],
)
def test_bad_structure_is_refused_with_its_field(spec, field):
    with pytest.raises(PolicyError) as refusal:
        compiled(mutating(label(), **spec))
    assert refusal.value.field == f"spec.{field}"
