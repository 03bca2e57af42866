"""Random rules and objects get one verdict in both forms."""

import os
from random import Random

import pytest

from tests.support.converting import NO_AUTOGEN, classic, conversion_of, objections

ROUNDS = int(os.environ.get("BACKSCAN_TEST_ROUNDS", "60"))


class Leaf:
    def __init__(self, values, patterns):
        self.values, self.patterns = values, patterns


WORD = Leaf(["a", "ab", "b", ""], ["a", "!a", "a*", "?*", "*", "a | b", "!a & !b", "?b", "", None])
AMOUNT_TEXT = Leaf(["5", "5.0", "90s", "2m", "x"], ["5", ">1m", "<=5", "!5", "1-6", 5, "x | >3"])
FLAG = Leaf([True, False], [True, False, "true", "!true", "*", "?*", None])
NUMBER = Leaf([0, 1, 1000], [0, 1, ">0", "<5", "!1", "1-999", "1!-999", "0 | 1000", "?*", "*"])
QUANTITY = Leaf(["1Gi", "1024Mi", "500m", "0"], ["1Gi", "<=600Mi", ">0", "?*", "!1Gi", "1m-1Gi"])
LABEL = Leaf(["a", "b", "true"], ["a", "?*", "!a", True, "*"])
CONTEXT = {"runAsNonRoot": FLAG, "runAsUser": NUMBER}
CONTAINER = {
    "name": Leaf(["a", "b"], ["a", "*", "!a"]),
    "image": Leaf(["a:1", "b"], ["*:*", "b", "!b"]),
    "workingDir": WORD,
    "args": [AMOUNT_TEXT],
    "securityContext": CONTEXT,
    "resources": {"limits": {"memory": QUANTITY}},
    "ports": [{"hostPort": NUMBER}],
}
POD = {
    "metadata": {"labels": {"x/a": LABEL, "x/b": LABEL, "y": LABEL}},
    "spec": {
        "containers": [CONTAINER],
        "initContainers": [CONTAINER],
        "hostname": WORD,
        "subdomain": AMOUNT_TEXT,
        "hostPID": FLAG,
        "securityContext": CONTEXT | {"supplementalGroups": [NUMBER]},
    },
}
ALWAYS = ("metadata", "spec", "containers", "name", "image")


def value_of(shape, random):
    if isinstance(shape, Leaf):
        return random.choice(shape.values)
    if isinstance(shape, list):
        return [value_of(shape[0], random) for _ in range(random.choice((0, 1, 1, 2)))]
    keys = [key for key in shape if key in ALWAYS or random.random() < 0.7]
    return {key: value_of(shape[key], random) for key in keys}


def pods(random):
    for number in range(30):
        pod = value_of(POD, random)
        pod["metadata"] |= {"name": f"p{number}", "namespace": "shop"}
        yield {"apiVersion": "v1", "kind": "Pod"} | pod


def pattern_of(shape, random):
    if isinstance(shape, Leaf):
        return random.choice(shape.patterns)
    if isinstance(shape, list):
        inner = pattern_of(shape[0], random)
        return inner if isinstance(shape[0], Leaf) and random.random() < 0.5 else [inner]
    pattern = {}
    for key in random.sample(sorted(shape), min(len(shape), random.choice((1, 1, 2, 3)))):
        anchors = ["{}", "{}", "{}", "=({})", "=({})", "({})", "<({})"]
        anchors += [] if key in ALWAYS else ["X({})"]
        anchors += ["^({})"] if isinstance(shape[key], list) else []
        name = "x/*" if key == "x/a" and random.random() < 0.5 else key
        pattern[random.choice(anchors).format(name)] = pattern_of(shape[key], random)
    return pattern


