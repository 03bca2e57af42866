"""The types of objects' fields, since a classic rule compares each type in its own way.

scripts/generate_field_types.py writes the table of Kubernetes' own kinds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from backscan.cluster.openapi import referenced_name
from backscan.objects import Json

TABLE = Path(__file__).with_name("field_types.json")


class Sort(StrEnum):
    TEXT = "string"
    WHOLE = "integer"
    NUMBER = "number"
    FLAG = "boolean"
    QUANTITY = "quantity"
    NUMBER_OR_TEXT = "int-or-string"
    # Computed, and good only for ordering: its text differs between the languages.
    DURATION = "duration"
    LIST = "list"
    MAP = "map"
    UNKNOWN = "unknown"


NUMBERS = (Sort.WHOLE, Sort.NUMBER)
_SORTS = {str: Sort.TEXT, bool: Sort.FLAG, int: Sort.WHOLE, float: Sort.NUMBER, dict: Sort.MAP}
_NAME = "name"
# Fields that hold names, as do those with a fixed set of values.
_NAME_FIELDS = {"name", "generateName", "namespace", "serviceAccountName", "kind", "apiVersion"}
_NAME_COLLECTIONS = {"labels", "matchLabels", "nodeSelector", "add", "drop"}
# A cluster returns null for `rules`, and templates often leave the others so.
_NULLABLE = {"rules", "labels", "annotations"}
_WORKLOAD_SPECS = "Pod PodTemplate Job JobTemplate CronJob Deployment DaemonSet StatefulSet"
_ON_THE_WAY_TO_CONTAINERS = {f"core.v1.{each}Spec" for each in ("Pod", "PodTemplate")} | {
    f"{group}.v1.{each}Spec" for group in ("apps", "batch") for each in _WORKLOAD_SPECS.split()
}


@dataclass(frozen=True, slots=True)
class Type:
    sort: Sort = Sort.UNKNOWN
    # A name is compared as it is spelt: it is no pattern, amount or list.
    is_name: bool = False
    is_nullable: bool = False
    is_never_empty: bool = False
    # Of a list's elements, or of a free-form mapping's values.
    items: "Type | None" = None
    # The table's entries for a mapping with fixed fields: one for each kind that is matched.
    records: tuple[Json, ...] = ()

    @property
    def element(self) -> "Type":
        return self.items or UNKNOWN

    def child(self, key: str) -> "Type":
        if not self.records:
            return self.element
        found = type_of([each["fields"][key] for each in self.records if key in each["fields"]])
        if key in _NAME_FIELDS and found.sort is Sort.TEXT:
            return NAME
        if key in _NAME_COLLECTIONS and found.element.sort is Sort.TEXT:
            found = replace(found, items=NAME)
        return replace(found, is_nullable=key in _NULLABLE)

    def requires(self, key: str) -> bool:
        """Whether the API server refuses an object without it."""
        return bool(self.records) and all(
            key in each.get("required", ()) or (key == "image" and _is_container(each))
            for each in self.records
        )

    def always_has(self, key: str) -> bool:
        """Whether even a careless file has it, so that CEL need not ask."""
        return bool(self.records) and all(
            str(each["fields"].get(key)) in _ON_THE_WAY_TO_CONTAINERS
            or (key == "containers" and key in each.get("required", ()))
            or (key == "name" and _is_container(each))
            for each in self.records
        )


UNKNOWN, TEXT, NAME = Type(), Type(Sort.TEXT), Type(Sort.TEXT, is_name=True)
FLAG, WHOLE, NUMBER = Type(Sort.FLAG), Type(Sort.WHOLE), Type(Sort.NUMBER)
QUANTITY = Type(Sort.QUANTITY)


def list_type(element: Type) -> Type:
    return Type(Sort.LIST, items=element)


def type_of_constant(value: Any) -> Type:
    if isinstance(value, list):
        return list_type(common_type([type_of_constant(each) for each in value]))
    return Type(_SORTS.get(type(value), Sort.UNKNOWN))


def common_type(types: Sequence[Type]) -> Type:
    if len({each.sort for each in types}) != 1:
        return UNKNOWN
    items = [each.element for each in types if any(other.items for other in types)]
    return Type(
        types[0].sort,
        all(each.is_name for each in types),
        items=common_type(items) if items else None,
        records=tuple(record for each in types for record in each.records),
    )


def type_of(entries: Sequence[Any]) -> Type:
    return common_type([_type(each) for each in entries])


def _type(entry: Any) -> Type:
    if isinstance(entry, str):
        if entry in _table():
            return _type(_table()[entry])
        return NAME if entry == _NAME else Type(Sort(entry))
    if "fields" in entry:
        return Type(Sort.MAP, records=(entry,))
    ((sort, inner),) = entry.items()
    return Type(Sort(sort), items=_type(inner))


def _is_container(record: Json) -> bool:
    return "imagePullPolicy" in record["fields"]


def entry_of(schema: Json) -> Any:
    """An OpenAPI schema in the table's form."""
    if name := referenced_name(schema):
        special = {"Quantity": Sort.QUANTITY, "IntOrString": Sort.NUMBER_OR_TEXT}
        return special.get(name.rpartition(".")[2]) or short_name(name)
    if schema.get("x-kubernetes-int-or-string"):
        return Sort.NUMBER_OR_TEXT
    if fields := schema.get("properties"):
        required = {"required": schema["required"]} if schema.get("required") else {}
        return {"fields": {key: entry_of(each) for key, each in fields.items()}} | required
    if schema.get("type") == "array":
        return {"list": entry_of(schema.get("items") or {})}
    if isinstance(schema.get("additionalProperties"), dict):
        return {"map": entry_of(schema["additionalProperties"])}
    if schema.get("type") == "string" and schema.get("enum"):
        return _NAME
    return schema["type"] if schema.get("type") in list(Sort) else Sort.UNKNOWN


def short_name(definition: str) -> str:
    return ".".join(definition.split(".")[-3:])


def kind_entry(group: str, kind: str) -> Any:
    """None unless it is one of Kubernetes' own."""
    return _table().get(f"{group}/{kind}")


def metadata_type() -> Type:
    return _type("meta.v1.ObjectMeta")


def pod_template_type() -> Type:
    return _type("core.v1.PodTemplateSpec")


@cache
def _table() -> Json:
    return msgspec.json.decode(TABLE.read_bytes(), type=dict[str, Any])
