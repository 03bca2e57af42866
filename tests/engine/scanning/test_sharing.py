"""Objects share verdicts only where a policy cannot tell them apart."""

from unittest import mock

import pytest
from hypothesis import given, settings, strategies as st

from backscan.engine.scanning import sharing
from backscan.engine.scanning.evaluation import Evaluator
from backscan.files.documents import read_documents
from benchmarks.rig import Rig
from benchmarks.workload import cluster
from tests.support.cel_policies import binding, native_policy
from tests.support.classic_policies import policy, subject
from tests.support.evaluation import scan
from tests.support.samples import (
    cel_policy,
    condition,
    denying,
    deployment,
    exception,
    pod,
    resource,
)

NODE = "{{ request.object.spec.nodeName }}"
NAME = "{{ request.object.metadata.name }}"
CONTAINERS = "request.object.spec.containers"
ALWAYS_FAILS = denying("x", value="x")


def twins():
    def pod(name):
        containers = [{"name": "a", "image": "app:1", "args": [NODE]}]
        spec = {"containers": containers, "nodeName": name, f"only-{name}": True}
        return subject(spec=spec, name=name) | {"status": {"phase": name}}

    return pod("a"), pod("b")


def each_container(**entry):
    return {"foreach": [{"list": CONTAINERS, **entry}]}


def checks(expression, value="a"):
    return denying(f"{{{{ {expression} }}}}", value=value)


@pytest.mark.parametrize(
    "validate",
    [
        pytest.param({"pattern": {"spec": {"nodeName": "a"}}}, id="pattern"),
        pytest.param({"pattern": {"spec": {"X(only-a)": "null"}}}, id="presence"),
        pytest.param({"pattern": {"=(status)": {"(phase)": "a"}}}, id="anchors"),
        pytest.param({"pattern": {"spec": {"containers": [{"name": NODE}]}}}, id="variable"),
        pytest.param({"anyPattern": [{"kind": "Job"}, {"metadata": {"name": "a"}}]}, id="any"),
        pytest.param({"message": f"on {NODE}", **ALWAYS_FAILS}, id="message"),
        pytest.param(checks("request.object.spec.[nodeName][0]"), id="multiselect"),
        pytest.param(checks("request.object.spec | nodeName"), id="pipe"),
        pytest.param(checks("request.object.*.nodeName | [0]"), id="wildcard"),
        pytest.param(checks("@.request.object.spec.nodeName"), id="root"),
        pytest.param(checks("contains(keys(request.object.spec), 'only-a')", True), id="keys"),
        pytest.param(checks("request.object.spec.missing || request.object.status.phase"), id="or"),
        pytest.param(denying(f"on {{{{ {CONTAINERS}[0].args[0] }}}}", value="on a"), id="in-value"),
        pytest.param(each_container(**denying(NAME, value="a")), id="in-loop"),
        pytest.param(
            each_container(preconditions=condition(NAME, value="a"), **ALWAYS_FAILS),
            id="loop-precondition",
        ),
        pytest.param(
            each_container(
                context=[{"name": "elementNode", "variable": {"value": NODE}}],
                **checks("elementNode"),
            ),
            id="loop-context",
        ),
        pytest.param(
            each_container(elementScope=False, pattern={"status": {"phase": "a"}}), id="unscoped"
        ),
    ],
)
def test_a_rule_that_tells_siblings_apart_judges_each(validate):
    rule = policy({"validate": validate})
    together = scan(rule, *twins())
    assert together == [result for pod in twins() for result in scan(rule, pod)]
    assert len({(each["result"], each["message"]) for each in together}) == 2 or len(together) == 1


def test_matching_preconditions_and_exceptions_see_each_sibling():
    named = {"any": [{"resources": {"kinds": ["Pod"], "names": ["a"]}}]}
    unless = condition(NAME, value="a")

    def outcomes(*documents):
        return [each["result"] for each in scan(list(documents), *twins())]

    assert outcomes(policy({"validate": ALWAYS_FAILS, "match": named})) == ["fail"]
    assert outcomes(policy({"validate": ALWAYS_FAILS, "preconditions": unless})) == ["fail", "skip"]
    assert outcomes(policy({"validate": ALWAYS_FAILS}), exception("guard", "b")) == ["fail", "skip"]


def test_a_rule_that_draws_lots_draws_for_each_sibling():
    rule = policy({"validate": checks("random('[ab]')")})
    pods = [subject(name=f"pod-{number}") for number in range(64)]
    assert {each["result"] for each in scan(rule, *pods)} == {"pass", "fail"}


