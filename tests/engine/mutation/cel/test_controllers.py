"""What a retrofit of a MutatingPolicy about Pods does to their controllers."""

import pytest

from tests.support.mutating import manifest, mutating, plan
from tests.support.samples import cel_conditions, parsed

TEMPLATE = parsed("{metadata: {labels: {of: pod}}, spec: {subdomain: pod}}")
DEPLOYMENT = manifest(
    "Deployment", "shop/web", {"spec": {"template": TEMPLATE}}, labels={"of": "own"}
)
HOSTNAME = "/spec/template/spec/hostname"


def hostname(value):
    return f"Object{{spec: Object.spec{{hostname: {value}}}}}"


def adding(path, value="'x'"):
    return f"[JSONPatch{{op: 'add', path: {path}, value: {value}}}]"


def written(*expressions, controller=DEPLOYMENT, retrofit=True, variable="0", **spec):
    variables = [{"name": "v", "expression": variable}]
    policy = mutating(*expressions, on="pods", variables=variables, **spec)
    planned = plan(policy, [controller], retrofit=retrofit)
    assert "error" not in [each.verdict.outcome.value for each in planned.results]
    return {each["path"]: each["value"] for change in planned.changes for each in change.patch}


def test_controllers_are_left_alone_without_a_retrofit():
    assert written(hostname("'h'"), retrofit=False) == {}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("object.spec.subdomain", "pod"),
        ("object.metadata.labels.of", "pod"),
        ("object.metadata.?labels.of.orValue('')", "pod"),
        ("object.?spec.subdomain.orValue('')", "pod"),
        ("object['spec']['subdomain']", "pod"),
        ("object.metadata.name", "web"),
        ("object.metadata.namespace", "shop"),
    ],
)
def test_only_the_spec_labels_and_annotations_mean_the_templates(value, expected):
    tested = cel_conditions(f"{value} == '{expected}'")
    assert written(hostname(value), matchConditions=tested) == {HOSTNAME: expected}


@pytest.mark.parametrize(
    ("variable", "expected"),
    [
        ("object.spec.subdomain", "pod"),
        ("object.metadata.labels.of", "pod"),
        ("(object.kind == 'Pod' ? object.spec : object.spec.template.spec).subdomain", "pod"),
    ],
)
def test_a_variable_finds_the_pods_spec(variable, expected):
    assert written(hostname("variables.v"), variable=variable) == {HOSTNAME: expected}


@pytest.mark.parametrize("value", ["object.metadata.?labels.of.orValue('')", "variables.v"])
def test_a_policy_that_writes_the_templates_metadata_reads_it_too(value):
    copying = f"Object{{metadata: Object.metadata{{labels: {{'copy': {value}}}}}}}"
    assert written(copying, variable="object.metadata.labels.of") == {
        "/spec/template/metadata/labels/copy": "pod"
    }


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        pytest.param(
            adding("'/metadata/labels/copy'", "object.metadata.labels.of"),
            {"/spec/template/metadata/labels/copy": "pod"},
            id="metadata",
        ),
        pytest.param(
            adding(f"object.kind == 'Pod' ? '/spec/hostname' : '{HOSTNAME}'"),
            {HOSTNAME: "x"},
            id="written-for-both",
        ),
        pytest.param(adding("'/spec/hostname'"), {HOSTNAME: "x"}, id="pods-path"),
        pytest.param(adding("variables.v"), {HOSTNAME: "x"}, id="pods-path-in-a-variable"),
    ],
)
def test_a_json_patch_lands_in_the_template(patch, expected):
    variable = "'/spec/hostname'" if "variables" in patch else "0"
    assert written(patch, variable=variable) == expected


def test_a_cron_jobs_template_lies_deeper():
    job = manifest("CronJob", "shop/night", {"spec": {"jobTemplate": {"spec": DEPLOYMENT["spec"]}}})
    assert written(hostname("object.spec.subdomain"), controller=job) == {
        f"/spec/jobTemplate{HOSTNAME}": "pod"
    }


def test_a_json_patch_finds_metadata_in_a_template_that_has_none():
    job = manifest("Job", "shop/once", "spec: {template: {spec: {}}}")
    assert written(adding("'/metadata/labels'", "{'a': 'b'}"), controller=job) == {
        "/spec/template/metadata": {"labels": {"a": "b"}}
    }
