import pytest

from backscan import api
from backscan.errors import PolicyError
from backscan.objects import Ref
from tests.support.evaluation import compiled, only_policy
from tests.support.generating import HERE, PREFIX, actions, generating, generating_policy, planned
from tests.support.mutating import manifest, messages, outcomes
from tests.support.samples import condition, config_map, exception, namespace_object

SHOP, BANK = (
    manifest("Namespace", "shop", uid="u-shop"),
    manifest("Namespace", "bank", uid="u-bank"),
)
MAP = '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "made"}, "data": %s}'
TOKEN = manifest("Secret", "infra/token", "data: {key: c2VzYW1l}", uid="u-token")


def test_a_creation_is_held_and_has_kyvernos_labels():
    rule = generating({"data": {"metadata": {"name": "lost"}, "data": {"for": HERE}}})
    (change,) = planned(rule, [SHOP]).changes
    labels = {k.removeprefix(PREFIX): v for k, v in change.after["metadata"]["labels"].items()}
    assert (str(change.resource), list(change.holds)) == ("ConfigMap shop/made", ["create"])
    assert change.after["data"] == {"for": "shop"}
    assert labels == {
        "app.kubernetes.io/managed-by": "kyverno",
        **{"policy-name": "make", "policy-namespace": "", "rule-name": "each"},
        **{"trigger-group": "", "trigger-version": "v1", "trigger-kind": "Namespace"},
        **{"trigger-namespace": "", "trigger-name": "shop", "trigger-uid": "u-shop"},
    }
    again = planned(rule, [SHOP, change.after])
    assert (again.changes, messages(again)) == ((), ["ConfigMap shop/made is in place"])
    assert planned(rule, [SHOP], scheduled_only=True).results == ()


def test_preconditions_exceptions_and_other_peoples_objects_stop_it():
    rule = generating({}, preconditions=condition(HERE, "NotEquals", "lab"))
    going = manifest("Namespace", "old", deletionTimestamp="2020-01-01T00:00:00Z")
    cluster = [SHOP, BANK, namespace_object("lab"), going, config_map("made")]
    plan = planned([rule, exception("make", "bank", kind="Namespace")], cluster)
    assert plan.changes == ()
    assert outcomes(plan) == {"shop": "fail", "bank": "skip", "lab": "skip", "old": "skip"}


def test_a_clone_leaves_behind_what_belongs_to_its_source():
    marks = {"meta.helm.sh/release-name": "ca", "note": "kept"}
    owners = [{"kind": "Job", "name": "issue"}]
    source = manifest(
        "ConfigMap", "infra/ca", "data: {a: b}", annotations=marks, ownerReferences=owners
    )
    rule = generating("{name: ca, synchronize: true, clone: {namespace: infra, name: ca}}")
    plan = planned(rule, [SHOP, namespace_object("infra"), source])
    assert actions(plan) == {"shop/ca": "create"}
    metadata = plan.changes[0].after["metadata"]
    assert (metadata["annotations"], "ownerReferences" in metadata) == ({"note": "kept"}, False)
    assert messages(planned(rule, [SHOP])) == ["the source ConfigMap infra/ca was not found"]


def test_a_list_is_cloned_by_kind_and_selector():
    sources = [config_map("a", "infra", share="yes"), config_map("b", "infra"), TOKEN]
    wanted = {"namespace": "infra", "kinds": ["v1/ConfigMap", "v1/Secret"]}
    everything = planned(generating({"cloneList": wanted}), [SHOP, *sources])
    assert set(actions(everything)) == {"shop/a", "shop/b", "shop/token"}
    wanted["selector"] = {"matchLabels": {"share": "yes"}}
    assert set(actions(planned(generating({"cloneList": wanted}), [SHOP, *sources]))) == {"shop/a"}


def test_one_elements_error_does_not_stop_the_others():
    entry = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop", "name": "{{element.n}}"}
    entry |= {
        "list": '`[{"n": "a"}, null, {}, {"n": "b"}, {"n": "c"}]`',
        "preconditions": condition("{{ elementIndex }}", "NotEquals", 4),
    }
    plan = planned(generating({"foreach": [entry]}), [SHOP])
    assert set(actions(plan)) == {"shop/a", "shop/b"}
    assert sorted(each.verdict.outcome for each in plan.results) == ["error", "pass", "pass"]


