import json

import pytest
import yaml

from backscan.errors import InputError
from backscan.lint import lint
from tests.support import classic_policies
from tests.support.network_policies import network_policy
from tests.support.samples import resource_rule

KYVERNO = "policies.kyverno.io/v1"


def document(kind, spec, name="owned", api_version=KYVERNO, **metadata):
    metadata = {"name": name} | metadata
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def policy(expression="has(object.metadata.labels.owner)", evaluation=None, **metadata):
    spec = {
        "matchConstraints": {"resourceRules": [resource_rule("pods")]},
        "validations": [{"expression": expression}],
        "evaluation": evaluation,
    }
    return document("ValidatingPolicy", spec, **metadata)


def exception(**spec):
    references = [{"kind": "ValidatingPolicy", "name": "owned"}]
    return document("PolicyException", {"policyRefs": references} | spec, "legacy")


def with_ttl(ttl, created=None):
    metadata = {
        "name": "a",
        "labels": {"cleanup.kyverno.io/ttl": ttl},
        "creationTimestamp": created,
    }
    return exception() | {"metadata": metadata}


def binding(**spec):
    spec = {"policyName": "owned", "validationActions": ["Deny"]} | spec
    api_version = "admissionregistration.k8s.io/v1"
    return document("ValidatingAdmissionPolicyBinding", spec, api_version=api_version)


def check(**fields):
    return {"apiVersion": "example.com/v1", "kind": "Shop", "current": "status.open"} | fields


EXPRESSION = "spec.validations[0].expression"
TTL = "metadata.labels.cleanup.kyverno.io/ttl"
SCHEDULE = "metadata.annotations.backscan/schedule"
CASES = {
    "clean": ([policy(), exception(), [check()], network_policy()], []),
    "other-objects": ([document("NetworkPolicy", {"a": 1}, api_version="example.com/v1")], []),
    "repeated-alike": ([policy(), policy()], []),
    "meant-for-admission": ([policy(evaluation={"background": {"enabled": False}})], []),
    "syntax": ([policy("(")], [("error", EXPRESSION)]),
    "unknown-name": ([policy("objet.kind == 'Pod'")], [("warning", EXPRESSION)]),
    "misspelt-kind": ([document("ValidationPolicy", {})], [("error", "kind")]),
    "no-name": (
        [policy(name=""), policy("(")],
        [("error", "metadata.name"), ("error", EXPRESSION)],
    ),
    "same-name": ([policy(), policy("(")], [("error", EXPRESSION), ("error", "metadata.name")]),
    "nothing-to-generate": ([document("GeneratingPolicy", {})], [("error", "spec.generate")]),
    "unsupported-rule": (
        [classic_policies.policy("validate: {manifests: {any: thing}}")],
        [("warning", "spec.rules")],
    ),
    "mutating-rule": ([classic_policies.policy("mutate: {patchStrategicMerge: {spec: {}}}")], []),
    "schedule-and-syntax": (
        [policy("(", annotations={"backscan/schedule": "often"})],
        [("error", EXPRESSION), ("error", SCHEDULE)],
    ),
    "exception-without-policy": ([exception()], [("warning", "spec.policyRefs")]),
    "binding-without-policy": ([binding()], [("warning", "spec.policyName")]),
    "expired": (
        [policy(), exception(expiresAt="2020-01-01T00:00:00Z")],
        [("warning", "spec.expiresAt")],
    ),
    "ttl-with-no-creation": ([policy(), with_ttl("30d")], [("warning", TTL)]),
    "ttl-not-understood": (
        [policy(), with_ttl("soon", "2020-01-01T00:00:00Z")],
        [("warning", TTL)],
    ),
    "ttl-passed": ([policy(), with_ttl("30d", "2020-01-01T00:00:00Z")], [("warning", TTL)]),
    "ttl-running": ([policy(), with_ttl("36500d", "2020-01-01T00:00:00Z")], []),
    "reads-the-user": ([policy("has(request.userInfo.uid)")], [("warning", "spec")]),
    "exception-hides-nothing": (
        [policy("("), exception(expiresAt="soon")],
        [("error", EXPRESSION), ("error", "spec.expiresAt")],
    ),
    "every-health-entry": (
        [[check(current="("), check(kind="Till"), check(kind="Till"), check(kind="*")]],
        [("error", "[0].current"), ("error", "[2]"), ("warning", "[3].kind")],
    ),
    "doubtful-health-entry": (
        [[check(apiVersion="example.com", failed="broken(status)")]],
        [("warning", "[0].apiVersion"), ("warning", "[0].failed")],
    ),
    "network-policy": (
        [network_policy({"ingress": [{"form": [], "ports": [{"port": 0}]}]}, name="Web")],
        [
            ("error", "metadata.name"),
            ("error", "spec.ingress[0].ports[0].port"),
            ("warning", "spec.ingress[0].form"),
        ],
    ),
    "no-object": (["text"], [("error", "")]),
}


@pytest.mark.parametrize(("documents", "expected"), CASES.values(), ids=CASES)
def test_problems_by_severity_and_field(tmp_path, documents, expected):
    path = tmp_path / "all.yaml"
    path.write_text(yaml.safe_dump_all(documents))
    assert sorted((each.severity, each.field) for each in lint([path])) == sorted(expected)


def test_an_unreadable_file_hides_no_other(tmp_path):
    (tmp_path / "a.yaml").write_text("kind: Pod\nspec: [\n")
    (tmp_path / "b.yaml").write_bytes(b"name: \xff\xfe\xfd")
    (tmp_path / "c.yaml").write_text("# Owners\n" + yaml.safe_dump(policy("(")))
    (tmp_path / "values.yaml").write_text("replicas: 2\n")
    problems = lint([tmp_path])
    assert [each.file for each in problems] == [str(tmp_path / f"{name}.yaml") for name in "abc"]
    assert json.loads(json.dumps(problems[2].to_json())) == {
        "file": str(tmp_path / "c.yaml"),
        "line": 2,
        "field": EXPRESSION,
        "message": problems[2].message,
        "severity": "error",
    }


def test_a_missing_path_is_bad_input(tmp_path):
    with pytest.raises(InputError, match=r"absent\.yaml"):
        lint([tmp_path / "absent.yaml"])
