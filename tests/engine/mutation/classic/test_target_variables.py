"""A target is never wider than it was written."""

import pytest

from tests.support.mutating import classic, labels_after, manifest, messages, plan

NOTHING = "{{ request.object.metadata.labels.absent || '' }}"
NULL = "{{ request.object.metadata.labels.absent || null }}"
OBJECTS = [
    manifest("Namespace", "shop"),
    manifest("ConfigMap", "shop/a", uid="1"),
    manifest("ConfigMap", "bank/b", uid="2"),
]


def aimed(**target):
    targets = [{"apiVersion": "v1", "kind": "ConfigMap"} | target]
    mutate = {"targets": targets, "patchStrategicMerge": {"metadata": {"labels": {"a": "b"}}}}
    return plan(classic({"mutate": mutate}, kind="Namespace"), OBJECTS)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("namespace", NOTHING),
        ("apiVersion", NOTHING),
        ("uid", NOTHING),
        ("selector", NULL),
        ("selector", {"matchLabels": NULL}),
    ],
)
def test_a_variable_that_comes_out_empty_is_an_error(field, value):
    planned = aimed(**{field: value})
    assert planned.changes == ()
    assert f"its {field} came out empty" in messages(planned)[0]


def test_a_kind_without_namespaces_needs_none():
    assert list(labels_after(aimed(kind="Namespace", namespace=NOTHING))) == ["shop"]


def test_a_uid_narrows_the_targets():
    assert list(labels_after(aimed(uid="2"))) == ["bank/b"]
