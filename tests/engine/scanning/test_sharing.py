"""Objects share verdicts only where a policy cannot tell them apart."""

from unittest import mock

import pytest
from hypothesis import given, settings, strategies as st

from backscan.engine.scanning.scanner import Scanner
from backscan.engine.scanning.sharing import SharedVerdicts
from backscan.files.documents import read_documents
from benchmarks.rig import Rig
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


def test_running_pods_and_their_controllers_are_judged_once_a_template(monkeypatch):
    judged, judge = [], Scanner._judge_quickly
    monkeypatch.setattr(
        Scanner, "_judge_quickly", lambda *given: judged.append(given[1].ref.kind) or judge(*given)
    )
    template = deployment("cart")
    objects = [template, template | {"kind": "ReplicaSet"}]
    for name in "abc":
        volumes = [{"name": f"token-{name}", "projected": {}}]
        objects.append(pod(name, spec={"nodeName": name, "volumes": volumes}))
    documents = [each.body for each in read_documents([Rig.classic]).documents]
    in_cel = [each.body for each in read_documents([Rig.cel]).documents]

    for policies in (documents, in_cel):
        judged.clear()
        scan(policies, *objects)
        assert len(judged) == 2


FIELDS = ("containers", "name", "image", "a", "b")
VALUES = st.recursive(
    st.sampled_from(["x", "y", "", 0, 1, True, None]),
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
@given(POLICIES, st.lists(VALUES, min_size=8, max_size=8))
def test_a_shared_verdict_equals_a_fresh_one(document, values):
    specs = [{field: value} for field in ("a", "containers") for value in values]
    specs += [{"a": {field: value}, "b": [{field: value}]} for field in "ab" for value in values]
    pods = [resource("v1", "Pod", f"pod-{at}", "shop", spec=each) for at, each in enumerate(specs)]

    shared = scan(document, *pods)
    with mock.patch.object(SharedVerdicts, "remember"):
        assert shared == scan(document, *pods)
