"""Pods share verdicts only where a policy cannot tell them apart."""

import pytest

from backscan.engine.classic.footprint import footprint_of
from tests.support.classic_policies import policy, subject
from tests.support.evaluation import scan
from tests.support.samples import condition, denying, exception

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


def test_an_ordinary_rule_reads_only_the_fields_that_it_names():
    entry = {"list": "request.object.spec.[initContainers, containers][]", **checks("element.name")}
    assert footprint_of({"message": "name it", "foreach": [entry]}) == {
        ("spec", "containers"),
        ("spec", "initContainers"),
    }