SPEC = "request.object.spec"
WORDS, NUMBERS = ["a", "a*", "", "b"], [0, 1, "1", 2.5]
SINGLE = {
    f"{SPEC}.hostname": WORDS,
    f"{SPEC}.hostname || ''": WORDS,
    f"{SPEC}.hostname || 'b'": WORDS,
    f"to_upper({SPEC}.hostname)": ["A", "A*"],
    f"{SPEC}.subdomain || '0'": ["5", "1m", "100s"],
    f"{SPEC}.hostPID": [True, False, "true"],
    f"{SPEC}.hostPID || `false`": [True, False],
    f"{SPEC}.securityContext.runAsUser": NUMBERS,
    f"{SPEC}.securityContext.runAsUser || `0`": NUMBERS,
    f"{SPEC}.containers[0].resources.limits.memory || ''": ["1Gi", "600Mi"],
    f"length({SPEC}.containers[?securityContext.runAsNonRoot == `true`])": NUMBERS,
    f"length({SPEC}.initContainers || `[]`)": NUMBERS,
    f"contains(keys({SPEC}), 'hostPID') && {SPEC}.hostname == 'a'": [True, False],
    f"contains({SPEC}.initContainers[].name, 'a')": [True, False],
    "request.object.metadata.labels.y || ''": WORDS,
}
LISTS = {
    f"{SPEC}.[initContainers, containers][].workingDir": WORDS,
    f"{SPEC}.initContainers[].name": WORDS,
    f"{SPEC}.initContainers[?starts_with(workingDir, 'a')].name[]": WORDS,
    f"{SPEC}.containers[].ports[].hostPort": NUMBERS,
    f"{SPEC}.securityContext.supplementalGroups": NUMBERS,
    f"{SPEC}.containers[].args[] || ''": ["x", "5", ""],
    "request.object.metadata.labels.keys(@)": ["y", "x/*"],
}


def condition_of(random):
    is_list = random.random() < 0.4
    query, constants = random.choice(sorted((LISTS if is_list else SINGLE).items()))
    operators = ["AnyIn", "AllIn", "AnyNotIn", "AllNotIn", "In", "NotIn"]
    fixed = random.choice((random.choice(constants), random.sample(constants, 2)))
    if not is_list and not isinstance(fixed, list):
        has_order = constants[0] not in ("a", "A") and constants[0] is not True
        operators = ["Equals", "NotEquals", *(["GreaterThan", "LessThanOrEquals"] * has_order)]
    sides = random.sample([f"{{{{ {query} }}}}", fixed], 2)
    return {"key": sides[0], "operator": random.choice(operators), "value": sides[1]}


def conditions_of(random):
    names = random.choice((["all"], ["any"], ["any", "all"]))
    return {name: [condition_of(random) for _ in range(random.choice((1, 2)))] for name in names}


def pattern_rule(random):
    if random.random() < 0.25:
        return {"validate": {"anyPattern": [pattern_of(POD, random) for _ in range(2)]}}
    if random.random() < 0.2:
        loop = {"list": f"{SPEC}.initContainers", "pattern": pattern_of(CONTAINER, random)}
        return {"validate": {"foreach": [loop]}}
    return {"validate": {"pattern": pattern_of(POD, random)}}


def denial_rule(random):
    guard = {"preconditions": {"all": [condition_of(random)]}} if random.random() < 0.3 else {}
    return guard | {"validate": {"deny": {"conditions": conditions_of(random)}}}


@pytest.mark.parametrize("rule_of", [pattern_rule, denial_rule])
def test_a_random_rule_objects_to_the_same_objects_in_both_forms(rule_of):
    objects, exercised = list(pods(Random(0))), 0
    for seed in range(ROUNDS):
        policy = classic(rule_of(Random(seed)), annotations=NO_AUTOGEN)
        conversion = conversion_of(policy)
        for documents in conversion.documents.values():
            wanted = objections([policy], objects)
            assert objections(documents, objects) == wanted, f"seed {seed}"
            exercised += 0 < len(wanted) < len(objects)
    assert exercised > ROUNDS / 3
