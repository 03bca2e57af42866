from dataclasses import replace

import yaml
from hypothesis import given, strategies as st

from backscan.cluster.builtin import builtin_shape, builtin_types
from backscan.cluster.catalog import ResourceType
from backscan.cluster.openapi import shape_of_schema
from backscan.cluster.shapes import Shape
from tests.support.kinds import DEPLOYMENTS, PODS

CRD_SCHEMA = """
type: object
properties:
  size: {type: integer}
  selector: {type: object, x-kubernetes-map-type: atomic}
  pools:
    type: object
    additionalProperties: {type: array, items: {type: string}}
  ports:
    type: array
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [port, protocol]
    items:
      type: object
      properties: {port: {type: integer}, protocol: {type: string, default: TCP}}
"""


def test_a_crd_schema_gives_list_types_but_no_strategic_merge():
    shape = shape_of_schema(yaml.safe_load(CRD_SCHEMA))
    ports = shape.child("ports")
    assert (ports.list_keys, ports.key_defaults) == (("port", "protocol"), {"protocol": "TCP"})
    assert not ports.merges
    assert shape.child("pools").child("any").list_type == "atomic"
    assert shape.child("selector").atomic_map
    assert shape.child("size") is None


def test_a_definition_may_contain_itself():
    children = {"type": "array", "items": {"allOf": [{"$ref": "#/components/schemas/Node"}]}}
    shape = shape_of_schema({"$ref": "Node"}, {"Node": {"properties": {"children": children}}})
    assert shape.child("children").items is shape


def test_built_in_lists_know_how_they_merge():
    shape = builtin_shape(DEPLOYMENTS)
    pod_spec = shape.child("spec").child("template").child("spec")
    assert pod_spec.child("volumes").merge_key == "name"
    assert pod_spec.child("containers").items.child("ports").key_defaults["protocol"] == "TCP"
    assert not pod_spec.child("tolerations").merges
    assert shape.child("metadata").child("finalizers").list_type == "set"


def test_a_removed_version_borrows_a_shape_and_a_foreign_kind_has_none():
    assert builtin_shape(replace(DEPLOYMENTS, version="v1beta2")).child("spec")
    assert builtin_shape(ResourceType("example.com", "v1", "Pod", "pods", True)) is None


def test_built_in_types_put_the_preferred_version_first():
    versions = [each.version for each in builtin_types() if each.kind == "HorizontalPodAutoscaler"]
    assert versions == ["v2", "v1"]
    assert "ephemeralcontainers" in PODS.subresources
    assert all(map(builtin_shape, builtin_types()))


WORDS = st.sampled_from(
    ["type", "array", "items", "properties", "additionalProperties", "$ref", "allOf", "map"]
    + [f"x-kubernetes-{mark}" for mark in ("list-type", "list-map-keys", "patch-strategy")]
)
SCHEMAS = st.recursive(
    st.none() | st.booleans() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)


@given(SCHEMAS)
def test_a_malformed_schema_is_never_an_error(schema):
    assert isinstance(shape_of_schema(schema), Shape | None)
