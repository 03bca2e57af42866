"""Kubernetes' own kinds, for when there is no API server to ask.

scripts/generate_builtin_tables.py writes the two tables.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path

import msgspec

from backscan.cluster.catalog import ResourceType
from backscan.cluster.openapi import shape_of_kind, shape_of_schema
from backscan.cluster.shapes import Shape
from backscan.objects import Json

TYPES_TABLE = Path(__file__).with_name("builtin_types.json")
SCHEMAS_TABLE = Path(__file__).with_name("builtin_schemas.json")
_METADATA = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"


@cache
def builtin_types() -> tuple[ResourceType, ...]:
    """Every kind at every version, alpha and beta too, each kind's preferred version first."""
    return msgspec.json.decode(TYPES_TABLE.read_bytes(), type=tuple[ResourceType, ...])


@cache
def builtin_shape(resource_type: ResourceType) -> Shape | None:
    """A version that Kubernetes has since removed takes the shape of the preferred one."""
    versions = {
        each.version: each
        for each in builtin_types()
        if (each.group, each.kind) == (resource_type.group, resource_type.kind)
    }
    if not versions:
        return None
    nearest = versions.get(resource_type.version) or next(iter(versions.values()))
    return shape_of_kind(nearest, _schemas())


def custom_shape(declared: Shape | None) -> Shape:
    """A custom kind's shape: what its schema declares, and the metadata that every kind has.

    That metadata has list types, but takes no strategic merge.
    """
    standard = shape_of_schema(_schemas()[_METADATA], _schemas()) or Shape()
    lists = {
        key: replace(each, merges=False, merge_key="") for key, each in standard.fields.items()
    }
    declared = declared or Shape()
    return replace(declared, fields=declared.fields | {"metadata": Shape(lists)})


@cache
def _schemas() -> dict[str, Json]:
    return msgspec.json.decode(SCHEMAS_TABLE.read_bytes(), type=dict[str, Json])
