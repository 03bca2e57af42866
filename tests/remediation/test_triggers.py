"""Rules that run because a trigger has changed, against a real API server."""

import pytest

from backscan.compiler.policy_set import PolicySet
from backscan.files.documents import Document
from backscan_models.tables import Action
from backscan_tasks.runs.lifecycle import fail_run
from scripts.servers.proxy import answer
from tests.support.catching_up import by_hand
from tests.support.samples import classic, condition, config_map, pod, resource, resource_rule

EXPIRED = {"type": "ERROR", "object": {"kind": "Status", "code": 410}}
ALLOWED = [{"holds": ["triggered", "create", "delete"], "policies": ["*"]}]


@pytest.fixture
def hand(local, proxy, monkeypatch):
    settings = {"remediation": "apply", "writes_per_second": 1000}
    with by_hand(local, proxy.kubeconfig, monkeypatch, **settings) as made:
        yield made


def follow(hand, *policies, **settings):
    hand.site.configure(**settings)
    hand.site.write("policies/all.yaml", *policies)
    hand.scan()
    assert hand.plan_triggered() == []


def match(kind, namespace, **fields):
    return {"any": [{"resources": {"kinds": [kind], "namespaces": [namespace], **fields}}]}


def stamping(name, namespace, value, kind="ConfigMap", *, scheduled=False, **fields):
    """Writes `value` into the ConfigMap named board."""
    target = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": namespace, "name": "board"}
    mutate = {"targets": [target], "patchStrategicMerge": {"data": {name: value}}}
    mutate["mutateExistingOnPolicyUpdate"] = scheduled
    return {"name": name, "match": match(kind, namespace, **fields), "mutate": mutate}


def generating(namespace):
    name = "{{ request.object.metadata.name }}-settings"
    generate = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": namespace, "name": name}
    generate |= {"synchronize": True, "data": {"data": {"mode": "plain"}}}
    return classic(
        "settle", {"name": "make", "match": match("Pod", namespace), "generate": generate}
    )


def changes(hand):
    return hand.site.rows("SELECT * FROM v_changes WHERE status <> 'superseded' ORDER BY plan")


def test_a_triggered_change_is_held_and_outlives_scheduled_plans(hand, control_plane, namespace):
    plane, site = control_plane, hand.site
    plane.create(config_map("board", namespace))
    plane.create(pod("cart", namespace))
    value = "{{ request.operation }} {{ request.object.metadata.labels.step }}"
    on_update = stamping("last", namespace, value, "Pod", operations=["UPDATE"])
    idle = stamping("never", namespace, "x", "Secret", scheduled=True)
    follow(hand, classic("stamp", on_update, idle))

    plane.create(pod("new", namespace, step="zero"))
    plane.patch("v1", "Pod", namespace, "cart", {"status": {"message": "moved"}}, "status")
    assert hand.plan_triggered() == []

    for step in ("one", "two"):
        plane.patch("v1", "Pod", namespace, "cart", {"metadata": {"labels": {"step": step}}})
        hand.plan_triggered()
    hand.perform(hand.open_scan(Action.PLAN))

    (change,) = changes(hand)
    assert (change.status, "triggered" in change.holds) == ("skipped", True)
    assert site.rows("SELECT state, message FROM v_policies") == [("ready", "")]
    # The change is worked out again, from its trigger and for its operation.
    plane.patch("v1", "ConfigMap", namespace, "board", {"data": {"mode": "edited"}})
    assert site.run("apply", change.plan, "--yes", "--allow", "triggered").status == 0
    assert plane.get("v1", "ConfigMap", namespace, "board")["data"]["last"] == "UPDATE two"


def test_own_writes_and_undos_start_no_loop(hand, control_plane, namespace):
    plane = control_plane
    plane.create(config_map("board", namespace))
    value = "{{ request.object.data.mode }}"
    follow(hand, classic("echo", stamping("echo", namespace, value)), allow=ALLOWED)

    plane.patch("v1", "ConfigMap", namespace, "board", {"data": {"mode": "loud"}})
    (plan,) = hand.plan_triggered()

    assert plane.get("v1", "ConfigMap", namespace, "board")["data"]["echo"] == "loud"
    assert hand.site.run("undo", plan, "--yes").status == 0
    assert hand.plan_triggered() == []
    assert plane.get("v1", "ConfigMap", namespace, "board")["data"] == {"mode": "loud"}


