import pytest

from backscan.files.yaml_text import parse_yaml
from tests.support.samples import definition
from tests.support.written_reports import TIME, judgement, report, written

UID = "5c1d7f0e-3b52-4d0a-9a55-0c6f3e1b2a77"
JUDGEMENTS = (
    judgement("tags", "fail", "yes", rule="pin", severity="high", properties=(("max", "3"),)),
    judgement("probes", "pass"),
)
FAMILIES = [
    ("policyreport", "wgpolicyk8s.io/v1alpha2", "PolicyReport"),
    ("openreports", "openreports.io/v1alpha1", "Report"),
]


def shaped(*required, **properties):
    fields = {k: {"type": v} if isinstance(v, str) else v for k, v in properties.items()}
    return {"type": "object", "properties": fields, "required": list(required)}


def report_definition(api_version, kind):
    result = shaped(
        "policy",
        **dict.fromkeys(["policy", "rule", "message", "source", "category", "severity"], "string"),
        result={"type": "string", "enum": ["pass", "fail", "warn", "error", "skip"]},
        scored="boolean",
        timestamp=shaped("seconds", "nanos", seconds="integer", nanos="integer"),
        properties={"type": "object", "additionalProperties": {"type": "string"}},
    )
    schema = shaped(
        scope=shaped(**dict.fromkeys(["apiVersion", "kind", "namespace", "name", "uid"], "string")),
        summary=shaped(**dict.fromkeys(["pass", "fail", "warn", "error", "skip"], "integer")),
        results={"type": "array", "items": result},
    )
    scope = "Cluster" if kind.startswith("Cluster") else "Namespaced"
    return definition(api_version, kind, f"{kind.lower()}s", scope, schema)


@pytest.mark.parametrize(("format", "api_version", "kind"), FAMILIES)
def test_a_report_has_kyvernos_fields(format, api_version, kind):
    reports = [report("cart", *JUDGEMENTS, uid=UID), report("unmatched")]
    (document,) = parse_yaml(written(format, reports))
    owner = {"apiVersion": "v1", "kind": "Pod", "name": "cart", "uid": UID}
    assert (document["apiVersion"], document["kind"]) == (api_version, kind)
    assert document["metadata"]["name"] == UID
    assert document["metadata"]["ownerReferences"] == [owner]
    assert document["scope"] == owner | {"namespace": "shop"}
    assert document["summary"] == {"pass": 1, "fail": 1, "warn": 0, "error": 0, "skip": 0}
    assert document["results"][1] == {
        "policy": "tags",
        "rule": "pin",
        "result": "fail",
        "message": "yes",
        "severity": "high",
        "category": "Safety",
        "source": "kyverno",
        "scored": True,
        "timestamp": {"seconds": int(TIME.timestamp()), "nanos": 0},
        "properties": {"process": "background scan", "max": "3"},
    }


@pytest.mark.parametrize(("format", "api_version", "kind"), FAMILIES)
def test_an_api_server_stores_each_report_whole(
    control_plane, namespace, format, api_version, kind
):
    for each in (kind, f"Cluster{kind}"):
        control_plane.apply(report_definition(api_version, each))
    reports = [
        report("cart", *JUDGEMENTS, namespace=namespace, uid=UID),
        report("odd-uid", *JUDGEMENTS, namespace=namespace, uid="Not A Name"),
        report("no-uid", *JUDGEMENTS, namespace=namespace),
        report("system:node", *JUDGEMENTS, namespace=""),
    ]
    documents = parse_yaml(written(format, reports, status="partial"))
    assert len(documents) == len(reports) + 1
    for document in documents:
        stored = control_plane.create(document)
        assert stored | {"metadata": None} == document | {"metadata": None}
