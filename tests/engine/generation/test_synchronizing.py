from copy import deepcopy

import jsonpatch
import pytest
from hypothesis import given, strategies as st

from backscan.engine.generation.drift import synchronized
from backscan.objects import Ref
from tests.support.generating import (
    PREFIX,
    actions,
    forbidding,
    generating,
    generating_policy,
    planned,
)
from tests.support.mutating import manifest, outcomes
from tests.support.samples import exception, parsed, patch_existing, resource

SHOP, BANK = (
    manifest("Namespace", "shop", uid="u-shop"),
    manifest("Namespace", "bank", uid="u-bank"),
)
SOURCE = manifest("ConfigMap", "infra/ca", "data: {pem: one}", uid="u-ca")
DATA = generating("{synchronize: true, data: {data: {a: b}}}")
CLONE = generating("{synchronize: true, clone: {namespace: infra, name: ca}}")
CEL_CLONE = generating_policy(
    "generator.Apply(object.metadata.name, [resource.Get('v1', 'configmaps', 'infra', 'ca')])",
    synchronize=True,
)


def made(rule, *cluster, by_kyverno=False):
    objects = [deepcopy(each.after) for each in planned(rule, list(cluster)).changes]
    for each in objects if by_kyverno else ():
        for role in ("trigger", "source"):
            each["metadata"]["labels"].pop(f"{PREFIX}{role}-name", None)
    return objects


def relabelled(generated, **labels):
    generated["metadata"]["labels"] |= {PREFIX + k.replace("_", "-"): v for k, v in labels.items()}
    return generated


@pytest.mark.parametrize("by_kyverno", [False, True])
def test_drift_is_patched_and_only_with_synchronize(by_kyverno):
    (generated,) = made(DATA, SHOP, by_kyverno=by_kyverno)
    generated["metadata"]["annotations"] = {"theirs": "kept"}
    assert planned(DATA, [SHOP, generated]).changes == ()
    edited = generated | {"data": {"a": "x", "extra": "y"}}
    (change,) = planned(DATA, [SHOP, edited]).changes
    assert (jsonpatch.apply_patch(edited, change.patch), change.holds) == (generated, {})
    assert planned(generating("data: {data: {a: b}}"), [SHOP, edited]).changes == ()


@pytest.mark.parametrize(
    "labels", [{"rule_name": "other"}, {"policy_name": "other"}, {"policy_namespace": "shop"}]
)
def test_what_another_rule_made_is_neither_patched_nor_deleted(labels):
    theirs = relabelled(made(DATA, SHOP)[0], **labels) | {"data": {}}
    plan = planned(DATA, [SHOP, theirs])
    assert (plan.changes, outcomes(plan)) == ((), {"shop": "fail"})
    assert planned(DATA, [theirs]).changes == ()


@pytest.mark.parametrize("by_kyverno", [False, True])
@pytest.mark.parametrize("rule", [CLONE, CEL_CLONE], ids=["classic", "cel"])
def test_an_object_goes_with_its_trigger_or_its_source(rule, by_kyverno):
    clones = made(rule, SHOP, BANK, SOURCE, by_kyverno=by_kyverno)
    lost_trigger = planned(rule, [SHOP, SOURCE, *clones])
    assert [(e.resource.namespace, list(e.holds)) for e in lost_trigger.changes] == [
        ("bank", ["delete"])
    ]
    assert list(actions(planned(rule, [SHOP, BANK, *clones])).values()) == ["delete"] * 2
    restored = [e | {"metadata": e["metadata"] | {"uid": "new"}} for e in (SHOP, SOURCE)]
    assert list(actions(planned(rule, [*restored, clones[1]])).values()) == ["patch"]


def test_without_evidence_nothing_is_deleted():
    clone = made(CLONE, SHOP, SOURCE, by_kyverno=True)[0]
    misspelt = generating("{synchronize: true, clone: {namespace: infra, name: typo}}")
    narrowed = generating(
        "{synchronize: true, clone: {namespace: infra, name: ca}}",
        on={"kinds": ["Namespace"], "names": ["bank"]},
    )
    erring = generating("{synchronize: true, data: {data: {a: '{{ request.object.none }}'}}}")
    on_deletion = deepcopy(CLONE)
    on_deletion["spec"]["rules"][0]["match"]["any"][0]["resources"]["operations"] = [
        *("CREATE", "DELETE")
    ]
    restored = manifest("Namespace", "shop", uid="new")
    excepted = [CLONE, exception("make", "shop", kind="Namespace")]
    cases = {
        "the rule names another source": (misspelt, [SHOP, SOURCE, clone]),
        "the trigger no longer matches": (narrowed, [SHOP, SOURCE, clone]),
        "a restored trigger errs": (erring, [restored, SOURCE, clone]),
        "a restored trigger is excepted": (excepted, [restored, SOURCE, clone]),
        "the trigger of a lost source is excepted": (excepted, [SHOP, clone]),
        "a deletion may have set the rule off": (on_deletion, [SOURCE, clone]),
        "triggers cannot be listed": (CLONE, forbidding("Namespace", [SOURCE, clone])),
        "it is not synchronized": (generating("clone: {namespace: infra, name: ca}"), [clone]),
    }
    assert {name: actions(planned(*case)) for name, case in cases.items()} == {e: {} for e in cases}
    assert outcomes(planned(narrowed, [SHOP, SOURCE, clone])) == {"shop/made": "warn"}


def test_a_clone_with_no_record_of_its_source_goes_by_the_rule():
    (unrecorded,) = made(DATA, SHOP)
    assert actions(planned(CLONE, [SHOP, unrecorded])) == {"shop/made": "delete"}


