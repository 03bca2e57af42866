import pytest

from backscan.engine.classic.scope import request_scope
from backscan.engine.classic.variables import compile_template
from backscan.fields import Field
from tests.support.classic_policies import judge, outcome, saying, subject
from tests.support.samples import denying, parsed

SPEC = {
    "field": "size",
    "size": 2.0,
    "list": [{"b": None, "a": "<"}],
    "quoting": "{{request.namespace}}",
    "endless": "{{request.object.spec.endless}}{{request.object.spec.endless}}",
    "containers": [{"name": "app", "image": "nginx"}, {"name": "log", "image": "r.io:5/a/b:1"}],
}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        pytest.param("{{request.namespace}}{{request.operation}}", "shopCREATE", id="adjacent"),
        pytest.param("={{request.object.spec.{{request.object.spec.field}}}}", "=2", id="nested"),
        pytest.param("={{request.object.spec.list}}", r'=[{"a":"\u003c","b":null}]', id="json"),
        pytest.param(r"\{{ a }} \$(b)", "{{ a }} $(b)", id="escaped"),
        pytest.param("={{request.object.spec.quoting}}", "=shop", id="deep"),
        pytest.param("={{- request.object.spec.quoting}}", "={{request.namespace}}", id="shallow"),
        pytest.param("{{request.name || 'unset'}}", "unset", id="no-request-name"),
        pytest.param("{{images.containers.app.reference}}", "docker.io/nginx:latest", id="image"),
        pytest.param("{{images.containers.log.registry}}", "r.io:5", id="registry"),
        pytest.param("{{images.containers.log.jsonPointer}}", "/spec/containers/1/image", id="at"),
    ],
)
def test_substitution(message, expected):
    assert judge(saying(message), SPEC)["message"] == expected


@pytest.mark.usefixtures("capped")
def test_an_object_cannot_make_substitution_endless():
    result = judge({"validate": denying("={{request.object.spec.endless}}")}, SPEC)
    assert result["result"] == "error"
    assert "expand without end" in result["message"]


def test_the_at_sign_is_the_value_at_the_same_place():
    template = compile_template(Field({"spec": {"=(containers)": [{"image": "r.io/{{@}}"}]}}))
    scope = request_scope(subject(spec=SPEC), "shop", None)
    assert template.render(scope) == {"spec": {"=(containers)": [{"image": "r.io/nginx"}]}}
    other = scope.bind({"target": subject(spec="containers: [{image: redis}]")})
    assert template.render(other) == {"spec": {"=(containers)": [{"image": "r.io/redis"}]}}


def test_an_invalid_image_is_an_error_only_for_rules_that_read_images():
    spec = "containers: [{name: app, image: 'Not An Image'}]"
    assert outcome({"validate": denying("{{images || 'none'}}")}, spec) == "error"
    assert outcome({"validate": denying("{{request.namespace}}")}, spec) == "pass"


def test_image_extractors_replace_the_standard_places():
    extractors = parsed("""
    Pod: [{path: /spec/steps/*, name: steps, key: id, value: uses, jmesPath: "trim_prefix(@, '+')"}]
    """)
    rule = saying("{{images.steps.build.path}}", imageExtractors=extractors)
    assert judge(rule, "steps: [{id: build, uses: +r.io/ci/make:1}]")["message"] == "ci/make"


def test_report_properties_are_resolved_and_may_replace_the_message():
    properties = {"where": "{{request.namespace}}", "lost": "{{request.x}}", "failMessage": "No"}
    result = judge(saying("Denied", reportProperties=properties))
    assert result["message"] == "No"
    assert result["properties"] == properties | {"where": "shop"}
