import pytest

from backscan.errors import PolicyError
from tests.support.classic_policies import policy, subject
from tests.support.evaluation import compiled, scan
from tests.support.samples import condition, parsed

GUARD = policy("validate: {pattern: {spec: {=(hostPID): false}}}")
BASELINE = policy("validate: {podSecurity: {level: baseline, version: latest}}")
POD = "{hostPID: true, containers: [{name: app, image: nginx}]}"


def exception(spec="{}", name="legacy", rules=("check",)):
    defaults = {
        "exceptions": [{"policyName": "guard", "ruleNames": list(rules)}],
        "match": {"any": [{"resources": {"namespaces": ["shop"]}}]},
    }
    return {
        "apiVersion": "kyverno.io/v2",
        "kind": "PolicyException",
        "metadata": {"name": name, "namespace": "ops"},
        "spec": defaults | parsed(spec),
    }


def when_web(key):
    return {"conditions": condition(key, value="web")}


@pytest.mark.parametrize(
    ("waiver", "expected"),
    [
        pytest.param(exception(rules=["ch*"]), "skip", id="wildcard-rule"),
        pytest.param(exception(rules=["other"]), "fail", id="other-rule"),
        pytest.param(exception("match: {any: [resources: {names: [db]}]}"), "fail", id="no-match"),
        pytest.param(exception("exclude: {any: [resources: {name: w*}]}"), "fail", id="excluded"),
        pytest.param(exception("match: {any: [roles: [admin]]}"), "fail", id="by-user"),
        pytest.param(exception("background: false"), "fail", id="admission-only"),
        pytest.param(exception(when_web("{{request.object.metadata.name}}")), "skip", id="met"),
        pytest.param(exception(when_web("{{request.namespace}}")), "fail", id="unmet"),
        pytest.param(exception(when_web("{{request.nothing}}")), "fail", id="undecidable"),
    ],
)
def test_which_exceptions_apply(waiver, expected):
    assert [each["result"] for each in scan([GUARD, waiver], subject(spec=POD))] == [expected]


@pytest.mark.parametrize(("spec", "would_fail"), [(POD, "true"), ("{}", "false")])
def test_a_skip_names_its_exceptions_and_says_whether_they_are_needed(spec, would_fail):
    (result,) = scan([GUARD, exception(), exception(name="more")], subject(spec=spec))
    assert result["message"] == "rule is skipped due to policy exceptions ops/legacy, ops/more"
    assert result["properties"] == {"exceptions": "legacy,more", "wouldFail": would_fail}


@pytest.mark.parametrize(("rule", "expected"), [("check", "fail"), ("autogen-check", "skip")])
def test_a_controllers_rule_must_be_named(rule, expected):
    deployment = subject("Deployment", {"template": {"spec": parsed(POD)}}, "apps/v1")
    assert scan([GUARD, exception(rules=[rule])], deployment)[0]["result"] == expected


@pytest.mark.parametrize(
    ("control", "expected"), [("Host Namespaces", "skip"), ("Sysctls", "fail")]
)
def test_pod_security_waivers_cover_only_their_controls(control, expected):
    waiver = exception({"podSecurity": [{"controlName": control}]})
    assert scan([BASELINE, waiver], subject(spec=POD))[0]["result"] == expected


def test_a_misspelt_field_that_would_widen_an_exception_is_refused():
    with pytest.raises(PolicyError) as refusal:
        compiled(GUARD, exception("condition: {}"))
    assert refusal.value.field == "spec.condition"


@pytest.mark.parametrize("empty", [exception("exceptions: []"), exception(rules=())])
def test_an_exception_with_an_empty_list_loads_and_exempts_nothing(empty):
    (result,) = scan([GUARD, empty], subject(spec=POD))
    assert result["result"] == "fail"


@pytest.mark.parametrize("step", [1, -1])
def test_a_whole_waiver_beats_a_partial_one(step):
    waivers = [exception({"podSecurity": [{"controlName": "Sysctls"}]}, "partial"), exception()]
    assert scan([BASELINE, *waivers[::step]], subject(spec=POD))[0]["result"] == "skip"