def test_one_lost_source_of_a_list_takes_only_its_own_clone():
    rule = generating("{synchronize: true, cloneList: {namespace: infra, kinds: [v1/ConfigMap]}}")
    clones = made(rule, SHOP, SOURCE, manifest("ConfigMap", "infra/old", uid="u-old"))
    assert actions(planned(rule, [SHOP, SOURCE, *clones])) == {"shop/old": "delete"}


@pytest.mark.parametrize("triggers", [None, [Ref("v1", "Namespace", "", "bank")]])
def test_an_object_that_another_trigger_asks_for_stays(triggers):
    shared = generating("{synchronize: true, namespace: infra}")
    generated = made(shared, BANK)
    assert "delete" not in actions(planned(shared, [SHOP, *generated], triggers=triggers)).values()
    assert actions(planned(shared, generated, triggers=triggers)) == {"infra/made": "delete"}


def test_a_mutation_that_synchronizing_would_revert_does_not_settle():
    rival = patch_existing("rival", "shop", {"data": {"a": "mine"}})
    (change,) = planned([DATA, rival], [SHOP, *made(DATA, SHOP)]).changes
    assert not change.settles


def test_a_secrets_old_and_new_values_are_hidden():
    rule = generating("{synchronize: true, kind: Secret, clone: {namespace: infra, name: key}}")
    old, new = (
        manifest("Secret", "infra/key", f"data: {each}", uid="u")
        for each in ("{a: b2xk, b: Z29uZQ==}", "{a: bmV3}")
    )
    (change,) = planned(rule, [SHOP, new, *made(rule, SHOP, old)]).changes
    shown = str([change.shown_before, change.shown_after, change.shown_patch])
    assert (change.after["data"], list(change.holds)) == ({"a": "bmV3"}, ["no-undo"])
    assert not any(each in shown for each in ("b2xk", "Z29uZQ", "bmV3"))


def test_a_config_map_that_is_cloned_beside_secrets_is_an_ordinary_object():
    rule = generating(
        "{synchronize: true, cloneList: {namespace: infra, kinds: [Secret, ConfigMap]}}"
    )
    key = manifest("Secret", "infra/key", "data: {a: b2xk}", uid="u")
    clones = made(rule, SHOP, SOURCE, key)
    (patched,) = planned(rule, [SHOP, SOURCE | {"data": {"new": "two"}}, key, *clones]).changes
    assert (patched.shown_patch, patched.holds) == (patched.patch, {})
    (deleted,) = planned(rule, [SHOP, key, *clones]).changes
    assert (deleted.shown_before, list(deleted.holds)) == (clones[0], ["delete"])


def test_values_derived_from_a_secret_stay_hidden_when_they_go():
    call = {"urlPath": "/api/v1/namespaces/infra/secrets/key", "jmesPath": "data"}
    rule = generating(
        {"synchronize": True, "data": {"data": "{{ values }}"}},
        context=[{"name": "values", "apiCall": call}],
    )
    full, emptied = (manifest("Secret", "infra/key", f"data: {e}") for e in ("{a: b2xk}", "{}"))
    generated = made(rule, SHOP, full)
    for cluster in ([SHOP, emptied], [full]):
        (change,) = planned(rule, [*cluster, *generated]).changes
        assert "b2xk" not in str([change.shown_before, change.shown_after, change.shown_patch])
        assert "no-undo" in change.holds


RBAC = "rbac.authorization.k8s.io"


@pytest.mark.parametrize(
    ("api_version", "kind", "wanted", "stored", "drifted"),
    [
        (
            "v1",
            "Secret",
            "stringData: {a: b}",
            "{type: Opaque, data: {a: Yg==}}",
            "data: {a: eA==}",
        ),
        ("v1", "ConfigMap", "data: {a: '1', b: ''}", "data: {a: '1', b: ''}", "data: {a: '1'}"),
        (
            *("v1", "ResourceQuota", "spec: {hard: {cpu: 1000m, pods: 4}}"),
            *("spec: {hard: {cpu: '1', pods: '4'}}", "spec: {hard: {cpu: '2', pods: '4'}}"),
        ),
        (
            *("networking.k8s.io/v1", "NetworkPolicy", "spec: {podSelector: {}, ingress: []}"),
            "spec: {podSelector: {}, policyTypes: [Ingress]}",
            "spec: {podSelector: {}, policyTypes: [Ingress], ingress: [{}]}",
        ),
        (
            *(f"{RBAC}/v1", "RoleBinding", "subjects: [{kind: User, name: a}]"),
            f"subjects: [{{kind: User, name: a, apiGroup: {RBAC}}}]",
            "subjects: [{kind: User, name: a}, {kind: User, name: b}]",
        ),
        (
            *("v1", "Service", "spec: {ports: [{port: 80}]}"),
            "spec: {clusterIP: 10.0.0.1, ports: [{port: 80, protocol: TCP}]}",
            "spec: {ports: [{port: 81}]}",
        ),
    ],
)
def test_what_a_server_fills_in_is_no_drift(api_version, kind, wanted, stored, drifted):
    wanted, stored, drifted = (
        resource(api_version, kind, "a", "shop", **parsed(e)) for e in (wanted, stored, drifted)
    )
    assert synchronized(stored, wanted, is_clone=False, shares_fields=False) == stored
    assert synchronized(drifted, wanted, is_clone=False, shares_fields=False) != drifted


VALUES = st.recursive(
    st.sampled_from(["", "a", 0, 1, True, None]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)


@given(VALUES, VALUES, st.booleans())
def test_synchronizing_settles_in_one_pass(old, new, is_clone):
    current, wanted = (resource("example.com/v1", "Widget", "a", spec=e) for e in (old, new))
    options = {"is_clone": is_clone, "shares_fields": False}
    once = synchronized(current, wanted, **options)
    assert synchronized(once, wanted, **options) == once