@pytest.mark.parametrize(
    "expression",
    [
        "object.spec.nodeName == 'a'",
        "object['spec'].?nodeName.orValue('') == 'a'",
        "'only-a' in object.spec",
        "object.spec.exists(key, key == 'only-a')",
        "object.spec.exists(key, value, value == 'a')",
        "[object.spec].all(spec, spec.exists(key, key == 'only-a'))",
        "[object].map(o, o.spec).filter(s, has(s.nodeName))[0].nodeName == 'a'",
        "cel.bind(s, object.spec, s['node' + 'Name'] == 'a')",
        "{'s': object.spec}.s.nodeName == 'a'",
        "(true ? object.spec : object.metadata).nodeName == 'a'",
        "object.?spec.optMap(s, s.nodeName).value() == 'a'",
        "variables.spec.nodeName == 'a'",
        "request.object.spec.nodeName == 'a'",
        "request.name == 'a'",
        "dyn(object).status.phase == 'a'",
    ],
)
def test_an_expression_that_tells_siblings_apart_judges_each(expression):
    spec = [{"name": "spec", "expression": "object.spec"}]
    results = scan(cel_policy("guard", expression, variables=spec), *twins())
    assert [each["result"] for each in results] == ["pass", "fail"]


@pytest.fixture
def evaluated(monkeypatch):
    """For each object that was evaluated, its name and by how many policies."""
    calls, evaluate = [], Evaluator.evaluate

    def recording(evaluator, subject, positions):
        calls.extend([(subject.ref.name, len(positions))] if positions else [])
        return evaluate(evaluator, subject, positions)

    monkeypatch.setattr(Evaluator, "evaluate", recording)
    return calls


def fresh_scan(*given):
    with mock.patch.object(sharing, "_lasting_readings", return_value={}):
        return scan(*given)


@pytest.mark.parametrize("path", [Rig.classic, Rig.cel], ids=["classic", "cel"])
def test_running_pods_and_their_controllers_are_judged_once_a_template(evaluated, path):
    template = deployment("cart")
    objects = [template, template | {"kind": "ReplicaSet"}]
    for name in "abc":
        volumes = [{"name": f"token-{name}", "projected": {}}]
        objects.append(pod(name, spec={"nodeName": name, "volumes": volumes}))

    scan([each.body for each in read_documents([path]).documents], *objects)
    assert sorted(evaluated) == [("a", 10), ("cart", 10)]


@pytest.mark.parametrize("path", [Rig.classic, Rig.cel], ids=["classic", "cel"])
def test_a_lifelike_cluster_gets_the_verdicts_of_fresh_evaluations(path):
    given = [each.body for each in read_documents([path]).documents], *cluster(300, 3, 0)
    assert scan(*given) == fresh_scan(*given)


def test_a_policy_for_deployments_alone_leaves_the_others_shared_with_replica_sets(evaluated):
    everywhere = policy({"validate": {"pattern": {"spec": {"containers": [{"image": "?*"}]}}}})
    match = {"any": [{"resources": {"kinds": ["Deployment"]}}]}
    scaled = policy({"match": match, "validate": {"pattern": {"spec": {"paused": False}}}})
    scaled["metadata"]["name"] = "scaled"
    template = deployment("cart")

    scan([everywhere, scaled], template, template | {"kind": "ReplicaSet"})
    assert sum(count for _, count in evaluated) == 2


def test_a_native_policy_is_shared_as_far_as_its_bindings_allow(evaluated):
    audited = {"objectSelector": {"matchLabels": {"audit": "on"}}}
    documents = [native_policy("has(object.spec.os)"), binding("some", matchResources=audited)]
    pods = [pod("a", audit="on"), pod("b", audit="off"), pod("c", audit="on")]

    assert [each["resource"]["name"] for each in scan(documents, *pods)] == ["a", "c"]
    assert evaluated == [("a", 1), ("b", 1)]


def two_containers(name, **first):
    containers = [{"name": f"{name}-app", "image": name, **first}, {"name": "log", "image": name}]
    return subject(spec={"containers": containers}, name=name)


