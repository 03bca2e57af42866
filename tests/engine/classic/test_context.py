import json

import pytest

from backscan.cluster.files.cluster import FileCluster
from backscan.lookups.lookups import Lookups
from backscan.objects import ref_of
from backscan.policies.compiled import Subject
from tests.support.classic_policies import judge, outcome, policy, subject
from tests.support.evaluation import scan, validation_of
from tests.support.samples import denying, parsed

LIMITS = subject("ConfigMap", name="limits") | {"data": {"tier": "gold"}}
ENTRY = parsed("""
apiVersion: kyverno.io/v2alpha1
kind: GlobalContextEntry
metadata: {name: maps}
spec: {kubernetesResource: {version: v1, resource: configmaps, namespace: shop}}
""")
REGISTRY = "{name: x, imageRegistry: {reference: '127.0.0.1:9/cart'}}"


def rule(context, key="{{x}}", value="gold"):
    return {"context": parsed(f"[{context}]"), "validate": denying(key, "NotEquals", value)}


@pytest.mark.parametrize(
    "context",
    [
        "{name: x, variable: {value: gold}}",
        "{name: x, variable: {value: {shop: gold}, jmesPath: '{{request.namespace}}'}}",
        "{name: x, variable: {jmesPath: request.object.tier, default: gold}}",
        "{name: x, variable: {value: GOLD}}, {name: x, variable: {jmesPath: to_lower(x)}}",
        "{name: x, variable: {value: gold}}, {name: unused, configMap: {name: gone}}",
        "{name: c, configMap: {name: limits, namespace: shop}},"
        "{name: x, variable: {jmesPath: c.data.tier}}",
        "{name: c, configMap: {name: gone}}, {name: x, variable: {jmesPath: c, default: gold}}",
        "{name: x, apiCall: {urlPath: /api/v1/configmaps, jmesPath: 'items[0].data.tier'}}",
        "{name: x, apiCall: {urlPath: /api/v1/namespaces/gone, jmesPath: a, default: gold}}",
        "{name: x, globalReference: {name: maps, jmesPath: '[0].data.tier'}}",
    ],
)
def test_each_source_gives_its_value(context):
    results = scan([policy(rule(context)), ENTRY], subject(), LIMITS)
    assert [each["result"] for each in results] == ["pass"]


@pytest.mark.parametrize(
    ("context", "key", "named"),
    [
        ("{name: x, configMap: {name: gone}}", "{{x.data.a || 'gold'}}", "default/gone"),
        ("{name: x, variable: {jmesPath: request.a}}", "{{'gold' || x}}", 'Unknown key "a"'),
        ("{name: x, variable: {jmesPath: z}}, {name: z, variable: {value: 1}}", "{{x}}", '"z"'),
        (REGISTRY, "{{x}}", "local address"),
        (
            REGISTRY + ", {name: z, variable: {jmesPath: x, default: gold}}",
            "{{z}}",
            "local address",
        ),
    ],
)
def test_an_entry_that_cannot_be_loaded_is_an_error_that_says_why(context, key, named):
    result = judge(rule(context, key))
    assert result["result"] == "error"
    assert named in result["message"]


def test_a_namespaced_policy_reads_only_its_own_namespace():
    context = "{name: x, configMap: {name: limits, namespace: shop}}"
    document = policy(rule(context, "{{x.data.tier}}"), metadata={"namespace": "blog"})
    results = scan(document, subject(namespace="blog"), subject(), LIMITS)
    assert [(each["policy"], each["result"]) for each in results] == [("blog/guard", "error")]


@pytest.mark.parametrize(
    "loop",
    [
        pytest.param({"list": "x.layers", "deny": {}}, id="in-the-list"),
        pytest.param({"list": "`[1, null]`"} | denying("{{x}}"), id="in-an-early-element"),
    ],
)
def test_no_loop_hides_an_unsupported_look_up(loop):
    assert outcome({"context": [parsed(REGISTRY)], "validate": {"foreach": [loop]}}) == "error"


@pytest.mark.parametrize(("is_allowed", "expected"), [(True, "pass"), (False, "error")])
def test_a_service_answers_only_if_allowed_and_no_default_hides_that(echo, is_allowed, expected):
    call = {
        "service": {"url": echo.url, "headers": [{"key": "Tier", "value": "gold"}]},
        "method": "POST",
        "data": [{"key": "home", "value": "{{request.namespace}}"}],
        "jmesPath": "join(' ', [body.home, tier])",
        "default": None if is_allowed else "shop gold",
    }
    document = policy(rule(json.dumps({"name": "x", "apiCall": call}), value="shop gold"))
    lookups = Lookups(FileCluster.of([]), allowed_hosts=[echo.host] if is_allowed else [])
    pods, pod = lookups.catalog().for_kind("v1", "Pod"), subject()
    (verdict,) = validation_of(document).judge_for(pods)(Subject(pod, ref_of(pod), pods, lookups))
    assert verdict.outcome == expected