def test_generation_follows_its_triggers_within_the_hourly_limit(
    hand, control_plane, namespace, proxy
):
    plane, site = control_plane, hand.site
    plane.create(pod("existing", namespace))
    follow(hand, generating(namespace), allow=ALLOWED, max_changes=2)

    def generated():
        return [each["metadata"]["name"] for each in plane.list("v1", "ConfigMap", namespace)]

    plane.create(pod("a", namespace))
    proxy.on("GET", r"/pods\?watch", answer(200, EXPIRED))
    hand.follower.catch_up()
    (lost,) = site.column("SELECT id FROM runs WHERE status = 'running'")
    fail_run(hand.runtime.database, lost, "its worker died")
    hand.plan_triggered()
    assert generated() == ["a-settings"]

    plane.delete("v1", "Pod", namespace, "a")
    hand.plan_triggered()
    assert generated() == []

    plane.create(pod("b", namespace))
    hand.plan_triggered()
    assert generated() == []
    assert "besides 2 that catch-ups have written within an hour" in changes(hand)[-1].reason

    site.rows("UPDATE changes SET applied_at = '2020-01-01 00:00:00.0' WHERE status = 'applied'")
    plane.create(pod("c", namespace))
    hand.plan_triggered()
    assert generated() == ["c-settings"]


def mutating_policy(*operations, background=True):
    evaluation = {"mutateExisting": {"enabled": True}, "background": {"enabled": background}}
    patch = {"expression": "Object{data: {'a': 'b'}}"}
    spec = {
        "evaluation": evaluation,
        "matchConstraints": {"resourceRules": [resource_rule("configmaps")]},
        "mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": patch}],
    }
    spec["matchConstraints"]["resourceRules"][0]["operations"] = list(operations)
    return resource("policies.kyverno.io/v1", "MutatingPolicy", "p", spec=spec)


def stamp(value="x", preconditions=None, **fields):
    rule = stamping("r", "shop", value, **fields)
    return classic("p", rule | ({"preconditions": preconditions} if preconditions else {}))


ON_UPDATE = condition("{{ request.operation }}", value="UPDATE")
ON_ADMISSION = {
    "name": "r",
    "match": match("Pod", "shop"),
    "mutate": {"patchStrategicMerge": {"a": 1}},
}


@pytest.mark.parametrize(
    ("policy", "on_create", "on_update"),
    [
        pytest.param(stamp(), "held", "held", id="unscheduled"),
        pytest.param(stamp(scheduled=True), "free", "free", id="scheduled"),
        pytest.param(stamp(scheduled=True, operations=["CREATE"]), "free", "", id="create-only"),
        pytest.param(stamp(scheduled=True, operations=["UPDATE"]), "", "held", id="update-only"),
        pytest.param(stamp("x", ON_UPDATE, scheduled=True), "free", "held", id="precondition"),
        pytest.param(stamp("{{ request.oldObject.a || '' }}"), "held", "", id="old-object"),
        pytest.param(stamp(operations=["DELETE"]), "", "", id="delete-only"),
        pytest.param(classic("p", ON_ADMISSION), "", "", id="admission"),
        pytest.param(mutating_policy("CREATE", "UPDATE"), "free", "free", id="cel"),
        pytest.param(mutating_policy("UPDATE", background=False), "", "held", id="cel-update"),
    ],
)
def test_a_change_is_free_of_the_hold_only_if_the_schedule_would_make_it(
    policy, on_create, on_update
):
    (compiled,) = PolicySet.compile([Document(policy, "p.yaml")]).policies.values()

    found = [
        "".join("free" if each.scheduled else "held" for each in compiled.trigger_rules(operation))
        for operation in ("CREATE", "UPDATE")
    ]

    assert found == [on_create, on_update]