@pytest.mark.parametrize(
    ("without_tty", "field"),
    [
        (policy({"validate": {"pattern": {"spec": {"containers": [{"X(tty)": "null"}]}}}}), "tty/"),
        (policy({"validate": each_container(**checks("element.tty || 'no'", True))}), ""),
        (cel_policy("guard", "object.spec.containers.all(c, !has(c.tty))"), ""),
    ],
    ids=["pattern", "deny", "cel"],
)
def test_other_workloads_share_a_failure_under_their_own_container_names(
    evaluated, without_tty, field
):
    by_image = cel_policy("images", "object.spec.containers.all(c, c.image != '')")
    results = scan([without_tty, by_image], *(two_containers(each, tty=True) for each in "ab"))

    assert [each["properties"]["violations"] for each in results if each["result"] == "fail"] == [
        f"/spec/containers/0/{field} (container {name}-app)" for name in "ab"
    ]
    assert evaluated == [("a", 2), ("b", 1)]


@pytest.mark.parametrize(
    ("wording", "messages", "times"),
    [
        ("object.spec.containers[0].name", ["a-app", "b-app", "b-app"], 2),
        ("object.metadata.name", ["a", "b", "twin"], 3),
    ],
)
def test_a_failure_is_shared_only_as_far_as_its_wording_is_alike(
    evaluated, wording, messages, times
):
    document = cel_policy("guard", "false")
    document["spec"]["validations"][0]["messageExpression"] = wording
    twin = two_containers("b") | {"metadata": {"name": "twin", "namespace": "shop"}}

    results = scan(document, two_containers("a"), two_containers("b"), twin)
    assert ([each["message"] for each in results], len(evaluated)) == (messages, times)


FIELDS = ("containers", "name", "image", "a", "b")
VALUES = st.recursive(
    st.sampled_from(["x", "y", "", 0, 1, 1.5, 2**70, True, None]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=3)
    ),
    max_leaves=6,
)
KEYS = st.builds(
    str.format, st.sampled_from(["{}", "=({})", "X({})", "({})"]), st.sampled_from(FIELDS)
)
PATTERNS = st.recursive(
    st.sampled_from(["x", "?*", "*", "!y"]),
    lambda inner: (
        st.dictionaries(KEYS, inner, min_size=1, max_size=2)
        | st.lists(inner, min_size=1, max_size=1)
    ),
    max_leaves=4,
)
QUERIES = st.lists(
    st.sampled_from(
        [
            ".a",
            ".b",
            ".containers",
            "[]",
            "[0]",
            "[?a]",
            "[?b == 'x']",
            ".*",
            ".[a, b]",
            " | keys(@)",
            " | length(@)",
            " || 'x'",
            " && 'x'",
            " | !@",
            "[?!a]",
        ]
    ),
    max_size=3,
).map(lambda steps: "request.object.spec" + "".join(steps))
CEL = st.builds(
    str.format,
    st.sampled_from(
        [
            "has({}.a)",
            "size({}) == 1",
            "{} == 'x'",
            "'a' in {}",
            "{}.all(e, has(e.b))",
            "{}.exists(e, e == 'b')",
            "{}.all(e, size(e) == 1)",
            "({} + [1]).size() > 1",
        ]
    ),
    st.lists(
        st.sampled_from([".a", ".containers", ".?b.orValue([])", "[0]", ".map(e, e.a)"]), max_size=2
    ).map(lambda steps: "object.spec" + "".join(steps)),
)
POLICIES = st.one_of(
    PATTERNS.map(lambda each: policy({"validate": {"pattern": {"spec": each}}})),
    QUERIES.map(lambda each: policy({"validate": checks(each, "x")})),
    st.builds(
        lambda query, each: policy(
            {"validate": {"foreach": [{"list": query, "pattern": {"a": each}}]}}
        ),
        QUERIES,
        PATTERNS,
    ),
    CEL.map(lambda each: cel_policy("guard", each)),
)


@settings(max_examples=300)
@given(st.lists(POLICIES, min_size=1, max_size=3), st.lists(VALUES, min_size=8, max_size=8))
def test_a_shared_verdict_equals_a_fresh_one(documents, values):
    documents = [each | {"metadata": {"name": f"p{at}"}} for at, each in enumerate(documents)]
    specs = [{field: value} for field in ("a", "containers") for value in values]
    specs += [{"a": {field: value}, "b": [{field: value}]} for field in "ab" for value in values]
    pods = [resource("v1", "Pod", f"pod-{at}", "shop", spec=each) for at, each in enumerate(specs)]

    assert scan(documents, *pods) == fresh_scan(documents, *pods)
