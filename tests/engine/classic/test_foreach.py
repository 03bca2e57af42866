import pytest

from tests.support.classic_policies import judge, outcome
from tests.support.samples import denying, parsed

SPEC = """
containers:
- {name: app, image: 'a:1', ports: [{containerPort: 80}, {containerPort: 22}]}
- {name: log, image: b, tty: false}
- {name: proxy, image: c, tty: false}
initContainers: [{name: seed, image: d}]
"""
CONTAINERS = "request.object.spec.containers"


def rule(*loops, message=""):
    return {"validate": {"message": message, "foreach": [parsed(each) for each in loops]}}


@pytest.mark.parametrize(
    ("loop", "expected"),
    [
        pytest.param("pattern: {name: '?*'}", "pass", id="pattern-on-the-element"),
        pytest.param("anyPattern: [{tty: false}, {name: app}]", "pass", id="any-pattern"),
        pytest.param("{elementScope: false, pattern: {kind: Pod}}", "pass", id="on-the-object"),
        pytest.param("pattern: {(name): other, tty: true}", None, id="every-element-skipped"),
        pytest.param("{list: request.object.spec.volumes, deny: {}}", None, id="missing-list"),
        pytest.param("{list: request.namespace, deny: {}}", "fail", id="one-value-is-a-list"),
        pytest.param("{list: '`[1]`', elementScope: true, deny: {}}", "error", id="needs-maps"),
        pytest.param(denying("{{element.tty}}"), "error", id="early-error-counts"),
        pytest.param(denying("{{element.tty}}", value=False), "fail", id="failure-beats-error"),
        pytest.param(denying("{{element.ports}}"), "error", id="last-error-counts"),
        pytest.param(
            """
            context: [{name: who, variable: {jmesPath: element.name}}]
            preconditions: {all: [{key: '{{who}}', operator: Equals, value: app}]}
            pattern: {image: '*:*'}
            """,
            "pass",
            id="context-and-preconditions-per-element",
        ),
    ],
)
def test_loops(loop, expected):
    assert outcome(rule({"list": CONTAINERS} | parsed(loop)), SPEC) == expected


def test_nested_loops_number_their_elements_by_depth():
    inner = {"list": "element.ports"} | denying("{{element.containerPort}}", value=22)
    message = "{{element0.name}} {{elementIndex0}} {{element1.containerPort}} {{elementIndex}}"
    result = judge(rule({"list": CONTAINERS, "foreach": [inner]}, message=message), SPEC)
    assert result["message"] == "validation failure: validation failure: app 0 22 1"


def test_violations_of_every_element_and_list_have_their_real_paths():
    loops = [
        {"list": each, "pattern": {"image": "*:*"}}
        for each in (CONTAINERS, "request.object.spec.[ephemeralContainers, initContainers][]")
    ]
    result = judge(rule(*loops), SPEC)
    assert result["message"] == (
        "validation failure: validation error: rule check failed at path /image/"
    )
    assert result["properties"]["violations"].split(", ") == [
        "/spec/containers/1/image/ (container log)",
        "/spec/containers/2/image/ (container proxy)",
        "/spec/initContainers/0/image/ (container seed)",
    ]


def test_a_nested_loop_may_have_stray_fields():
    inner = {"list": "element.ports", "message": "unused", "pattern": {"containerPort": 80}}
    assert outcome(rule({"list": CONTAINERS, "foreach": [inner]}), SPEC) == "fail"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("parse_json(request.object.spec.garbled)", "error"),
        ("parse_json(request.object.spec.garbled)[].name", "error"),
        ("parse_json(request.object.spec.empty)", "error"),
        ("parse_json(request.object.spec.absent)", None),
        ("parse_json(request.object.spec.absent || '')", None),
        ("keys(request.object.spec.absent)[]", None),
        ("{{request.object.spec.garbled}}", "error"),
        ("garbled", "error"),
        ("absent", None),
    ],
)
def test_a_list_that_is_absent_is_passed_over_and_one_that_is_broken_errs(expression, expected):
    context = [
        {"name": "garbled", "variable": {"jmesPath": "parse_json(request.object.spec.garbled)"}},
        {"name": "absent", "variable": {"jmesPath": "request.object.spec.absent"}},
    ]
    looping = rule({"list": expression, "deny": {}}) | {"context": context}
    assert outcome(looping, {"garbled": "[1", "empty": ""}) == expected


@pytest.mark.parametrize(("name", "expected"), [("app", "fail"), ("?*", "error")])
def test_a_broken_list_does_not_stop_the_next_from_failing(name, expected):
    broken = {"list": "parse_json(request.namespace)", "deny": {}}
    assert outcome(rule(broken, {"list": CONTAINERS, "pattern": {"name": name}}), SPEC) == expected


def nested(depth):
    body = {"pattern": {"kind": "Pod"}, "elementScope": False}
    for _ in range(depth):
        body = {"foreach": [{"list": "request.object.spec.numbers"} | body]}
    return {"validate": body}


@pytest.mark.usefixtures("capped")
def test_nested_loops_have_a_limit():
    assert outcome(nested(2), {"numbers": list(range(100))}) == "pass"
    result = judge(nested(6), {"numbers": list(range(1000))})
    assert result["result"] == "error"
    assert "nested foreach loops go through more than 100,000 elements" in result["message"]
