"""`reportProperties` and `auditAnnotations` describe a patch, and never quote a Secret."""

import pytest

from tests.support.mutating import classic, manifest, mutating, plan

RULE = """
reportProperties: {value: '{{ request.object.data.a }}'}
mutate: {patchStrategicMerge: {metadata: {labels: {a: b}}}}
"""
LABEL = "Object{metadata: Object.metadata{labels: {'a': 'b'}}}"
AUDITED = [{"key": "value", "valueExpression": "object.data.a"}]


@pytest.mark.parametrize(("kind", "is_shown"), [("ConfigMap", True), ("Secret", False)])
def test_a_result_has_its_rules_properties(kind, is_shown):
    policies = [
        classic(RULE, kind=kind),
        mutating(LABEL, on=f"{kind.lower()}s", name="then", auditAnnotations=AUDITED),
    ]
    for policy in policies:
        objects = [manifest(kind, "shop/db", "data: {a: aHVudGVyMg==}")]
        [result] = plan(policy, objects, retrofit=True).results
        assert (dict(result.verdict.properties)["value"] == "aHVudGVyMg==") is is_shown
