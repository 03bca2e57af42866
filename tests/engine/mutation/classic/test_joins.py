"""A precondition that pairs triggers with targets gives what trying every pair would."""

import random

import pytest

from backscan.engine.mutation.runner import Runner
from tests.support.mutating import classic, labels_after, manifest, plan

TRIGGER_SIDES = ["request.object.metadata.name", "request.object.data.app", "request.object.data.*"]
TARGET_SIDES = [
    *("target.metadata.labels.app", "target.metadata.labels.app || ''"),
    *("target.secrets[].name", "target.secrets", "target.metadata.labels.next || 'a'"),
]
TEXTS = ["a", "b", "c", "a*", "*", "1Gi", "1024Mi", "60s", "1m", "1-5", "3", "", "null", '["a"]']
OTHERS = [
    {"key": "{{ target.metadata.name }}", "operator": "NotEquals", "value": "t1", "message": "no"},
    {"key": "{{ request.object.data.app }}", "operator": "NotEquals", "value": "b"},
]


def pairing(preconditions, label="last"):
    target = {"apiVersion": "v1", "kind": "ServiceAccount", "preconditions": preconditions}
    name = "{{ request.object.metadata.name }}"
    patch = {"metadata": {"labels": {f"by-{name}": "yes", label: name}}}
    return classic({"mutate": {"targets": [target], "patchStrategicMerge": patch}})


def random_policy(rng):
    sides = [f"{{{{ {rng.choice(each)} }}}}" for each in (TRIGGER_SIDES, TARGET_SIDES)]
    rng.shuffle(sides)
    operator = rng.choice(["Equals", "AnyIn", "AllIn", "In", "NotEquals"])
    conditions = [{"key": sides[0], "operator": operator, "value": sides[1]}]
    conditions += rng.sample(OTHERS, rng.randint(0, 2))
    rng.shuffle(conditions)
    return pairing({rng.choice(["all", "all", "any"]): conditions}, rng.choice(["last", "app"]))


def random_cluster(rng):
    def some(key):
        return {key: rng.choice(TEXTS)} if rng.random() < 0.85 else {}

    triggers = [manifest("ConfigMap", f"shop/{name}") | {"data": some("app")} for name in "abcde"]
    return triggers + [
        manifest("ServiceAccount", f"shop/t{number}", labels=some("app") | some("next"))
        | {"secrets": [some("name") for _ in range(rng.randint(0, 2))]}
        for number in range(4)
    ]


def summary(planned):
    """A skip is left out where it follows a patch, since any later trigger can give one."""
    patched = labels_after(planned)
    results = {(each.resource.name, *each.verdict[:3]) for each in planned.results}
    return patched, {e for e in results if e[2] != "skip" or f"shop/{e[0]}" not in patched}


@pytest.mark.parametrize("seed", range(4))
def test_the_plan_is_that_of_trying_every_pair(monkeypatch, seed):
    rng = random.Random(seed)
    cases = [(random_policy(rng), random_cluster(rng)) for _ in range(50)]
    joined = [summary(plan(*case)) for case in cases]
    monkeypatch.setattr("backscan.engine.mutation.classic.targets.join_in", lambda _: None)
    assert joined == [summary(plan(*case)) for case in cases]
    assert sum(bool(patched) for patched, _ in joined) > 10


def test_the_pairs_that_are_tried_grow_as_the_objects_do(monkeypatch):
    tried, attempt = [], Runner.attempt
    monkeypatch.setattr(Runner, "attempt", lambda *a, **k: tried.append(1) or attempt(*a, **k))
    cluster = [manifest("ConfigMap", f"shop/c{number}") for number in range(100)]
    cluster += [
        manifest("ServiceAccount", f"shop/t{n}", labels={"app": f"c{n}"}) for n in range(100)
    ]
    sides = {"key": "{{ target.metadata.labels.app }}", "value": "{{request.object.metadata.name}}"}
    planned = plan(pairing({"all": [sides | {"operator": "Equals"}]}), cluster)
    assert [each["last"] == each["app"] for each in labels_after(planned).values()] == [True] * 100
    assert len(tried) <= 6 * 100
