"""A condition that pairs triggers with targets gives what trying every pair would."""

import random

import pytest

from backscan.engine.mutation.runner import Runner
from tests.support.mutating import classic, labels_after, manifest, mutating, plan, resources
from tests.support.samples import cel_conditions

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


CEL_JOINS = [
    "object.metadata.labels.app == request.name",
    "request.object.data.app == object.metadata.?labels.?app.orValue('a')",
    "object.metadata.namespace == request.namespace",
    "request.name in object.secrets.map(s, s.name)",
    "object.metadata.labels.next in [request.name, request.object.data.app]",
    "'by-' + request.name in object.metadata.labels",
    "object.secrets.exists(s, has(s.name) && s.name == request.name)",
    "object.secrets.exists(s, request.name == s.name && request.name != 'b')",
    "object.secrets.exists(request, request == object.metadata.name)",
    "size(object.secrets) == size(request.name)",
]
CEL_OTHERS = [
    *("has(object.metadata.labels.app)", "object.metadata.labels.next != 'a'"),
    *("request.object.data.app != 'b'", "object.metadata.labels.app != request.name"),
]


def cel_pairing(*conditions, **spec):
    return mutating(
        "Object{metadata: Object.metadata{labels: {'last': request.name}}}",
        targetMatchConstraints=resources("serviceaccounts"),
        targetMatchConditions=cel_conditions(*conditions),
        **spec,
    )


def random_cel_policy(rng):
    parts = rng.sample(CEL_JOINS, rng.choice([1, 1, 2])) + rng.sample(CEL_OTHERS, rng.randint(0, 2))
    rng.shuffle(parts)
    conditions = rng.choice([parts, [" && ".join(parts)], [" || ".join(parts)]])
    return cel_pairing(*conditions, failurePolicy=rng.choice(["Fail", "Ignore"]))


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
@pytest.mark.parametrize(
    ("some_policy", "module"),
    [(random_policy, "classic.targets"), (random_cel_policy, "cel.mutating_policy")],
)
def test_the_plan_is_that_of_trying_every_pair(monkeypatch, some_policy, module, seed):
    rng = random.Random(seed)
    cases = [(some_policy(rng), random_cluster(rng)) for _ in range(50)]
    joined = [summary(plan(*case)) for case in cases]
    monkeypatch.setattr(f"backscan.engine.mutation.{module}.join_in", lambda _: None)
    assert joined == [summary(plan(*case)) for case in cases]
    assert sum(bool(patched) for patched, _ in joined) > 10


SIDES = {"key": "{{ target.metadata.labels.app }}", "value": "{{request.object.metadata.name}}"}


@pytest.mark.parametrize(
    "policy",
    [
        pairing({"all": [SIDES | {"operator": "Equals"}]}),
        cel_pairing(CEL_JOINS[2], f"{CEL_OTHERS[0]} && {CEL_JOINS[0]}"),
        cel_pairing("has(object.secrets)", CEL_JOINS[6]),
    ],
    ids=["classic", "cel-equality", "cel-exists"],
)
@pytest.mark.parametrize(("unlabelled", "most"), [(0, 6 * 100), (100, 8 * 100)])
def test_the_pairs_that_are_tried_grow_as_the_objects_do(monkeypatch, policy, unlabelled, most):
    tried, attempt = [], Runner.attempt
    monkeypatch.setattr(Runner, "attempt", lambda *a, **k: tried.append(1) or attempt(*a, **k))
    cluster = [manifest("ServiceAccount", f"shop/no-c{n}", labels={}) for n in range(unlabelled)]
    for name in (f"c{number}" for number in range(100)):
        cluster += [
            manifest("ConfigMap", f"shop/{name}"),
            manifest("ServiceAccount", f"shop/{name}", labels={"app": name})
            | {"secrets": [{}, {"name": name}]},
        ]
    planned = plan(policy, cluster)
    assert [each["last"] == each["app"] for each in labels_after(planned).values()] == [True] * 100
    assert len(tried) <= most
