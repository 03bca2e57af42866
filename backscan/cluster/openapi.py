"""Reads how fields merge from an OpenAPI v3 or CRD schema."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from backscan.cluster.catalog import ResourceType
from backscan.cluster.shapes import Shape
from backscan.limits import NESTING_DEPTH
from backscan.objects import Json


def shape_of_schema(schema: Any, definitions: Mapping[str, Json] | None = None) -> Shape | None:
    """None if the schema has no list or atomic map. Malformed parts count as plain values.

    `definitions` are a document's `components.schemas`, which `$ref` points into.
    """
    return _Reader(definitions or {}).shape(schema, 0)


def kinds_of_definition(definition: Json) -> list[tuple[str, str, str]]:
    """The group, version and kind of each resource that has this schema."""
    marks = definition.get("x-kubernetes-group-version-kind", ())
    return [(mark["group"], mark["version"], mark["kind"]) for mark in marks]


def shape_of_kind(resource_type: ResourceType, definitions: Mapping[str, Json]) -> Shape | None:
    wanted = (resource_type.group, resource_type.version, resource_type.kind)
    for definition in definitions.values():
        if wanted in kinds_of_definition(definition):
            return shape_of_schema(definition, definitions)
    return None


def referenced_name(schema: Json) -> str:
    """The definition that a schema stands for. Kubernetes wraps `$ref` in a lone `allOf`."""
    wrapped = _typed(schema, "allOf", list)
    holder = wrapped[0] if len(wrapped) == 1 else schema
    reference: str = _typed(holder, "$ref", str)
    return reference.rpartition("/")[2]


def _typed(schema: Any, key: str, expected: type) -> Any:
    value = schema.get(key) if isinstance(schema, dict) else None
    return value if isinstance(value, expected) else expected()


class _Reader:
    def __init__(self, definitions: Mapping[str, Json]) -> None:
        self._definitions = definitions
        self._known: dict[str, Shape | None] = {}

    def shape(self, schema: Any, depth: int) -> Shape | None:
        if not isinstance(schema, dict) or depth > NESTING_DEPTH:
            return None
        name = referenced_name(schema)
        if not name:
            return self._filled(Shape(), schema, depth)
        shape = self._definition(name, depth)
        # A field may overrule its type about being atomic.
        if map_type := _typed(schema, "x-kubernetes-map-type", str):
            return replace(shape or Shape(), atomic_map=map_type == "atomic")
        return shape

    def _definition(self, name: str, depth: int) -> Shape | None:
        if name not in self._known:
            # Entered before it is filled, since a definition may contain itself.
            shape = self._known[name] = Shape()
            self._known[name] = self._filled(shape, self._definitions.get(name, {}), depth)
        return self._known[name]

    def _filled(self, shape: Shape, schema: Json, depth: int) -> Shape | None:
        if schema.get("type") == "array":
            self._fill_list(shape, schema)
            shape.items = self.shape(schema.get("items"), depth + 1)
            return shape
        shape.atomic_map = schema.get("x-kubernetes-map-type") == "atomic"
        shape.items = self.shape(schema.get("additionalProperties"), depth + 1)
        for key, member in _typed(schema, "properties", dict).items():
            if child := self.shape(member, depth + 1):
                shape.fields[key] = child
        return shape if shape.fields or shape.items or shape.atomic_map else None

    def _fill_list(self, shape: Shape, schema: Json) -> None:
        shape.merges = "merge" in _typed(schema, "x-kubernetes-patch-strategy", str).split(",")
        if shape.merges:
            shape.merge_key = _typed(schema, "x-kubernetes-patch-merge-key", str)
        # Where no list type is declared, server-side apply follows the patch strategy.
        implied = "map" if shape.merge_key else "set" if shape.merges else "atomic"
        shape.list_type = _typed(schema, "x-kubernetes-list-type", str) or implied
        if shape.list_type != "map":
            return
        keys = _typed(schema, "x-kubernetes-list-map-keys", list) or [shape.merge_key]
        shape.list_keys = tuple(key for key in keys if key and isinstance(key, str))
        element = _typed(schema, "items", dict)
        members = _typed(
            self._definitions.get(referenced_name(element), element), "properties", dict
        )
        for key in shape.list_keys:
            if "default" in (member := _typed(members, key, dict)):
                shape.key_defaults[key] = member["default"]