@pytest.mark.parametrize(
    "rule",
    [
        generating("namespace: bank", on="ConfigMap", namespace="shop"),
        generating("{kind: Namespace, namespace: ''}", on="ConfigMap", namespace="shop"),
        generating(
            "{namespace: shop, kind: Secret, clone: {namespace: infra, name: token}}",
            on="ConfigMap",
            namespace="shop",
        ),
        generating_policy(
            f"generator.Apply('bank', [{MAP % '{}'}])", on="configmaps", namespace="shop"
        ),
    ],
)
def test_a_namespaced_policy_stays_in_its_namespace(rule):
    plan = planned(rule, [SHOP, BANK, TOKEN, config_map("x"), config_map("y", "bank")])
    assert (plan.changes, outcomes(plan)) == ((), {"shop/x": "error"})


def test_a_generating_policy_collects_expressions_and_templates():
    text = """
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: (( object.metadata.name ))-((string(size(['))']))))
          namespace: (( object.metadata.name ))
        data: '(( {"a": "b"} ))'
    """
    policy = generating_policy(
        "generator.apply(object.metadata.name, [resource.List('v1', 'secrets', 'infra')])",
        {"template": {"interpolate": "cel", "value": text}},
    )
    plan = planned(policy, [SHOP, TOKEN])
    assert [e.after["data"] for e in plan.changes] == [{"a": "b"}, TOKEN["data"]]
    assert set(actions(plan)) == {"shop/shop-1", "shop/token"}
    assert "uid" not in plan.changes[1].after["metadata"]
    policy["spec"]["generate"].append({"expression": "object.nothing"})
    assert planned(policy, [SHOP, TOKEN]).changes == ()


def test_nothing_that_came_from_a_secret_is_shown():
    call = {"urlPath": "/api/v1/namespaces/infra/secrets/token", "jmesPath": "data.key"}
    context, value = [{"name": "key", "apiCall": call}], "{{ base64_decode(key) }}"
    copying = generating({"data": {"data": {"a": value, "b": "plain"}}}, context=context)
    made = api.plan(api.Policies(compiled(copying)), [SHOP, TOKEN])["changes"][0]
    assert made["object"]["data"] == {"a": "sesame", "b": "plain"}
    assert made["shown_object"]["data"] == {"a": "***", "b": "plain"}
    failing = {"data": {"data": {"a": "{{ to_number(parse_json(base64_decode(key))) }}"}}}
    for generate in ({"name": value}, failing):
        plan = planned(generating(generate, context=context), [SHOP, TOKEN])
        assert (plan.changes, outcomes(plan)) == ((), {"shop": "error"})
        assert "sesame" not in str(plan.results)


def test_named_triggers_run_alone_and_under_a_hold():
    plan = planned(generating({}), [SHOP, BANK], triggers=[Ref("v1", "Namespace", "", "bank")])
    assert [(e.resource.namespace, list(e.holds)) for e in plan.changes] == [
        ("bank", ["create", "triggered"])
    ]
    assert actions(planned(generating({}), [SHOP, BANK], namespace="shop")) == {
        "shop/made": "create"
    }


@pytest.mark.parametrize(
    ("document", "field"),
    [
        (generating("{data: {a: b}, clone: {name: x}}"), "spec.rules[0].generate.clone"),
        (generating("{kind: ''}"), "spec.rules[0].generate.kind"),
        (generating_policy({}), "spec.generate[0]"),
        (generating_policy("true", synchronise=True), "spec.synchronise"),
        (
            generating_policy({"template": {"interpolate": "cel", "value": "(( a )): b"}}),
            "spec.generate[0].template.value",
        ),
    ],
)
def test_what_cannot_run_is_refused(document, field):
    with pytest.raises(PolicyError) as refusal:
        only_policy(document)
    assert refusal.value.field == field


def test_a_rule_that_needs_the_user_is_left_out():
    rule = generating({"data": {"data": {"by": "{{ request.userInfo.username || '' }}"}}})
    assert "requesting user" in only_policy(rule).plan_rules[0].why_idle
    assert planned(rule, [SHOP]).changes == ()
