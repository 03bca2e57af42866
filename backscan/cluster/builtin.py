"""Kubernetes' own kinds, for when there is no API server to ask.

scripts/generate_builtin_tables.py writes the two tables.
"""

from functools import cache
from pathlib import Path

import msgspec

from backscan.cluster.catalog import ResourceType
from backscan.cluster.openapi import shape_of_kind
from backscan.cluster.shapes import Shape
from backscan.objects import Json

TYPES_TABLE = Path(__file__).with_name("builtin_types.json")
SCHEMAS_TABLE = Path(__file__).with_name("builtin_schemas.json")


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


@cache
def _schemas() -> dict[str, Json]:
    return msgspec.json.decode(SCHEMAS_TABLE.read_bytes(), type=dict[str, Json])
